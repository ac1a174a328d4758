"""Compiled kernels are reused between processes, until any source that they include changes."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FOLDERS = {"harness": "batchproof", "impls": "batchproof/impls", "oracle": "batchproof/oracle"}
SCRIPT = """
import json
import batchproof as bp
from batchproof.impls.kernels.uniform import shuffled

batch = bp.Uniform(1000, 3).sample(rng=0).tolist()
print(json.dumps({"batch": batch, "was_cached": bool(shuffled.stats.cache_hits)}))
"""


@pytest.fixture
def package(tmp_path):
    caches = shutil.ignore_patterns("__pycache__")
    for folder, name in FOLDERS.items():
        shutil.copytree(ROOT / folder, tmp_path / name, ignore=caches)
    return tmp_path / "batchproof"


def draw(package):
    env = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    command = sys.executable, "-B", "-c", SCRIPT
    return json.loads(subprocess.check_output(command, cwd=package.parent, env=env))


@pytest.mark.slow
def test_an_edit_to_a_callee_in_another_file_takes_effect(package):
    first = draw(package)
    assert not first["was_cached"]
    assert first["batch"] != [0, 1, 2]
    assert draw(package) == first | {"was_cached": True}

    # If every random number is 0, a shuffle deals the deck in order.
    callee = package / "impls/kernels/bits.py"
    callee.write_bytes(callee.read_bytes().replace(b"* 2.0**-53", b"* 0.0"))
    assert draw(package) == {"batch": [0, 1, 2], "was_cached": False}


@pytest.mark.slow
def test_an_edit_to_numbas_options_compiles_again(package):
    draw(package)
    options = package / "oracle/jit.py"
    options.write_bytes(options.read_bytes().replace(b'"nogil": True', b'"nogil": False'))
    assert not draw(package)["was_cached"]
