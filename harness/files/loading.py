"""From a path to an array, by its suffix. Nothing in a file is ever run."""

import gzip
import json
import pickle
import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from batchproof.oracle import InputError, TooLarge
from batchproof.oracle.arithmetic import detached
from batchproof.oracle.values import Array

from . import labels, nested, text
from .hints import Hints, Kind

MAX_TEXT_BYTES, MAX_ARRAY_BYTES = 1 << 28, 1 << 32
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
    try:
        import torch

        value = torch.load(path, map_location="cpu", weights_only=True)
    except ImportError:
        raise InputError("it needs PyTorch: pip install torch, or save it as .npy.") from None
    except pickle.UnpicklingError:
        raise InputError("it is not plain tensors, and may run code. Save only tensors.") from None
    if isinstance(value, dict):
        value = nested.chosen(value, hints)
    if not isinstance(value, torch.Tensor):
        return json.loads(json.dumps(value, default=torch.Tensor.tolist))  # plain lists and dicts
    _require_size(value.numel() * value.element_size(), MAX_ARRAY_BYTES)
    return detached(value.to_dense()).numpy()


def _require_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(f"it holds over {limit >> 20:,} MiB, its format's limit. Save a part of it.")
