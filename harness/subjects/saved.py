"""Draws that were made earlier."""

from collections.abc import Iterable
from typing import Any

from batchproof.checks.observations import Batches
from batchproof.claims.claim import Claim
from batchproof.clock import Clock
from batchproof.oracle import InputError
from batchproof.search.scenario import Scenario

from .epochs import read_epochs
from .randomness import Stream
from .reading import Reader, Results, snapshots
from .subject import Source, Subject


class Saved(Subject):
    """Batches in the order drawn, of which each `epoch` in a row make up one epoch."""

    def __init__(self, draws: Any, epoch: int = 1) -> None:
        if not isinstance(draws, Iterable) or isinstance(draws, str):
            raise InputError(f"draws must be a list of batches, not {type(draws).__name__}.")
        self.draws: Any = draws if getattr(draws, "ndim", 0) == 2 else list(draws)
        self.epoch, self.in_epochs = epoch, epoch > 1
        if len(self.draws) < epoch:
            raise InputError("draws is empty. Give one batch of item indices for each draw.")

    def source(self, scenario: Scenario, stream: Stream) -> Source:
        return Log(self, scenario, stream)

    def read(self, results: Results, reader: Reader, claim: Claim) -> Batches:
        if not self.in_epochs:
            return super().read(results, reader, claim)
        starts = range(0, len(results), self.epoch)
        return read_epochs([results[start : start + self.epoch] for start in starts], reader, claim)


class Log(Source):
    def __init__(self, saved: Saved, scenario: Scenario, stream: Stream) -> None:
        super().__init__(scenario, stream)
        self.saved, self.place = saved, 0
        self.supply = len(saved.draws) // saved.epoch

    def draw(self, count: int, clock: Clock) -> Results:
        start, self.place = self.place, self.place + count * self.saved.epoch
        return snapshots(self.saved.draws[start : self.place])
