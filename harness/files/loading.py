"""From a path to an array, by its suffix. Nothing in a file is ever run."""

import gzip
import json
import operator
import pickle
import re
import zipfile
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from batchproof.oracle import InputError, TooLarge
from batchproof.oracle.arithmetic import detached
from batchproof.oracle.values import Array

from . import labels, nested, tables, text
from .hints import Hints, Kind

MAX_TEXT_BYTES, MAX_ARRAY_BYTES = 1 << 28, 1 << 32
SAFE_TORCH = "2.10"  # the first whose `weights_only` is not known to let a file run code
OTHERS = re.compile(r"\.(xls.?|ods|pkl|pickle|joblib|parquet|feather|h5|hdf5|mat|rds|rdata|zip)")
RECORDS = re.compile(r".*[]}]\s*\n[\[{]")  # JSON lines, which are often named .json
LINE_END = re.compile(r"(?<=\S)(?=[ \t]*[\r\n])")
FORMATS = "Save it as text, .gz text, .json, .npy, .npz or .pt, under the suffix that fits."


def load_labels(path: Path, n: int | None, hints: Hints) -> Array:
    return load(path, "labels", hints, n)


def load(path: Path, kind: Kind, hints: Hints, n: int | None = None) -> Array:
    """Weights and `n` labels as a vector, and anything else as a matrix. Short draws end in NaN."""
    is_vector = kind in ("weights", "labels")
    try:
        values = np.atleast_1d(_read(path, kind, hints, n))
        if values.size == 0 or (values.dtype.kind not in "biufO" and kind != "labels"):
            raise InputError("it holds no real numbers.")
        if (is_vector and values.size not in values.shape) or (not is_vector and values.ndim > 2):
            raise InputError(f"it has shape {values.shape}. Keep a row for each item or batch.")
    except (InputError, FileNotFoundError, PermissionError) as error:
        failure = TooLarge if isinstance(error, TooLarge) else InputError
        raise failure(f"Cannot read {path}: {error}") from None
    except Exception as error:  # each library has errors of its own for a damaged file
        raise InputError(f"{path} is damaged or misnamed ({error}). {FORMATS}") from error
    return values.ravel() if is_vector else values.reshape(len(values), -1)


def _read(path: Path, kind: Kind, hints: Hints, n: int | None) -> Array:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if OTHERS.fullmatch(suffix):
        raise InputError(f"the format {suffix} is not read. {FORMATS}")
    is_array = path.suffix.lower() in (".npy", ".npz", ".pt", ".pth")
    _require_size(path.stat().st_size, MAX_ARRAY_BYTES if is_array else MAX_TEXT_BYTES)
    if is_array:
        return nested.read(_arrays(path, suffix, hints), kind, hints)
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        data = file.read(MAX_TEXT_BYTES + 1)
    _require_size(len(data), MAX_TEXT_BYTES)
    # A heading in some other encoding may be garbled, which changes no number.
    content = data.decode(json.detect_encoding(data), errors="replace")
    if re.search(r"[\0-\x08]", content[:1000]):
        raise InputError(f"it is binary, not text, and begins with {data[:6]!r}. {FORMATS}")
    if suffix in (".jsonl", ".ndjson") or (suffix == ".json" and RECORDS.match(content)):
        content = f"[{LINE_END.sub(',', content.rstrip())}]"
    if suffix in (".json", ".jsonl", ".ndjson"):
        return nested.read(json.loads(content), kind, hints)
    return labels.read(content, n, hints) if kind == "labels" else text.read(content, kind, hints)


def _arrays(path: Path, suffix: str, hints: Hints) -> Any:
    if suffix == ".npy":
        return np.array(np.lib.format.open_memmap(path, mode="r"))
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _require_size(sum(part.file_size for part in archive.infolist()), MAX_ARRAY_BYTES)
    if suffix == ".npz":
        with np.load(path, allow_pickle=False) as arrays:
            return nested.chosen(arrays, hints)
    return _tensors(path, hints)


def _tensors(path: Path, hints: Hints) -> Any:
    try:
        import torch
    except ImportError:
        raise InputError("it needs PyTorch: pip install torch, or save it as .npy.") from None
    if torch.torch_version.TorchVersion(torch.__version__) < SAFE_TORCH:
        raise InputError(
            f"PyTorch {torch.__version__} may run code from a file that it loads (CVE-2026-24747). "
            f"Install PyTorch {SAFE_TORCH} or later, or save it as .npy."
        )
    try:
        # Unless they are checked, a sparse tensor's indices may point outside it.
        with torch.sparse.check_sparse_tensor_invariants():
            value = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise InputError("it is not plain tensors, and may run code. Save only tensors.") from None
    if isinstance(value, dict):
        value = nested.chosen(value, hints)
    if isinstance(value, torch.Tensor):
        _require_size(value.numel() * value.element_size(), MAX_ARRAY_BYTES)
        return detached(value.to_dense()).numpy()
    if _cells(value, {}) > tables.MAX_CELLS:
        raise TooLarge(
            f"its lists hold over {tables.MAX_CELLS:,} cells, which is the limit. "
            "Save one tensor, or a part of it."
        )
    # As plain lists and dicts.
    return json.loads(json.dumps(value, default=lambda tensor: tensor.to_dense().tolist()))


def _cells(value: Any, counted: dict[int, int]) -> int:
    """The numbers, letters and lists in a value, once it is written out in full.

    A small file may stand for any number of them, since it stores what it repeats only once.
    """
    if isinstance(value, str):
        return 1 + len(value)
    if hasattr(value, "shape"):  # a list for each row, even of a tensor with no columns
        return sum(accumulate(value.shape, operator.mul, initial=1))
    if not isinstance(value, list | tuple | dict):
        return 1
    if id(value) not in counted:
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        counted[id(value)] = 1 + sum(_cells(part, counted) for part in parts)
    return counted[id(value)]


def _require_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(f"it holds over {limit >> 20:,} MiB, its format's limit. Save a part of it.")
