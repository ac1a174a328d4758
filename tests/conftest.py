import json
import subprocess
import sys
from pathlib import Path

import pytest

import batchproof as bp
from batchproof.engine import trial


@pytest.fixture(autouse=True)
def no_race_with_the_clock(monkeypatch):
    """A run with the default time limit, as in the manual, gets all that a slow machine needs."""
    for function in (
        bp.validate,
        bp.assert_follows,
        bp.validate_draws,
        bp.validate_formula,
        bp.measure,
    ):
        monkeypatch.setitem(function.__wrapped__.__kwdefaults__, "seconds", 3600)


@pytest.fixture
def briefly_confirmed(monkeypatch):
    """For a test of what a trace finds, rather than of the real draws that confirm it."""
    monkeypatch.setattr(trial, "CONFIRMING_DRAWS", 2000)


@pytest.fixture
def command(tmp_path):
    """Runs the installed `batchproof` in an empty folder. `.json` holds its --json output."""

    def run(*words):
        program = Path(sys.executable).with_name("batchproof")
        done = subprocess.run(
            [program, *map(str, words)], cwd=tmp_path, capture_output=True, text=True, timeout=300
        )
        done.json = json.loads(done.stdout) if "--json" in words else None
        return done

    return run
