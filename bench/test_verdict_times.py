"""The time to a verdict, beside release 0.2.0. Each run is a fresh process, as a user's is."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

RELEASE = "890c216"
SAMPLERS = """
def weighted(weights, k, rng):
    return rng.choice(len(weights), k, replace=False, p=weights / weights.sum())

def plain(weights, k, rng):
    return rng.choice(len(weights), k, replace=False)
"""
JOBS = {
    "weighted": ("weighted", "successive", None),
    "plain": ("plain", "uniform", None),
    "a million": ("plain", "uniform", 10**6),
}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """A folder from which the release is imported."""
    folder, git = tmp_path_factory.mktemp("release"), ["git", "-C", Path(__file__).parents[1]]
    for source, target in {"harness": "", "impls": "impls", "oracle": "oracle"}.items():
        command = [*git, "archive", f"--prefix=batchproof/{target}/", f"{RELEASE}:{source}"]
        archive = subprocess.run(command, capture_output=True)
        if archive.returncode:
            pytest.skip("this clone lacks the release's commit")
        subprocess.run(["tar", "-xC", folder], input=archive.stdout, check=True)
    return folder


def in_python(name, law, n):
    given = f", weights=[1.0] * {n}, k=256" if n else ""
    return ["-c", f"import batchproof, s; assert batchproof.validate(s.{name}, {law!r}{given})"]


def as_a_command(name, law, n):
    words = ["validate", f"s.py:{name}", "--law", law, *(["-n", str(n), "-k", "256"] if n else [])]
    return ["-c", "from batchproof.cli import app; app()", *words]


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("way", [in_python, as_a_command])
def test_a_default_run(versus, release, tmp_path, way, job):
    (tmp_path / "s.py").write_text(SAMPLERS)

    def run(**environment):
        # An installed package has its bytecode, so both sides may write theirs.
        environment = os.environ | environment | {"PYTHONDONTWRITEBYTECODE": ""}
        command, options = [sys.executable, *way(*JOBS[job])], {"env": environment}
        return subprocess.run(command, cwd=tmp_path, capture_output=True, **options).returncode

    def check(*statuses):
        assert statuses == (0, 0)

    theirs = partial(run, PYTHONPATH=str(release))
    for compiling in run, theirs:
        compiling()
    versus(run, {"0.2.0": theirs}, check=check, size=1, target=2, once=True)
