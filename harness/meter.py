"""Counting the calls of a sampler, and refusing any beyond the run's `calls`.

A call is one batch that is asked for or, of a loader, one pass on one rank.
"""

import sys
from dataclasses import dataclass

from batchproof.clock import OutOfTime

UNLIMITED = sys.maxsize


class OutOfCalls(OutOfTime):
    """The run's `calls` are spent. It ends as it does at its deadline, with what it has found."""


@dataclass
class Meter:
    """Like the clock, it decides when to stop, and never what to draw."""

    limit: int = UNLIMITED
    spent: int = 0
    has_run_out: bool = False  # whether a call has been refused

    def take(self, count: int) -> int:
        """Ask before making so many calls. Gives how many may be made, or raises if none may."""
        self.check()
        granted = min(count, self.limit - self.spent)
        self.spent += granted
        self.has_run_out = granted < count
        if not granted:
            self.check()
        return granted

    def take_all(self, count: int) -> None:
        """Ask before making so many calls, which are of no use unless all are made."""
        self.has_run_out |= count > self.limit - self.spent
        self.check()
        self.spent += count

    def check(self) -> None:
        if self.has_run_out:
            raise OutOfCalls

    def divided(self, counts: list[int]) -> list[Meter]:
        """A meter for each worker, which is to draw so many. Together they hold what is left."""
        left = self.limit - self.spent
        spare = max(left - sum(counts), 0) // len(counts)  # for probes, histories and ranks
        meters = []
        for count in counts:
            meters.append(Meter(min(count + spare, left)))
            left -= meters[-1].limit
        return meters

    def add(self, part: Meter) -> None:
        self.spent += part.spent
        self.has_run_out |= part.has_run_out
