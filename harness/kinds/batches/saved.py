"""Batches that were drawn earlier."""

from dataclasses import dataclass
from typing import Any

from batchproof.calling.randomness import Stream
from batchproof.calling.subject import Results, Source
from batchproof.clock import Clock
from batchproof.kinds.batches.search.scenario import Scenario

from .reading import snapshots
from .subject import OfIndices


@dataclass
class SavedBatches(OfIndices):
    log: Any  # in the order drawn

    def source(self, scenario: Scenario, stream: Stream) -> Source:
        return Rereading(self.log, scenario, stream)


class Rereading(Source):
    def __init__(self, log: Any, scenario: Scenario, stream: Stream) -> None:
        super().__init__(scenario, stream)
        self.log, self.supply, self.place = log, len(log), 0

    def draw(self, count: int, clock: Clock) -> Results:
        self.place += count
        return snapshots(self.log[self.place - count : self.place])
