"""Reading what a sampler returned, and the faults that one draw is enough to show."""

import reprlib
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from batchproof.claim import Claim
from batchproof.oracle.values import Array, Floats, Indices

from .report import Fault, Finding


@dataclass(frozen=True, eq=False)
class Batches:
    """Batches as rows. A short row is padded with n, which is no item."""

    rows: Indices
    n: int

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def cells(self) -> Indices:
        """Each entry's place in a matrix with a row for each batch and n + 1 columns."""
        return (self.rows + (self.n + 1) * np.arange(len(self))[:, None]).ravel()

    @cached_property
    def counts(self) -> Floats:
        """c_i for each batch, as a dense matrix."""
        counts = np.bincount(self.cells, minlength=len(self) * (self.n + 1))
        return counts.reshape(len(self), -1)[:, :-1].astype(np.float64)

    @cached_property
    def keys(self) -> Array:
        """A 64-bit hash of each batch that ignores its order."""
        return (_scrambled(self.rows) * (self.rows < self.n)).sum(axis=1)

    @property
    def ordered_keys(self) -> Array:
        return _scrambled(self.rows + (self.n + 1) * np.arange(self.rows.shape[1])).sum(axis=1)


def _scrambled(numbers: Indices) -> Array:
    bits = (numbers + 1).astype(np.uint64)
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits *= np.uint64(multiplier)
        bits ^= bits >> np.uint64(31)
    return bits


class WithValues(np.ndarray[Any, Any]):
    """Two rows: a batch's indices, and the probabilities or weights that came with them."""


def snapshot(batch: Any) -> Array:
    """A copy of one result, since a sampler may write its next batch into the same memory."""
    if isinstance(batch, Iterator | Set):
        batch = list(batch)
    if (
        isinstance(batch, tuple | list)
        and len(batch) in (1, 2)
        and getattr(batch[0], "ndim", isinstance(batch[0], list))
    ):
        parts = [snapshot(part) for part in batch]
        if len(parts) == 1:  # as a DataLoader gives the one column of a TensorDataset
            return parts[0]
        if isinstance(batch, tuple) and parts[0].shape == parts[1].shape and parts[0].ndim == 1:
            # Two whole numbers, each in an array of its own, are a batch of two.
            if parts[0].size == 1 and parts[1].dtype.kind in "iu":
                return np.concatenate(parts)
            return np.array(parts).view(WithValues)
    try:
        return np.array(batch.tolist() if hasattr(batch, "tolist") else batch)
    except (TypeError, ValueError, OverflowError):
        raise _not_a_batch(batch) from None


def snapshots(batches: Any) -> Array | list[Array]:
    """A copy of many results."""
    if getattr(batches, "ndim", 0) == 2:
        return np.array(batches if hasattr(batches, "__array__") else batches.tolist())
    return [snapshot(batch) for batch in batches]


def _not_a_batch(batch: Any) -> Fault:
    seen = reprlib.repr(batch.tolist() if isinstance(batch, np.ndarray) else batch)
    return Fault(Finding("malformed", f"A draw was {seen}, not a flat list of item indices."))


def padded(batches: Sequence[Any] | Array, n: int) -> tuple[Array, Indices]:
    """The batches as rows of equal length, and the length of each."""
    if isinstance(batches, np.ndarray) and batches.ndim == 2 and batches.dtype.kind in "iuf":
        return batches, np.full(len(batches), batches.shape[1])
    with suppress(ValueError):  # the usual case, in one step
        if (rows := np.array(batches)).ndim == 2 and rows.dtype.kind in "iu":
            return padded(rows, n)
    batches = [indices(batch, n) for batch in batches]
    sizes = np.fromiter(map(len, batches), np.int64, len(batches))
    items = np.concatenate(batches)
    rows = np.full((len(batches), sizes.max()), n, dtype=np.result_type(items, np.int64))
    rows[np.arange(rows.shape[1]) < sizes[:, None]] = items
    return rows, sizes


def indices(batch: Array, n: int) -> Array:
    """The items of one result, which may be a mask, or come with values."""
    if isinstance(batch, WithValues):
        batch = np.asarray(batch[0])
    if batch.dtype == object:
        batch = snapshot(batch)
    if batch.dtype == bool and batch.shape == (n,):
        return np.flatnonzero(batch)
    if batch.squeeze().ndim > 1 or batch.dtype.kind not in "iuf":
        raise _not_a_batch(batch)
    return batch.reshape(-1)


def are_binary(rows: Array, n: int) -> bool:
    """Whether each row has a 0 or a 1 for each item, as a mask does."""
    return rows.shape[1:] == (n,) and bool(((rows == 0) | (rows == 1)).all())


def checked(batches: Sequence[Any] | Array, claim: Claim, short: bool = False) -> Batches:
    """The batches, if each is well formed. Otherwise raise a Fault that shows one that is not."""
    rows, sizes = padded(batches, claim.n)
    could_be_indices = claim.size == claim.n or (claim.size is None and claim.n <= 2)
    if claim.distinct and not could_be_indices and are_binary(rows, claim.n):
        rows, sizes = padded(list(rows == 1), claim.n)
    present = np.arange(rows.shape[1]) < sizes[:, None]

    def require(holds: Array, fault: str) -> None:
        if not holds.all():
            row, *place = np.argwhere(~holds)[0]
            shown = reprlib.Repr()
            shown.maxlist = 12
            batch = shown.repr(rows[row, : sizes[row]].tolist())
            fault = fault.format(size=sizes[row], item=rows[row, place[0]] if place else None)
            raise Fault(Finding("malformed", f"The batch {batch} {fault}."))

    if claim.size is not None and not short:
        require(sizes == claim.size, f"has {{size}} items, where {claim.size} are due")
    require(sizes <= claim.longest, f"has {{size}} items, where the most is {claim.longest}")
    is_item = (rows >= 0) & (rows < claim.n)
    if rows.dtype.kind == "f":
        is_item &= rows == np.floor(rows)
    require(is_item | ~present, f"has {{item}}, but the items are numbered 0 to {claim.n - 1}")
    rows = rows.astype(np.int64, copy=False)
    require(np.append(claim.inclusion > 0, True)[rows], "has item {item}, whose weight is zero")
    if claim.distinct:
        ordered = np.sort(rows, axis=1)
        repeated = (ordered[:, 1:] == ordered[:, :-1]) & present[:, 1:]
        if repeated.any():
            require(~repeated.any(axis=1), "repeats an item, where all must be distinct")
    return Batches(rows, claim.n)
