"""Draws that were made earlier: batches, epochs, or a log for each rank."""

from dataclasses import dataclass
from typing import Any

from batchproof.checks.epochs import Occasion
from batchproof.checks.observations import Batches
from batchproof.claims.claim import Claim
from batchproof.clock import Clock
from batchproof.findings import Remark, counted
from batchproof.search.scenario import Scenario

from .epochs import read_epochs
from .launches import Epoch
from .randomness import Stream
from .reading import Reader, Results, snapshots
from .subject import Source, Subject


@dataclass
class Saved(Subject):
    """For each rank, its batches in the order drawn, and the places at which its epochs end."""

    logs: list[Any]
    ends: list[list[int]] | None
    of_epochs: bool = False
    k: int | None = None

    def __post_init__(self) -> None:
        self.in_epochs = self.ends is not None

    def source(self, scenario: Scenario, stream: Stream) -> Source:
        return Log(self, scenario, stream)

    def read(self, results: Results, reader: Reader, claim: Claim) -> Batches:
        if self.in_epochs:
            return read_epochs(results, reader, claim, self.of_epochs)
        return super().read(results, reader, claim)


class Log(Source):
    def __init__(self, saved: Saved, scenario: Scenario, stream: Stream) -> None:
        super().__init__(scenario, stream)
        self.logs, self.ends, self.place = saved.logs, saved.ends, 0
        self.supply = min(map(len, self.ends)) if self.ends else len(self.logs[0])

    def draw(self, count: int, clock: Clock) -> Results:
        start, self.place = self.place, self.place + count
        if not self.ends:
            return snapshots(self.logs[0][start : self.place])
        return [Epoch(self._epoch(number), Occasion(number)) for number in range(start, self.place)]

    def _epoch(self, number: int) -> list[list[Any]]:
        assert self.ends
        return [
            list(snapshots(log[ends[number - 1] if number else 0 : ends[number]]))
            for log, ends in zip(self.logs, self.ends, strict=True)
        ]

    def remarks(self) -> list[Remark]:
        if not self.ends or not self.supply:
            return []
        text = f"epochs of {counted(self.ends[0][0], 'batch', 'batches')}"
        text += f" on each of {len(self.logs)} ranks" if len(self.logs) > 1 else ""
        if left := sum(
            len(log) - ends[self.supply - 1] for log, ends in zip(self.logs, self.ends, strict=True)
        ):
            text += f", and {left:,} more from an unfinished one, not checked"
        return [Remark("Read as", text)]
