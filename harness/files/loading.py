"""From a path to numbers. The suffix decides the format."""

import gzip
import io
import json
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from batchproof.oracle import InputError, TooLarge
from batchproof.oracle.values import Array

from . import arrays, batches, database, items, labels, nested, text
from .drawn import Drawn
from .hints import DRAWS, Hints, Kind
from .tables import PIECE, Sheet, require_size

MAX_JSON_BYTES, MAX_TEXT_BYTES, MAX_DRAWS_BYTES = 1 << 28, 1 << 30, 1 << 35
MAX_PARQUET_CELLS, MAX_DRAWS_CELLS = 1 << 29, 1 << 34
NOT_TEXT = (".npy", ".npz", ".pt", ".pth", ".parquet", ".json", ".jsonl", ".ndjson")
OTHERS = re.compile(r"\.(xls.?|ods|pkl|pickle|joblib|feather|h5|hdf5|mat|rds|rdata|zip)")
RECORDS = re.compile(r".*[]}]\s*\n[\[{]")  # JSON lines, which are often named .json
FORMATS = "Save it as text, .gz text, .json, .parquet, .npy, .npz or .pt, under its own suffix."


def load(path: Path, kind: Kind, hints: Hints) -> Array:
    """Weights as a vector, and vectors or moments as a matrix."""
    with _naming(path):
        return items.read(_pieces(path, kind, hints), kind, hints)


def load_labels(path: Path, n: int | None, hints: Hints) -> Array:
    if _suffix(path) in NOT_TEXT:
        return load(path, "labels", hints)
    with _naming(path), _opened(path, MAX_JSON_BYTES) as file:
        return labels.read(file, n, hints)


def load_draws(paths: list[Path], hints: Hints, kind: Kind = "draws") -> Iterator[Drawn]:
    """The draws of each file in turn."""
    # --decimal is for the other files, since indices have no decimals.
    read = partial(_draws, kind=kind, hints=replace(hints, decimal="."))
    if not all(map(_is_small_log, paths)):
        yield from map(read, paths)
        return
    with ThreadPoolExecutor(2) as pool:
        yield from pool.map(read, paths, buffersize=2)


def draws_of_frame(frame: Any, hints: Hints) -> Drawn:
    """From a DataFrame of pandas or polars, or an Arrow table."""
    if hasattr(frame, "reset_index") and any(frame.index.names):
        frame = frame.reset_index()
    names = frame.column_names if hasattr(frame, "column_names") else frame.columns
    with _naming("the table"):
        table = Sheet.of({str(name): np.asarray(frame[name]) for name in names})
        return batches.read([table] if table.places else [], hints)


def _is_small_log(path: Path) -> bool:
    """Two such files are read at a time, which takes little memory and is soon interrupted."""
    is_log = path.suffix in (".parquet", ".jsonl") and path.is_file()
    return is_log and path.stat().st_size < 4 * PIECE


def _draws(path: Path, kind: Kind, hints: Hints) -> Drawn:
    with _naming(path):
        return batches.read(_pieces(path, kind, hints), hints)


def _pieces(path: Path, kind: Kind, hints: Hints) -> Iterator[Sheet]:
    is_draws, suffix = kind in DRAWS, _suffix(path)
    if suffix == ".parquet":
        yield from database.parquet(path, MAX_DRAWS_CELLS if is_draws else MAX_PARQUET_CELLS)
    elif suffix == ".npy":
        require_size(path.stat().st_size, MAX_DRAWS_BYTES if is_draws else arrays.MAX_ARRAY_BYTES)
        yield from nested.read(np.lib.format.open_memmap(path, mode="r"), hints)
    elif suffix in (".npz", ".pt", ".pth"):
        yield from nested.read(arrays.unpacked(path, hints), hints)
    elif suffix == ".json":
        with _opened(path, MAX_JSON_BYTES) as file:
            content = file.read()
        if RECORDS.match(content):
            yield from nested.read_lines(io.StringIO(content), is_draws)
        else:
            yield from nested.read(json.loads(content), hints)
    else:
        with _opened(path, MAX_DRAWS_BYTES if is_draws else MAX_TEXT_BYTES) as file:
            if suffix in (".jsonl", ".ndjson"):
                yield from nested.read_lines(file, is_draws)
            else:
                yield from text.read(file, kind, hints)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def _opened(path: Path, max_bytes: int) -> Iterator[TextIO]:
    if OTHERS.fullmatch(suffix := _suffix(path)):
        raise InputError(f"the format {suffix} is not read. {FORMATS}")
    require_size(path.stat().st_size, max_bytes)
    is_packed = path.suffix.lower() == ".gz"
    if is_packed:  # counting first is far quicker than parsing up to the limit
        with gzip.open(path) as packed:
            require_size(packed.seek(max_bytes + 1), max_bytes)
    with gzip.open(path) if is_packed else path.open("rb") as file:
        start = file.peek(1000)[:1000]
        encoding = json.detect_encoding(start) if start.strip(b"\0") else "utf-8"
        if re.search(r"[\0-\x08]", start.decode(encoding, "replace").rstrip("\0")):
            raise InputError(f"it is binary, not text, and begins with {start[:6]!r}. {FORMATS}")
        # A heading in some other encoding may be garbled, which changes no number.
        yield io.TextIOWrapper(file, encoding, "replace")


@contextmanager
def _naming(source: Path | str) -> Iterator[None]:
    try:
        yield
    except (InputError, FileNotFoundError, PermissionError) as error:
        failure = TooLarge if isinstance(error, TooLarge) else InputError
        raise failure(f"Cannot read {source}: {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        cause = str(error).partition("\n")[0]
        raise InputError(f"{source} is damaged or misnamed ({cause}). {FORMATS}") from error
