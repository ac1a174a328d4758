"""The demo runs outside the checkout, from a built wheel and from a git URL."""

import importlib
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FOLDERS = {"harness": "batchproof", "impls": "batchproof/impls", "oracle": "batchproof/oracle"}


def run(*words, **options):
    return subprocess.run(words, check=True, capture_output=True, text=True, **options).stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built by pip from the git URL of a copy of the working tree."""
    copy, out = tmp_path_factory.mktemp("copy"), tmp_path_factory.mktemp("wheel")
    for name in FOLDERS:
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, copy)
    git = "git", "-c", "user.name=test", "-c", "user.email=test@example.com"
    for words in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]:
        run(*git, *words, cwd=copy)
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", out, f"git+{copy.as_uri()}")
    return next(out.glob("*.whl"))


def test_the_wheel_has_every_module_under_one_name(wheel, tmp_path):
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert {name.split("/")[0] for name in packed} == {"batchproof"}
    for folder, package in FOLDERS.items():
        for source in (ROOT / folder).rglob("*.py"):
            assert f"{package}/{source.relative_to(ROOT / folder).as_posix()}" in packed

    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path, wheel)
    script = "import batchproof.cli as cli; print(cli.__file__); cli.app(['demo'])"
    # Only the locator for notebooks is left, so numba finds nowhere to cache, as when read-only.
    env = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    printed = run(sys.executable, "-c", script, cwd=tmp_path, env=env)
    assert printed.startswith(str(tmp_path))
    assert "PASS (successive)" in printed


def test_cvxpy_is_only_an_extra(wheel):
    packed = zipfile.ZipFile(wheel)
    (metadata,) = (name for name in packed.namelist() if name.endswith("/METADATA"))
    (needed,) = re.findall("Requires-Dist: cvxpy.*", packed.read(metadata).decode())
    assert needed.endswith('extra == "cvxpy"')


def test_the_reference_lp_says_how_to_install_cvxpy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cvxpy", None)
    monkeypatch.delitem(sys.modules, "batchproof.oracle.lp.whole", raising=False)
    with pytest.raises(ImportError, match=re.escape('pip install ".[cvxpy]"')):
        importlib.import_module("batchproof.oracle.lp.whole")
