"""From a path to an array. Nothing in a file is ever run: no pickle, and no formula."""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from batchproof.oracle import InputError, TooLarge
from batchproof.oracle.values import Array

from . import cells, tables
from .hints import Hints, Kind

MAX_TEXT_BYTES, MAX_ARRAY_BYTES = 1 << 28, 1 << 32


def load(path: Path, kind: Kind, hints: Hints) -> Array:
    """Weights as a vector, and anything else as a matrix. Short rows of draws end in NaN."""
    try:
        values = _read(path, kind, hints)
        if values.size == 0 or values.dtype.kind not in "biufO":
            raise InputError("it holds no real numbers.")
        if kind == "weights" and sum(side > 1 for side in values.shape) > 1:
            raise InputError(
                f"it has shape {values.shape}. Keep one column, or name it with --key."
            )
        if values.ndim > 2:
            raise InputError(
                f"it has shape {values.shape}. Reshape it to one row for each item or batch."
            )
    except TooLarge:
        raise
    except (OSError, ValueError, EOFError, RecursionError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    return values.ravel() if kind == "weights" else values.reshape(len(np.atleast_1d(values)), -1)


def _read(path: Path, kind: Kind, hints: Hints) -> Array:
    suffix = path.suffix.lower()
    if suffix == ".npy":
        _require_size(path, path.stat().st_size, MAX_ARRAY_BYTES)
        return np.array(np.lib.format.open_memmap(path, mode="r"))
    if suffix == ".npz":
        with zipfile.ZipFile(path) as archive, np.load(path, allow_pickle=False) as arrays:
            _require_size(path, sum(part.file_size for part in archive.infolist()), MAX_ARRAY_BYTES)
            return np.asarray(_chosen(arrays, hints))
    text = text_of(path)
    if suffix == ".jsonl":
        return _from_json(
            [json.loads(line) for line in text.splitlines() if line.strip()], kind, hints
        )
    if suffix == ".json":
        return _from_json(json.loads(text), kind, hints)
    return tables.read(text, kind, hints)


def text_of(path: Path) -> str:
    _require_size(path, path.stat().st_size, MAX_TEXT_BYTES)
    data = path.read_bytes()
    # A heading in some other encoding may be garbled, which changes no number.
    return data.decode(json.detect_encoding(data), errors="replace")


def _require_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(
            f"{path} holds {size / 2**20:,.0f} MiB, and the limit for its format is "
            f"{limit >> 20:,} MiB. Save a part of it, or save text as .npy."
        )


def _chosen(named: Mapping[str, Any], hints: Hints) -> Any:
    if len(named) == 1 or hints.key in named:
        return named[hints.key if hints.key and hints.key in named else next(iter(named))]
    raise InputError(f"it holds {', '.join(list(named)[:8]) or 'nothing'}. Name one with --key.")


def _from_json(value: Any, kind: Kind, hints: Hints) -> Array:
    while isinstance(value, dict):
        is_numbered = list(value) == [str(number) for number in range(len(value))]
        if is_numbered and len(value) > 1:  # as pandas writes a Series, or a frame by its columns
            if all(isinstance(part, dict) for part in value.values()):
                raise InputError("its rows and columns cannot be told apart. Save a list of rows.")
            value = list(value.values())
        else:
            value = _chosen(value, hints)
    if not isinstance(value, list):
        raise InputError("it must hold a list of numbers, or a list of rows.")
    rows = [_chosen(row, hints) if isinstance(row, dict) else row for row in value]
    texts = [[str(cell) for cell in (row if isinstance(row, list) else [row])] for row in rows]
    return cells.numbers(texts, range(1, len(texts) + 1), kind, ".", place="row")
