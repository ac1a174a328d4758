"""Reading what a sampler returned. Every way into validation reads its results here."""

import reprlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from batchproof.calling.subject import Results
from batchproof.checks.observations import Batches, padded
from batchproof.checks.rules import shown
from batchproof.findings import Fault, Finding, Flaw
from batchproof.oracle import InputError
from batchproof.oracle.values import Array, Indices


class WithValues(np.ndarray[Any, Any]):
    """Two rows: a batch's indices, and the probabilities or weights that came with them."""


def snapshot(result: Any) -> Array:
    """A copy of one result, since a sampler may write its next batch into the same memory."""
    is_array = hasattr(result, "tolist") or hasattr(result, "__array__")
    if not is_array and not isinstance(result, list | tuple | str | bytes | Mapping):
        result = list(result) if isinstance(result, Iterable) else result
    if (
        isinstance(result, tuple | list)
        and len(result) in (1, 2)
        and getattr(result[0], "ndim", isinstance(result[0], list))
    ):
        parts = [snapshot(part) for part in result]
        if len(parts) == 1:  # as a DataLoader gives the one column of a TensorDataset
            return parts[0]
        if isinstance(result, tuple) and parts[1].dtype.kind == "f":  # either may be a column
            parts = [part[:, 0] if part.shape[1:] == (1,) else part for part in parts]
        if isinstance(result, tuple) and parts[0].shape == parts[1].shape and parts[0].ndim == 1:
            # Two whole numbers, each in an array of its own, are a batch of two.
            if parts[0].size == 1 and parts[1].dtype.kind in "iu":
                return np.concatenate(parts)
            return np.array(parts).view(WithValues)
    try:
        return _copy(result)
    except TypeError, ValueError, OverflowError:
        raise _not_a_batch(result) from None


def kept(results: Iterable[Any]) -> Iterator[Array | bytes]:
    """A copy of each. This loop is much of what validation costs, and bytes are quickest."""
    array, indices = np.ndarray, np.dtype(np.int64)
    for result in results:
        if type(result) is array and result.dtype is indices and result.ndim == 1:
            yield result.tobytes()
        else:
            yield snapshot(result)


def restored(copies: list[Any]) -> Results:
    """What was `kept`, as arrays again."""
    if set(map(type, copies)) == {bytes} and len(set(map(len, copies))) == 1 and copies[0]:
        return np.frombuffer(b"".join(copies), np.int64).reshape(len(copies), -1)
    return [np.frombuffer(one, np.int64) if type(one) is bytes else one for one in copies]


def _copy(array: Any) -> Array:
    with suppress(AttributeError, TypeError, RuntimeError):
        return np.array(array.numpy()) if hasattr(array, "numpy") else np.array(array)
    return np.array(array.tolist())  # such as a tensor on a GPU, or one that needs a gradient


def snapshots(results: Any) -> Results:
    """A copy of many results."""
    if getattr(results, "ndim", 0) == 2:
        return _copy(results)
    return [snapshot(result) for result in results]


def _not_a_batch(result: Any) -> Fault:
    seen = reprlib.repr(result.tolist() if isinstance(result, np.ndarray) else result)
    return Fault(Finding(Flaw.MALFORMED, f"A draw was {seen}, not a flat list of item indices."))


def are_masks(rows: Array, n: int, size: float | None) -> bool:
    """Whether rows have a 0 or a 1 for each item, and as masks come nearer any expected size."""
    if rows.shape[1:] != (n,) or not ((rows == 0) | (rows == 1)).all():
        return False
    if rows.dtype == bool or size is None:
        return True
    return bool(abs(rows.sum() / len(rows) - size) < abs(n - size))


class Reader:
    """Turns one sampler's results into batches. The first that tell masks from indices decide.

    Where k = n, a mask of ones looks like a wrong list of indices. Another input tells which it is.
    """

    def __init__(self, gives_masks: bool | None = None) -> None:
        self.gives_masks = gives_masks

    def settled(self) -> Reader:
        """For single results, as of a trace. They are read as the real ones were."""
        return Reader(bool(self.gives_masks))

    def batches(self, results: Results, n: int, size: float) -> Batches:
        """`size` is the expected size of a batch."""
        rows, sizes, values = _stacked(results)
        if self._are_masks(rows, sizes, n, size):
            sizes = np.count_nonzero(rows, axis=1)
            return Batches(padded(np.nonzero(rows)[1], sizes, n), n)
        if rows.dtype == bool:
            raise _not_a_batch(results[0])
        return Batches(_indices(rows, sizes, n), n, values)

    def _are_masks(self, rows: Array, sizes: Indices, n: int, size: float) -> bool:
        if sizes.min() != n or not are_masks(rows, n, None):
            self.gives_masks = bool(self.gives_masks)
            return False
        if rows.dtype == bool:
            self.gives_masks = True
        elif self.gives_masks is None and are_masks(rows, n, size):
            if n <= 2 and (np.sort(rows) == np.arange(n)).all():
                raise InputError(
                    f"Every draw is like {rows[0].tolist()}, which may be a mask or may list all "
                    "the items. Return a mask as booleans, or try more items."
                )
            self.gives_masks = True
        return bool(self.gives_masks)


def _stacked(results: Results) -> tuple[Array, Indices, Array | None]:
    """The results as rows of equal length, the length of each, and any values beside them."""
    with suppress(ValueError):  # the usual case, in one step
        rows = np.asarray(results)
        if rows.ndim == 2 and rows.dtype.kind in "biuf":
            return rows, np.full(len(rows), rows.shape[1]), None
    items = [flat(result) for result in results]
    sizes = np.fromiter(map(len, items), np.int64, len(items))
    values = None
    if all(isinstance(result, WithValues) for result in results):
        values = padded(np.concatenate([result[1] for result in results]).astype(float), sizes, 1)
    return padded(np.concatenate(items), sizes, 0), sizes, values


def flat(result: Array) -> Array:
    if type(result) is np.ndarray and result.ndim == 1 and result.dtype.kind == "i":
        return result
    items = np.asarray(result[0] if isinstance(result, WithValues) else result)
    if items.dtype == object:
        items = snapshot(items.tolist())
    if items.squeeze().ndim > 1 or items.dtype.kind not in "biuf":
        raise _not_a_batch(result)
    return items.reshape(-1)


def not_an_item(batch: Array, index: float, n: int, lacks_zero: bool, place: str = "") -> Finding:
    """`lacks_zero` says that many items were drawn, and none was 0."""
    what = f"The batch {shown(batch)} has {index}, but the items are numbered 0 to {n - 1}."
    advice = "No item is 0. If they are numbered from 1, subtract 1."
    return Finding(
        Flaw.MALFORMED, what, place=place, advice=advice * bool(lacks_zero and index == n)
    )


def _indices(rows: Array, sizes: Indices, n: int) -> Indices:
    """The rows as item indices, padded with n."""
    if rows.dtype.kind == "f" or rows.min(initial=0) < 0 or rows.max(initial=0) >= n:
        is_item = (rows >= 0) & (rows < n) & (rows == np.floor(rows))
        for row, place in np.argwhere(~is_item)[:1]:
            lacks_zero = bool((rows > 0).sum() == sizes.sum() > 20)
            raise Fault(not_an_item(rows[row, : sizes[row]], rows[row, place], n, lacks_zero))
    rows = rows.astype(np.int64, copy=False)
    if sizes.min() == rows.shape[1]:
        return rows
    return np.where(np.arange(rows.shape[1]) < sizes[:, None], rows, n)
