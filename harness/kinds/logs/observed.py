"""A log's batches as the checks of epochs take them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from batchproof.checks.observations import Batches, padded, pieces, scrambled
from batchproof.kinds.epochs.checks.epochs import EpochBatches, Occasion
from batchproof.oracle.values import Array, Indices

from .log import Log


@dataclass(frozen=True, eq=False, kw_only=True)
class PlacedBatches(Batches):
    log: Log

    def place(self, row: int) -> str:
        return self.log.place(row)


class LoggedEpochs(EpochBatches):
    """Its items stay in one flat array. Only the checks of a small n ask for padded rows."""

    log: Log

    def __init__(self, log: Log, n: int, units: Indices, occasions: list[Occasion]) -> None:
        cells = units * log.width + log.ranks
        lengths = np.bincount(cells, minlength=len(occasions) * log.width).reshape(-1, log.width)
        vars(self).update(log=log, n=n, units=units, lengths=lengths, occasions=occasions)
        vars(self).update(items=log.items, sizes=log.sizes, ranks=log.ranks)

    def with_items(self, log: Log, n: int) -> LoggedEpochs:
        return LoggedEpochs(log, n, self.units, self.occasions)

    def __len__(self) -> int:
        return len(self.log)

    @property
    def width(self) -> int:
        return int(self.sizes.max(initial=0))

    def batch(self, row: int) -> Indices:
        return self.log.batch(row)

    @cached_property
    def rows(self) -> Indices:
        return padded(self.items, self.sizes, self.n)

    @cached_property
    def is_short(self) -> Array:
        return self.is_last & (self.sizes < self.width)

    @cached_property
    def keys(self) -> Array:
        keys = np.empty(len(self), np.uint64)
        for rows, span in pieces(self.sizes):
            sums = np.append(np.uint64(0), scrambled(self.items[span]).cumsum())
            keys[rows] = np.diff(sums[np.append(0, self.log.ends[rows] - span.start)])
        return keys

    def step_number(self, row: int) -> int:
        """As the log has it, if it does."""
        timeline = self.log.timeline
        return timeline.steps[self.log.times[row]] if timeline.is_numbered else self.steps[row]
