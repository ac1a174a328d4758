import json
import subprocess
import sys
from pathlib import Path

import pytest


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
