"""Turning the words of a command line into functions and arrays."""

import ast
import importlib.machinery
import importlib.util
import os
import sys
from fractions import Fraction
from functools import cache
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from batchproof import files
from batchproof.files.hints import Hints, Kind
from batchproof.oracle import InputError, inputs
from batchproof.oracle.arithmetic import exactly
from batchproof.oracle.values import Array

_LOADED: list[Path] = []


def function(target: str) -> Any:
    """The object that FILE.py:NAME or MODULE:NAME names."""
    source, _, name = target.rpartition(":")
    if not source or not name:
        raise InputError(f"{target!r} names no function. Write FILE.py:FUNC or MODULE:FUNC.")
    is_file = source.lower().endswith(".py")
    if is_file and not Path(source).is_file():
        raise InputError(f"There is no file {source}. Check the path.")
    # As `python FILE.py` and `python -m MODULE` do, so that its own imports work.
    sys.path.insert(0, str(Path(source).resolve().parent if is_file else Path.cwd()))
    try:
        module = _run_file(Path(source).resolve()) if is_file else importlib.import_module(source)
    except (Exception, SystemExit) as error:
        raise InputError(f"Importing {source} raised {error!r}. Fix that first.") from None
    try:
        return attrgetter(name)(module)
    except AttributeError:
        raise InputError(f"{source} has no function {name!r}. Check the name.") from None


@cache  # the sampler, its claim and its rule may be in one file, and share its state
def _run_file(path: Path) -> ModuleType:
    name = f"_{path.stem}_under_test" if path.stem in sys.modules else path.stem
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_loader(name, loader)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    _LOADED.append(path)
    return module


def listed(text: str) -> Any:
    """Inputs, written out as a replay has them, or named as a function is."""
    if not text.startswith(("[", "{")):
        return function(text)
    try:
        return ast.literal_eval(text)
    except ValueError, SyntaxError:
        raise InputError(f"{text} is not a plain Python value. Name it as FILE.py:NAME.") from None


def cluster(address: str) -> Any:
    """A Dask client, whose workers have the files that were loaded here."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask: pip install ".[cluster]".') from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    for path in _LOADED:
        client.upload_file(str(path))
    return client


def numbers(text: str, kind: Kind, hints: Hints) -> Array:
    """Numbers such as 1,2,1/3, with `;` between the rows of a matrix; or the name of a file."""
    try:
        rows = [row.split(",") for row in text.split(";")]
        values = np.array([[float(Fraction(x) if "/" in x else x) for x in row] for row in rows])
    except ValueError, ZeroDivisionError:
        if "," in text and not os.path.exists(text):
            raise InputError(f"{text} is neither a file nor numbers, such as 1,2,3.") from None
        return files.load(Path(text), kind, hints)
    return values.ravel() if kind == "weights" and 1 in values.shape else values


def columns(pairs: list[str] | None) -> dict[str, str]:
    """From ROLE=NAME. The names of a role that is given twice are joined."""
    names: dict[str, list[str]] = {}
    for pair in pairs or []:
        role, _, name = pair.partition("=")
        if not name:
            raise InputError(f"--column takes ROLE=NAME, such as item=doc_id, and not {pair!r}.")
        names.setdefault(role, []).append(name)
    return {role: ",".join(each) for role, each in names.items()}


def first_moments(second: Array, k: int | None) -> Array:
    """Without repeats c_i² is c_i. With them, row i sums to k·E[c_i]."""
    if second.ndim == 2 and len(second) != second.shape[1]:
        raise InputError(
            f"The table has shape {second.shape}. Give a row and a column for each item, with the "
            "chance that both are in a batch, and each item's inclusion on the diagonal."
        )
    matrix = inputs.symmetric(second, "the table")
    if k is not None:
        return (exactly(matrix) if matrix.dtype.kind == "i" else matrix).sum(axis=1) / inputs.whole(
            k, "k"
        )
    if matrix.any() and not matrix.diagonal().any():
        raise InputError("The diagonal is empty. Put each item's inclusion probability there.")
    return matrix.diagonal()
