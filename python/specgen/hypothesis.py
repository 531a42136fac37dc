"""A Hypothesis strategy of a spec's inputs."""

from typing import Literal

from hypothesis import strategies

from ._native import Sample, Spec

__all__ = ["inputs"]

_ANSWERS = 192


def inputs(
    spec: Spec,
    mode: Literal["valid", "violate", "boundary"] = "valid",
    *,
    size: int | None = None,
    alphabet: str | None = None,
) -> strategies.SearchStrategy[Sample]:
    """Samples of a mode. A shrunk one keeps its `stage` and what it `violates`.

    A boundary input is not shrunk, since that would take it off its boundary.
    """
    source = spec.source(mode, size=size, alphabet=alphabet)
    seeds = strategies.integers(0, 2**64 - 1)
    if mode == "boundary":
        return seeds.map(source.sample)

    # Each byte answers one offer of specgen's shrinker, and only a zero accepts. Random bytes
    # change little, and Hypothesis finds the offers that keep a failure by lowering them.
    def reduced(drawn: tuple[int, bytes]) -> Sample:
        sample, answers = source.sample(drawn[0]), iter(drawn[1])
        offers = drawn[1].rfind(0) + 1
        if not offers:
            return sample
        shrunk = spec.shrink(sample.bytes, lambda _: next(answers) == 0, max_tests=offers)
        return sample if shrunk.bytes == sample.bytes else shrunk

    answers = strategies.binary(min_size=_ANSWERS, max_size=_ANSWERS)
    return strategies.tuples(seeds, answers).map(reduced)
