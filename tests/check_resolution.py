"""Every dependency group and extra can be installed on Linux. `tox -e resolve` runs this.

uv reads only the index's metadata, so a wheel that pip finds on disk cannot hide a conflict.
"""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
CHOICES = [
    *(f"--group={name}" for name in PROJECT["dependency-groups"]),
    *(f"--extra={name}" for name in PROJECT["project"]["optional-dependencies"]),
    "--all-extras",
]


@pytest.mark.parametrize("choice", CHOICES)
def test_it_resolves_with_the_dependencies_of_the_project(choice):
    command = [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", choice]
    platform = "--python-platform=x86_64-manylinux_2_28"
    done = subprocess.run([*command, platform], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
