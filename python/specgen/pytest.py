"""A pytest case for each goal of a spec."""

from typing import Literal

import pytest

from ._native import Spec

__all__ = ["each_goal"]


def each_goal(
    spec: Spec,
    mode: Literal["violate", "boundary"] = "violate",
    *,
    seed: int = 0,
    max_repeat: int | None = None,
    alphabet: str | None = None,
    argument: str = "sample",
) -> pytest.MarkDecorator:
    """Runs a test once for each goal, with its `Sample` as `argument` and the goal as its id.

    A goal for which no input was found is a skipped case. One that no input can reach is left out.
    """
    samples = spec.generate(mode, seed=seed, max_repeat=max_repeat, alphabet=alphabet)
    cases = [pytest.param(sample, id=sample.goal) for sample in samples]
    cases += [
        pytest.param(None, id=goal.name, marks=pytest.mark.skip(reason=goal.reason or goal.status))
        for goal in samples.goals()
        if goal.status == "unknown"
    ]
    return pytest.mark.parametrize(argument, cases)
