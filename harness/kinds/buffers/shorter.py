"""Simpler histories, for shrinking one that fails."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from batchproof.kinds.batches.search.literals import MAX_WRITTEN
from batchproof.oracle.values import Array, Floats

from .history import History, Operation

FEW = 12  # things, among which each is left out in turn


def shorter(history: History) -> Iterator[History]:
    """Each has plainer numbers, or fewer things. The largest cuts come first."""
    for candidate in _candidates(history):
        if tidied := candidate.tidied():
            yield tidied


def _candidates(history: History) -> Iterator[History]:
    if history.loop:
        yield replace(history, operations=history.everything, loop=())
        yield replace(history, loop=())
    operations, held = history.everything, min(history.added, history.capacity)
    yield replace(history, capacity=min(held + 1, history.capacity))
    yield from _plainer(history)  # which often makes the error larger, and so quicker to see
    for kind in "update", "draw":
        yield _with_operations(history, np.array([one.kind != kind for one in operations]))
    if history.entering != "built":
        yield from (replace(history, capacity=size) for size in _capacities(held, history.capacity))
        laps = np.arange(history.added) // history.capacity
        yield from (_with_writes(history, "add", laps >= lap) for lap in _halvings(laps[-1]))
    yield from (_with_operations(history, kept) for kept in _cuts(len(operations)))
    yield from (_with_slots(history, kept) for kept in _cuts(held))
    if history.entering != "built":
        yield from (_with_writes(history, "add", kept) for kept in _cuts(history.added))
    updated = sum(len(one.slots) for one in history.updates)
    yield from (_with_writes(history, "update", kept) for kept in _cuts(updated))
    yield from (_levelled(history, one) for one in operations[:FEW] if len(set(one.values)) > 1)


def _halvings(count: int) -> list[int]:
    return [count >> shift for shift in range(int(count).bit_length())]


def _capacities(held: int, capacity: int) -> list[int]:
    return [capacity - spare for spare in _halvings(capacity - held)]


def _cuts(count: int) -> Iterator[Array]:
    """Masks that leave out ever shorter stretches. Among many, only the outer ones are tried."""
    places = np.arange(count)
    for length in _halvings(count // 2):
        starts = range(0, count, length)
        if count > FEW and len(starts) > 4:
            starts = range(0, count - length + 1, count - length)
        for start in starts:
            yield (places < start) | (places >= start + length)


def _changed(history: History, change: Callable[[Operation], Operation]) -> History:
    operations = tuple(map(change, history.operations))
    return replace(history, operations=operations, loop=tuple(map(change, history.loop)))


def _with_operations(history: History, kept: Array) -> History:
    chosen = [one for one, is_kept in zip(history.everything, kept, strict=True) if is_kept]
    before = np.count_nonzero(kept[: len(history.operations)])
    return replace(history, operations=tuple(chosen[:before]), loop=tuple(chosen[before:]))


def _with_slots(history: History, kept: Array) -> History:
    """The other slots go with all that was written to them, so the buffer wraps as it did."""
    renumbered = kept.cumsum() - 1

    def change(one: Operation) -> Operation:
        one = one.only(kept[one.slots])
        return replace(one, slots=renumbered[one.slots])

    capacity = history.capacity - np.count_nonzero(~kept)
    return replace(_changed(history, change), capacity=int(capacity))


def _with_writes(history: History, kind: str, kept: Array) -> History:
    """`kept` runs over the writes of all the operations of this kind."""
    sizes = [len(one.slots) for one in history.everything if one.kind == kind]
    parts = iter(np.split(kept, np.cumsum(sizes)))
    return _changed(history, lambda one: one.only(next(parts)) if one.kind == kind else one)


def _plainer(history: History) -> Iterator[History]:
    """With the same change to every weight."""
    values = np.concatenate([one.values for one in history.everything])
    distinct, middle = np.unique(np.append(values, 0)), np.median(values)
    changes: list[Callable[[Floats], Floats]] = [
        np.sign,
        lambda weights: np.sign(weights) * np.where(weights > middle, 8, 1),
        lambda weights: np.sign(weights) * np.where(weights >= middle, 8, 1),
        lambda weights: np.searchsorted(distinct, weights).astype(float),
        lambda weights: np.array([float(f"{weight:.0e}") for weight in weights]),
    ]
    for change in changes:
        if _intricacy(change(distinct)) < _intricacy(distinct):
            yield _revalued(history, change)


def _revalued(history: History, change: Callable[[Floats], Floats]) -> History:
    return _changed(history, lambda one: replace(one, values=change(one.values)))


def _levelled(history: History, chosen: Operation) -> History:
    level = replace(chosen, values=np.full_like(chosen.values, f"{chosen.values.mean():.0e}"))
    return _changed(history, lambda one: level if one is chosen else one)


def _intricacy(values: Floats) -> int:
    return sum(len(f"{value:g}") for value in np.unique(values)[:MAX_WRITTEN])
