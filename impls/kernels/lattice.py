"""Finding the items under evenly spaced points of a line."""

import numpy as np

from batchproof.oracle.jit import inline, kernel
from batchproof.oracle.values import Floats, Indices

from .bits import Stream, uniform


@kernel
def lay(inclusion: Floats, k: int, unit: int, ends: Indices) -> None:
    """Whole lengths that sum to exactly k units, laid end to end. `unit` is a power of two."""
    lengths, missing = ends, k * unit
    for item in range(len(lengths)):
        lengths[item] = int(np.ceil(inclusion[item] * unit))
        missing -= lengths[item]
    # The items furthest from a whole length take up what rounding left, as far as they can.
    while missing:
        best, most = 0, -1.0
        for item in range(len(lengths)):
            doubt = abs(inclusion[item] - np.rint(inclusion[item]))
            if doubt > most and _room(lengths[item], unit, missing):
                best, most = item, doubt
        room = _room(lengths[best], unit, missing)
        change = min(max(missing, -room), room) or missing
        lengths[best] += change
        missing -= change
    total = 0
    for item in range(len(lengths)):
        total += lengths[item]
        ends[item] = total


@inline
def _room(length: int, unit: int, missing: int) -> int:
    """An item may grow up to a whole length, or shrink as long as it can still be drawn."""
    return -length & (unit - 1) if missing > 0 else max(length - 1, 0)


@kernel
def place(unit: int, fresh: bool, stream: Stream, out: Indices) -> None:
    """Point j is j·unit plus an offset: `fresh` for each point, or one for the whole batch."""
    for row in out:
        offset = 0
        for index in range(len(row)):
            if fresh or index == 0:
                offset = int(uniform(stream) * unit)
            row[index] = index * unit + offset


@kernel
def find(ends: Indices, guide: Indices, shift: int, points: Indices) -> None:
    """Replace each point by the item under it.

    guide[g] is the item under the point g << shift, from which a short scan finds the right one.
    """
    for index in range(len(points)):
        point = points[index]
        item = guide[point >> shift]
        item += ends[item] <= point  # usually the only step, and it needs no branch
        while ends[item] <= point:
            item += 1
        points[index] = item
