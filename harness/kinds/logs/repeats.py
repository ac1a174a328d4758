"""Where a log's items come again, which is what tells its epochs apart."""

from functools import cached_property

import numpy as np

from batchproof.oracle.values import Indices

from .log import Log, kept_by_thinning

SAMPLED, SAMPLED_OF_A_STEP = 1 << 20, 16  # drawn items, or so many for each step if that is more


class Repeats:
    """Of a sample of the items, so that a long log costs no more than a short one."""

    def __init__(self, log: Log, n: int) -> None:
        self.log = log
        self.stride = max(len(log.items) // max(SAMPLED, SAMPLED_OF_A_STEP * log.length), 1)
        self.share = kept_by_thinning(n, self.stride) / n  # of the items, that is sampled

    @cached_property
    def rows(self) -> tuple[Indices, Indices]:
        """Each batch that has an item, and the next that has it too."""
        items, rows = self.log.thinned(self.stride).by_item()
        (again,) = np.nonzero(items[1:] == items[:-1])
        return rows[again], rows[again + 1]

    @cached_property
    def times(self) -> tuple[Indices, Indices]:
        """Of those, in order of the second."""
        earlier, later = (self.log.times[rows] for rows in self.rows)
        order = np.argsort(later)
        return earlier[order], later[order]

    def within(self, epochs: Indices) -> Indices:
        """The epoch of each repeat that lies within one. `epochs` has that of each batch."""
        earlier, later = (epochs[rows] for rows in self.rows)
        return earlier[earlier == later]

    def between(self, start: int, end: int) -> Indices:
        """The time of each repeat that lies between these."""
        earlier, later = self.times
        some = slice(*np.searchsorted(later, [start, end]))
        return later[some][earlier[some] >= start]

    def first_since(self) -> Indices:
        """For each time, the first at which an item comes that has come since."""
        firsts = np.full(self.log.length, self.log.length)
        np.minimum.at(firsts, *self.times)
        return np.minimum.accumulate(firsts[::-1])[::-1]
