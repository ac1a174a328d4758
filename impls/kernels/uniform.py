"""Uniform batches by a partial Fisher–Yates shuffle."""

from batchproof.oracle.jit import inline, kernel
from batchproof.oracle.values import Indices

from .bits import Stream, uniform


@inline
def _deal(deck: Indices, dealt: int, stream: Stream) -> int:
    """The deck is never put back in order: a shuffle is uniform from any start."""
    other = dealt + int(uniform(stream) * (len(deck) - dealt))
    deck[dealt], deck[other] = deck[other], deck[dealt]
    return deck[dealt]


@kernel
def shuffled(deck: Indices, stream: Stream, out: Indices) -> None:
    for row in out:
        for place in range(len(row)):
            row[place] = _deal(deck, place, stream)


@kernel
def extend(start: int, deck: Indices, seen: Indices, stream: Stream, out: Indices) -> None:
    """Fill each row from `start` on with a uniform choice of the items that it does not have."""
    for batch in range(len(out)):
        row, filled, dealt = out[batch], start, 0
        for place in range(start):
            seen[row[place]] = batch + 1
        while filled < len(row):
            row[filled] = _deal(deck, dealt, stream)
            filled += seen[row[filled]] <= batch
            dealt += 1
