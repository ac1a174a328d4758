"""Every command in docs/findings.md gives its verdict, by its method."""

import json
import shlex
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

HERE = Path(__file__).parent
LINES = (HERE.parents[1] / "docs" / "findings.md").read_text().splitlines()
AT_TWO_VERSIONS = ("accelerate", "datasets", "more-itertools", "torch", "torchdata", "transformers")
ROWS = [
    [cell.strip(" `") for cell in line.split("|")[1:-1]] for line in LINES if "`batchproof" in line
]


@pytest.mark.parametrize(
    ("library", "verdict", "method", "command"),
    [pytest.param(row[0], *row[2:], id=f"{row[0]} {row[4].split()[2]} {row[2]}") for row in ROWS],
)
def test_finding(library, verdict, method, command):
    name, _, pinned = library.partition(" ")
    installed = pinned and version(name).partition("+")[0]
    if name in AT_TWO_VERSIONS and installed != pinned:
        pytest.skip("the other tox environment has this version")
    assert installed == pinned
    program, words = Path(sys.executable).with_name("batchproof"), shlex.split(command)[1:]
    printed = subprocess.run(
        [program, *words, "--seconds=600", "--json"], cwd=HERE, stdout=-1
    ).stdout
    report = json.loads(printed)
    print(
        report.get("reason") or report,
        report.get("counterexample") and str(report["counterexample"])[:99],
    )
    assert (report["verdict"], report["method"]) == (verdict, method)
    # An adapter that merely crashes must not count as a finding.
    is_crash = verdict == "fail" and report["finding"]["kind"] == "exception"
    assert not is_crash or "ZeroDivisionError" in report["reason"]
