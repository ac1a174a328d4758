"""Rules on how many steps the ranks take, and how full those are."""

import numpy as np

from batchproof.checks.check import Check
from batchproof.checks.observations import Batches
from batchproof.checks.rules import Rule
from batchproof.findings import Flaw, Remark, counted

from .epochs import EpochBatches


def _first_unequal(epochs: EpochBatches) -> tuple[int, str] | None:
    for epoch in np.flatnonzero(np.ptp(epochs.lengths, axis=1)).tolist():
        if epochs.occasions[epoch].is_whole and np.ptp(steps := epochs.last_steps(epoch)):
            most, least = epochs.rank(int(steps.argmax())), epochs.rank(int(steps.argmin()))
            longest, shortest = int(steps.max()), int(steps.min())
            return epoch, (
                f"{most} takes {counted(longest, 'step')} and {least} takes {shortest}, "
                f"so at step {shortest} {most} would wait for {least} for ever"
            )
    return None


class EqualSteps(Rule):
    kind = Flaw.STEPS

    def check(self, batches: Batches) -> None:
        assert isinstance(batches, EpochBatches)
        if batches.lengths.shape[1] > 1 and any(one.is_whole for one in batches.occasions):
            self.rule = "the ranks took equal numbers of steps"
        if unequal := _first_unequal(batches):
            epoch, what = unequal
            batches.broken(self.kind, epoch, f"R{what[1:]}.")


class UnequalSteps(Check):
    """Where they are no fault, they are still worth knowing."""

    kind, what = Flaw.STEPS, ""

    def add(self, batches: Batches) -> None:
        assert isinstance(batches, EpochBatches)
        if not self.what and (unequal := _first_unequal(batches)):
            self.what = f"with {counted(batches.n, 'item')}, {unequal[1]}"

    def remarks(self) -> list[Remark]:
        text = f"The ranks take unequal numbers of steps, which would hang training: {self.what}."
        return [Remark("Steps", text, is_caveat=True)] if self.what else []


class FullBatches(Rule):
    """Only a rank's last batch may be short."""

    kind = Flaw.MALFORMED

    def __init__(self, k: int, is_saved: bool, may_straddle: bool = False) -> None:
        """If a step may straddle two epochs, the first batch may be short too."""
        super().__init__(is_saved)
        self.k, self.may_straddle = k, may_straddle

    def check(self, batches: Batches) -> None:
        assert isinstance(batches, EpochBatches)
        is_at_an_end = batches.is_last | ((batches.steps == 0) & self.may_straddle)
        sizes, least = batches.sizes, np.where(is_at_an_end, 1, self.k)
        for epoch, occasion in enumerate(batches.occasions):
            if occasion.is_resized:  # the old world may have had its last batch
                least[(batches.units == epoch) & np.isin(batches.steps + 1, occasion.stops)] = 1
        for row in np.flatnonzero((sizes > self.k) | (sizes < least))[:1]:
            what = (
                f"S{batches.step(row)[1:]} has "
                f"{counted(sizes[row], 'item')}, where {self.k} are expected. Only a rank's last "
                "batch may be short. For batches of any size, claim training."
            )
            batches.broken(self.kind, batches.units[row], what)
