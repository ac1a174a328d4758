"""Turning the words of a command line into functions and arrays."""

import importlib.machinery
import importlib.util
import sys
from fractions import Fraction
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from .. import files
from ..catalog import Entry
from ..oracle import InputError
from ..oracle.values import Array, Floats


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
        module = _run_file(Path(source)) if is_file else importlib.import_module(source)
    except (Exception, SystemExit) as error:
        raise InputError(f"Importing {source} raised {error!r}. Fix that first.") from None
    try:
        return attrgetter(name)(module)
    except AttributeError:
        raise InputError(f"{source} has no function {name!r}. Check the name.") from None


def _run_file(path: Path) -> ModuleType:
    name = f"_{path.stem}_under_test" if path.stem in sys.modules else path.stem
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_loader(name, loader)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def weights(text: str, entry: Entry) -> Floats:
    """Numbers such as 1,2,1/3, with `;` between the rows of a matrix; or the name of a file."""
    try:
        rows = [row.split(",") for row in text.split(";")]
        values = np.array([[float(Fraction(x) if "/" in x else x) for x in row] for row in rows])
    except (ValueError, ZeroDivisionError):
        if "," in text and not Path(text).exists():
            raise InputError(
                f"--weights {text} is neither a file nor numbers, such as 1,2,3."
            ) from None
        values = files.load(Path(text))
    is_vector = entry.given in ("weights", "ones") and 1 in values.shape
    return values.ravel() if is_vector else values


def draws(path: Path) -> Array:
    batches = files.load(path)
    if batches.size == 0:
        raise InputError(f"{path} holds no draws. Save one batch of item indices in each row.")
    return batches.reshape(len(batches), -1)
