"""Turning the words of a command line into functions and arrays."""

import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import pairwise, zip_longest
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from batchproof import files
from batchproof.claims.claim import Claim
from batchproof.files.draws import Draws, understood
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
    except (ValueError, ZeroDivisionError):
        if "," in text and not os.path.exists(text):
            raise InputError(f"{text} is neither a file nor numbers, such as 1,2,3.") from None
        return files.load(Path(text), kind, hints)
    return values.ravel() if kind == "weights" and 1 in values.shape else values


def draws(
    paths: list[Path],
    n: int,
    k: int | None,
    hints: Hints,
    claim: Callable[[int], Claim] | None = None,
    of_epochs: bool = False,
) -> tuple[Draws, list[Any]]:
    """How the files were understood, all together, and the batches of each.

    `claim(k)` tells whether the size varies, and which items can be drawn.
    """
    varies = bool(claim and _varies(claim, k))
    # --decimal is for the other files, since indices have no decimals.
    kind: Kind = "ragged draws" if varies else "draws"
    tables = [files.load(path, kind, replace(hints, decimal=".")) for path in paths]
    for path, values in zip(paths, tables, strict=True):
        if (np.nan_to_num(values.astype(float)) % 1).any():
            raise InputError(
                f"{path} holds numbers that are not whole, so they are not item indices."
            )
    values, width = tables[0], max(table.shape[1] for table in tables)
    if len(tables) > 1:
        edges = ([(0, 0), (0, width - table.shape[1])] for table in tables)
        values = np.vstack(
            [
                np.pad(t.astype(float), e, constant_values=np.nan)
                for t, e in zip(tables, edges, strict=True)
            ]
        )
    found = understood(
        values,
        n,
        k,
        hints,
        lambda k: claim(k).inclusion > 0 if claim else np.ones(n),
        varies,
        not of_epochs,
    )
    batches, ends = found.batches(), np.cumsum([0, *map(len, tables)])
    return found, [batches[start:end] for start, end in pairwise(ends)]


def measured_draws(paths: list[Path], n: int | None, hints: Hints) -> tuple[list[Any], int]:
    """The batches step by step, and the number of items: if not known, the largest is the last."""
    if n is None:
        tables = [
            files.load(path, "draws", replace(hints, decimal=".")).astype(float) for path in paths
        ]
        if hints.base is None and min(map(np.nanmin, tables)) > 0:
            raise InputError(
                "No item is 0. Say where they are numbered from with --base, or give -n."
            )
        n = int(max(map(np.nanmax, tables))) + 1 - (hints.base or 0)
    logs = draws(paths, n, None, hints, of_epochs=n <= 2)[1]
    return [batch for step in zip_longest(*logs) for batch in step if batch is not None], n


def _varies(claim: Callable[[int], Claim], k: int | None) -> bool:
    with suppress(InputError):  # a law may not allow a size of 1
        return claim(k or 1).size is None
    return False


def first_moments(second: Array, k: int | None) -> Array:
    """Without repeats c_i² is c_i. With them, row i sums to k·E[c_i]."""
    matrix = inputs.symmetric(second, "second")
    if k is not None:
        return (exactly(matrix) if matrix.dtype.kind == "i" else matrix).sum(axis=1) / inputs.whole(
            k, "k"
        )
    if matrix.any() and not matrix.diagonal().any():
        raise InputError("The diagonal is empty. Put each item's inclusion probability there.")
    return matrix.diagonal()
