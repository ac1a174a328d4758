"""Finding the items under evenly spaced points of a line."""

from batchproof.oracle.jit import kernel
from batchproof.oracle.values import Indices

from .bits import Stream, uniform


@kernel
def draw(
    ends: Indices, unit: int, guide: Indices, shift: int, fresh: bool, stream: Stream, out: Indices
) -> None:
    """Point j is j·unit plus an offset: `fresh` for each point, or one for the whole batch.

    guide[g] is the item under the point g << shift, from which a short scan finds the right one.
    """
    for row in out:
        offset = 0
        for place in range(len(row)):
            if fresh or place == 0:
                offset = int(uniform(stream) * unit)
            point = place * unit + offset
            item = guide[point >> shift]
            item += ends[item] <= point  # usually the only step, and it needs no branch
            while ends[item] <= point:
                item += 1
            row[place] = item
