"""Inputs for each CPU second: the package beside the command, and beside hypothesis-jsonschema.

Usage: rates.py [SCHEMA.json...], where the wheel is installed.
"""

import importlib
import json
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

import hypothesis

import specgen

COUNT = 20_000
PEER_SECONDS = 3


class Enough(BaseException):
    """Ends Hypothesis's search without being taken for a failure."""


def command_rate(name: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [str(Path(sys.executable).with_name("specgen")), "gen", name, "-n", str(COUNT)]
    subprocess.run([*command, "--seed", "0", "--jobs", "1"], capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return COUNT / (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def package_rate(name: str, count: int, *, as_json: bool) -> float:
    """Of JSON, only documents that differ in more than their spelling count."""
    start = time.process_time()
    inputs = [sample.bytes for sample in specgen.Spec.load(name).generate(count=count)]
    seconds = time.process_time() - start
    if as_json:
        return len({json.dumps(json.loads(data), sort_keys=True) for data in inputs}) / seconds
    return len(inputs) / seconds


def peer_rate(name: str) -> float:
    from_schema = importlib.import_module("hypothesis_jsonschema").from_schema
    seen: set[str] = set()
    start = time.process_time()
    checks = list(hypothesis.HealthCheck)

    @hypothesis.settings(max_examples=COUNT, deadline=None, suppress_health_check=checks)
    @hypothesis.given(from_schema(json.loads(Path(name).read_text())))
    def collect(document: object) -> None:
        seen.add(json.dumps(document, sort_keys=True))
        if time.process_time() - start > PEER_SECONDS:
            raise Enough

    try:
        collect()
    except Enough:
        pass
    return len(seen) / (time.process_time() - start)


def main() -> None:
    for name in ["csv.spec", "json.spec", "xml.spec"]:
        share = package_rate(name, COUNT, as_json=False) / command_rate(name)
        print(f"{name}: {share:.2f} of the command's rate")
    ratios = []
    for name in sys.argv[1:]:
        ours = package_rate(name, 3000, as_json=True)
        try:
            theirs = peer_rate(name)
        except Exception as error:  # noqa: BLE001 (the peer has many ways to give up)
            print(f"{name}: {ours:.0f}/s; the peer fails with {type(error).__name__}")
            continue
        ratios.append(ours / theirs)
        print(f"{name}: {ours:.0f}/s against {theirs:.1f}/s", flush=True)
    if ratios:
        print(f"median ratio over {len(ratios)} schemas: {statistics.median(ratios):.0f}")


if __name__ == "__main__":
    main()
