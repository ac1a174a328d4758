"""That every item comes once in an epoch, but for a remainder."""

import numpy as np

from batchproof.checks.check import Statistic
from batchproof.checks.observations import Batches
from batchproof.checks.rules import Rule, shown
from batchproof.findings import Finding, Flaw, Remark, Unsupported, counted
from batchproof.oracle.values import Array, Floats, Indices

from .epochs import EpochBatches
from .same_order import LEAST_STEPS


class Coverage(Rule):
    kind = Flaw.COVERAGE

    def __init__(self, remainder: int | str, k: int, is_full: bool, is_saved: bool) -> None:
        super().__init__(is_saved)
        self.remainder, self.is_full = remainder, is_full
        self.rule = "every item came exactly once in each epoch"
        self.largest = k  # of the batches so far
        self.dropped = self.repeated = 0  # the most in any epoch
        self.spare = [0, 0]  # the most in an epoch without a restart, and in one with
        self.usual: set[int] = set()  # how many items an epoch has, if it is not interrupted

    def check(self, batches: Batches) -> None:
        assert isinstance(batches, EpochBatches)
        self.largest = max(self.largest, int(batches.sizes.max(initial=0)))
        totals, dropped = batches.copies.sum(axis=1), (batches.copies == 0).sum(axis=1)
        repeated = totals - batches.n + dropped
        is_too_few = batches.n < batches.lengths.shape[1] * self.largest and not totals.any()
        if self.remainder == "last-step" and is_too_few:
            raise Unsupported("there are too few items for one step")
        for epoch, counts in enumerate(zip(dropped.tolist(), repeated.tolist(), strict=True)):
            occasion = batches.occasions[epoch]
            if not occasion.stops and not occasion.last_steps:
                self.usual.add(int(totals[epoch]))
            if not occasion.is_resized:
                self.spare[bool(occasion.stops)] = max(
                    self.spare[bool(occasion.stops)], sum(counts)
                )
            if any(counts) and (why := self._why_not(batches, epoch, *counts)) is not None:
                batches.broken(self.kind, epoch, _miscounted(batches, epoch) + why)
        self.dropped = max(self.dropped, int(dropped.max()))
        self.repeated = max(self.repeated, int(repeated.max()))
        if self.dropped or self.repeated:
            spare = "those that fill the last step"
            spare = spare if self.remainder == "last-step" else f"at most {self.remainder:,}"
            self.rule = f"every item came once in each epoch, but for {spare}"

    def _why_not(self, epochs: EpochBatches, epoch: int, dropped: int, repeated: int) -> str | None:
        """None if so many may be spare. Otherwise, any sentence that the finding needs."""
        if not isinstance(self.remainder, str):
            if dropped + repeated <= self.remainder:
                return None
            return f" The claim allows {self.remainder:,}." if self.remainder else ""
        n, occasion = epochs.n, epochs.occasions[epoch]
        ranks = epochs.lengths.shape[1] if occasion.is_resized else len(epochs.last_steps(epoch))
        step, total = ranks * self.largest, n - dropped + repeated
        # Shards may be padded to one length, and then lose a short batch. Nothing else does both.
        padding = ranks - 1 if occasion.is_resized else -n % ranks
        fills = dropped + repeated < step and (not dropped or repeated <= padding)
        if self.is_full and not occasion.is_resized:
            if n % step == 0:
                return ""
            is_even = ranks > 1 and dropped < ranks  # shards of one length, or batches for each
            has_its_size = not occasion.last_steps  # which a world of another size has
            is_usual = len(self.usual) != 1 or total in self.usual or not has_its_size
            fills = fills and (is_even or total % step == 0) and is_usual
        return None if fills else " Filling the last step does not explain that."

    def remarks(self) -> list[Remark]:
        counts = {"dropped": self.dropped, "repeated": self.repeated}
        text = " and ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        label = "To fill the last step" if self.remainder == "last-step" else "Remainder"
        weight = self.dropped + self.repeated
        if self.spare[1] and not self.spare[0]:
            text = (
                f"Only restarts lose or repeat items, within the claim: up to {text} in an epoch."
            )
            return [Remark(label, text, weight, is_caveat=True)]
        return [Remark(label, f"up to {text} in an epoch", weight)] if text else []


def _miscounted(epochs: EpochBatches, epoch: int) -> str:
    """Which items came twice, and which never."""
    copies, sentences = epochs.copies[epoch], []
    (twice,), (never,) = np.nonzero(copies > 1), np.nonzero(copies == 0)
    if len(twice):
        first = int(twice[0])
        times = "twice" if copies[first] == 2 else f"{copies[first]} times"
        sentences.append(f"Item {first} came {times}, {epochs.places(epoch, first)}.")
    if len(twice) > 1:
        sentences.append(f"In all, {len(twice):,} items came more than once: {shown(twice)}.")
    if len(never) == 1:
        sentences.append(f"Item {never[0]} never came.")
    elif len(never) == epochs.n:
        sentences.append(f"The epoch is empty, so {len(never):,} items never came.")
    elif len(never):
        sentences.append(f"{len(never):,} items never came: {shown(never)}.")
    return " ".join(sentences)


class SameRemainder(Statistic):
    """Are the items that are dropped or repeated always the same?

    It bets all on that, so one epoch with other spare items ends the bet for good.
    """

    kind = Flaw.REMAINDER
    CHANCE = 0.75  # that a right loader has the last epoch's again, at most

    def __init__(self) -> None:
        self.run, self.times = -1, 0.0
        self.spare: Indices | None = None  # in the run's latest epoch that had some
        self.has_come: Array = np.zeros(1, dtype=bool)
        self.epochs = 0

    def add(self, batches: Batches) -> None:
        assert isinstance(batches, EpochBatches)
        self.has_come = self.has_come | batches.copies.any(axis=0)
        self.epochs += batches.count
        for epoch, occasion in enumerate(batches.occasions):
            spare = np.flatnonzero(batches.copies[epoch] != 1)
            if not len(spare) or batches.lengths[epoch].max() < LEAST_STEPS:
                continue
            if self.spare is not None and occasion.run == self.run:
                self.times += 1 if np.array_equal(spare, self.spare) else -np.inf
            self.run, self.spare = occasion.run, spare

    def evidence(self) -> Floats:
        return np.array([-np.log(self.CHANCE) * self.times])

    def finding(self, index: int) -> Finding:
        assert self.spare is not None
        what = f"The same items are always dropped or repeated: {shown(self.spare)}."
        return Finding(self.kind, what)

    def remarks(self) -> list[Remark]:
        (never,) = np.nonzero(~self.has_come)
        text = (
            f"{counted(len(never), 'item')} came in none of {self.epochs} epochs: {shown(never)}."
        )
        is_odd = len(never) and self.epochs >= LEAST_STEPS
        return [Remark("Never came", text, self.epochs, is_caveat=True)] if is_odd else []
