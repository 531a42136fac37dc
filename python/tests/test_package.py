import json
import re
import subprocess
import sys
import threading
from pathlib import Path

import hypothesis
import pytest

import specgen
import specgen.hypothesis
from specgen.pytest import each_goal

SIZED = specgen.Spec.parse(
    'start = n:r"[0-9]+" ":" body:r"[a-z]*" where { require sized: int(n) == len(body); };'
)
COMMAND = Path(sys.executable).with_name("specgen")
DOCS = Path(__file__).parents[2] / "docs"
SEEDED = hypothesis.settings(derandomize=True, deadline=None, max_examples=500)


@pytest.mark.parametrize("mode", ["valid", "violate", "boundary"])
def test_a_seed_gives_what_the_command_gives(mode):
    flags = ["--mode", mode, "-n", "20", "--seed", "5", "--format", "jsonl"]
    lines = subprocess.check_output([COMMAND, "gen", "csv.spec", *flags]).splitlines()
    samples = specgen.Spec.load("csv.spec").generate(mode, 20, 5)
    assert [json.loads(line)["text"] for line in lines] == [sample.text for sample in samples]


def test_an_alphabet_holds():
    spec = specgen.Spec.parse('start = r"[a-z]{9}";')
    texts = [sample.text for sample in spec.generate(count=9, alphabet="[xy]")]
    assert set("".join(texts)) == set("xy")
    assert spec.source(alphabet="x").sample(1).text == "x" * 9
    with pytest.raises(specgen.Error, match="bad alphabet"):
        spec.generate(alphabet="x-y")


def test_mistakes_are_located():
    with pytest.raises(specgen.SpecError, match=r"(?s)no rule named `wrod`.*spec:1:9"):
        specgen.Spec.parse("start = wrod;")
    with pytest.raises(specgen.Unsatisfiable, match="`never`"):
        list(specgen.Spec.parse('start = n:"1" where { require never: int(n) > 1; };').generate())
    with pytest.raises(ValueError, match="mode is one of"):
        SIZED.generate("wrong")


def test_scores_and_trees():
    score = SIZED.score("3:ab")
    assert (score.stage, [found.constraint for found in score.violations]) == (
        "semantic",
        ["sized"],
    )
    assert "sized" in str(score) and SIZED.score(b"3;").error_offset == 1
    spans = [(node.label, node.start, node.end) for node in SIZED.tree("2:ab").children]
    assert ("n", 0, 1) in spans and ("body", 2, 4) in spans
    assert SIZED.tree("x") is None


def test_shrinking_and_mutation():
    assert SIZED.shrink(b"12:thequickfoxy", lambda data: b"q" in data).bytes == b"1:q"
    with pytest.raises(ZeroDivisionError):
        SIZED.shrink(b"2:ab", lambda _: 1 / 0)
    mutants = {SIZED.source().mutate(b"5:hello", seed=seed) for seed in range(20)}
    assert len(mutants) > 5 and all(SIZED.score(m.bytes).stage == "valid" for m in mutants)


def test_host_functions_and_their_exceptions():
    text = """fn total(data: text) -> int;
        start = body:r"[a-z]{3}" n:r"[0-9]+" where { require sum: int(n) == total(body); };"""
    sample = next(specgen.Spec.parse(text, functions={"total": sum}).generate())
    assert int(sample.bytes[3:]) == sum(sample.bytes[:3])
    with pytest.raises(KeyError):
        specgen.Spec.parse(text, functions={"total": {}.__getitem__}).score("abc1")


def test_an_iterator_outlives_its_spec_and_moves_between_threads():
    samples, found = specgen.Spec.load("json.spec").generate(count=50), []
    threads = [threading.Thread(target=found.extend, args=(samples,)) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(found) == 50


@pytest.mark.parametrize("mode", ["valid", "violate"])
def test_hypothesis_shrinks_and_keeps_the_label(mode):
    inputs = specgen.hypothesis.inputs(SIZED, mode)
    found = hypothesis.find(inputs, lambda sample: b"q" in sample.bytes, settings=SEEDED)
    assert re.fullmatch(r"[0-9]:[a-z]{1,2}", found.text)
    assert found.violates == (None if mode == "valid" else "sized")


@each_goal(SIZED)
def test_each_goal_is_a_case(sample, request):
    assert sample.violates == "sized" and sample.goal in request.node.name


@pytest.mark.parametrize("page", ["python.md", "recipes.md", "schemas.md"])
def test_the_manual_runs_as_written(page, tmp_path):
    """A block is saved under the name that stands before it, and each `sh` block must succeed."""
    blocks = re.findall(r"(?ms)(?:`([\w.]+)`:\n\n)?^```(\w+)\n(.*?)^```", (DOCS / page).read_text())
    assert any(language == "sh" for _, language, _ in blocks)
    for name, language, text in blocks:
        if name:
            (tmp_path / name).write_text(text)
        elif language == "sh":
            script = f'PATH="{COMMAND.parent}:$PATH"\n{text}'
            subprocess.run(["bash", "-ec", script], cwd=tmp_path, check=True)
