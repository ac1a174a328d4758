"""Epochs that were drawn earlier, as a log for each rank."""

from dataclasses import dataclass, replace
from typing import Any

from batchproof.calling.randomness import Stream
from batchproof.calling.subject import Results, Source
from batchproof.clock import Clock
from batchproof.findings import Remark, counted
from batchproof.kinds.batches.reading import snapshots
from batchproof.kinds.batches.search.scenario import Scenario
from batchproof.kinds.batches.search.space import InputSpace
from batchproof.kinds.epochs.checks.epochs import Occasion

from .epoch import Epoch
from .subject import InEpochs


@dataclass
class SavedEpochs(InEpochs):
    """For each rank, its batches in the order drawn, and the places at which its epochs end."""

    logs: list[Any]
    ends: list[list[int]]

    def source(self, scenario: Scenario, stream: Stream) -> Source:
        return Log(self, scenario, stream)

    def fitted(self, scenario: Scenario, space: InputSpace) -> Scenario:
        return replace(scenario, ranks=len(self.logs))


class Log(Source):
    def __init__(self, saved: SavedEpochs, scenario: Scenario, stream: Stream) -> None:
        super().__init__(scenario, stream)
        self.logs, self.ends, self.place = saved.logs, saved.ends, 0
        self.supply = self.epochs = min(map(len, self.ends))

    def draw(self, count: int, clock: Clock) -> Results:
        start, self.place = self.place, self.place + count
        return [Epoch(self._epoch(number), Occasion(number)) for number in range(start, self.place)]

    def _epoch(self, number: int) -> list[list[Any]]:
        return [
            list(snapshots(log[ends[number - 1] if number else 0 : ends[number]]))
            for log, ends in zip(self.logs, self.ends, strict=True)
        ]

    def remarks(self) -> list[Remark]:
        text = f"epochs of {counted(self.ends[0][0], 'batch', 'batches')}"
        text += f" on each of {len(self.logs)} ranks" if len(self.logs) > 1 else ""
        if left := sum(
            len(log) - ends[self.epochs - 1] for log, ends in zip(self.logs, self.ends, strict=True)
        ):
            text += f", and {left:,} more from an unfinished one, not checked"
        return [Remark("Read as", text)]
