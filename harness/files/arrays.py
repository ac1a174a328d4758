"""Reading the files of NumPy and PyTorch. Nothing in them is ever run."""

import json
import operator
import pickle
import zipfile
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from batchproof.oracle import InputError, TooLarge
from batchproof.oracle.arithmetic import detached

from .hints import Hints
from .nested import chosen
from .tables import MAX_CELLS, require_size

MAX_ARRAY_BYTES = 1 << 32
SAFE_TORCH = "2.10"  # the first whose `weights_only` is not known to let a file run code


def unpacked(path: Path, hints: Hints) -> Any:
    """The array or the lists in a .npz or a .pt."""
    require_size(path.stat().st_size, MAX_ARRAY_BYTES)
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            require_size(sum(part.file_size for part in archive.infolist()), MAX_ARRAY_BYTES)
    if path.suffix.lower() != ".npz":
        return _tensors(path, hints)
    with np.load(path, allow_pickle=False) as arrays:
        return chosen(arrays, hints)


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
        value = chosen(value, hints)
    if isinstance(value, torch.Tensor):
        require_size(value.numel() * value.element_size(), MAX_ARRAY_BYTES)
        return detached(value.to_dense()).numpy()
    if _cells(value, {}) > MAX_CELLS:
        raise TooLarge(
            f"its lists hold over {MAX_CELLS:,} cells, which is the limit. "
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
