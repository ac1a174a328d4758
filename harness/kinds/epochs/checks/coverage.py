"""That every item comes once in an epoch, but for a remainder."""

import numpy as np

from batchproof.checks.check import Statistic
from batchproof.checks.observations import Batches
from batchproof.checks.rules import Rule, shown
from batchproof.findings import Finding, Flaw, Remark, Unsupported, counted
from batchproof.oracle.values import Floats, Indices

from .epochs import EpochBatches
from .same_order import LEAST_STEPS


class Coverage(Rule):
    kind = Flaw.COVERAGE

    def __init__(self, remainder: int | str, k: int, is_full: bool, is_saved: bool) -> None:
        super().__init__(is_saved)
        self.remainder, self.is_full = remainder, is_full
        self.has_whole = self.has_part = False  # of an epoch
        self.largest = k  # of the batches so far
        self.dropped = self.repeated = 0  # the most in any epoch
        self.spare = [0, 0]  # the most in an epoch without a restart, and in one with
        self.usual: set[int] = set()  # how many items an epoch has, if it is not interrupted

    def check(self, batches: Batches) -> None:
        assert isinstance(batches, EpochBatches)
        self.largest = max(self.largest, int(batches.sizes.max(initial=0)))
        is_whole = np.array([one.is_whole for one in batches.occasions])
        totals, repeated, dropped = batches.totals, batches.repeated, batches.dropped * is_whole
        is_too_few = batches.n < batches.lengths.shape[1] * self.largest and not totals.any()
        if self.remainder == "last-step" and is_too_few:
            raise Unsupported("there are too few items for one step")
        for epoch, counts in enumerate(zip(dropped.tolist(), repeated.tolist(), strict=True)):
            occasion = batches.occasions[epoch]
            if occasion.is_whole and not occasion.stops and not occasion.last_steps:
                self.usual.add(int(totals[epoch]))
            if not occasion.is_resized:
                self.spare[bool(occasion.stops)] = max(
                    self.spare[bool(occasion.stops)], sum(counts)
                )
            if any(counts) and (why := self._why_not(batches, epoch, *counts)) is not None:
                batches.broken(self.kind, epoch, _miscounted(batches, epoch) + why)
        self.dropped = max(self.dropped, int(dropped.max()))
        self.repeated = max(self.repeated, int(repeated.max()))
        self.has_whole |= bool(is_whole.any())
        self.has_part |= not is_whole.all()
        self.rule = self._kept()

    def _kept(self) -> str:
        spare = "those that fill the last step"
        spare = spare if self.remainder == "last-step" else f"at most {self.remainder:,}"
        but = f", but for {spare}" if self.dropped or self.repeated else ""
        if not self.has_whole:
            return f"no item came twice in an epoch{but}"
        epoch = "whole epoch" if self.has_part else "epoch"
        return f"every item came {'once' if but else 'exactly once'} in each {epoch}{but}"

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
            fills &= (is_usual and (is_even or total % step == 0)) or not occasion.is_whole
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
    surplus, sentences = epochs.surplus[epoch], []
    if len(surplus):
        rows = epochs.rows_with(epoch, surplus[0])
        times = "twice" if len(rows) == 2 else f"{len(rows):,} times"
        places = " and at ".join(map(epochs.step, rows[:3])) + ", and more" * (len(rows) > 3)
        sentences.append(f"Item {surplus[0]} came {times}, at {places}.")
        twice = surplus[np.append(True, surplus[1:] != surplus[:-1])]
        if len(twice) > 1:
            sentences.append(f"In all, {len(twice):,} items came more than once: {shown(twice)}.")
    dropped = epochs.dropped[epoch] * epochs.occasions[epoch].is_whole
    if dropped == 1:
        sentences.append(f"Item {epochs.never(epoch)[0]} never came.")
    elif dropped == epochs.n:
        sentences.append(f"The epoch is empty, so {dropped:,} items never came.")
    elif dropped:
        sentences.append(f"{dropped:,} items never came: {shown(epochs.never(epoch))}.")
    return " ".join(sentences)


class SameRemainder(Statistic):
    """Are the items that are dropped or repeated always the same?

    It bets all on that, so one epoch with other spare items ends the bet for good.
    """

    kind = Flaw.REMAINDER
    CHANCE = 0.75  # that a right loader has the last epoch's again, at most
    USUAL_ODDS = 100  # against that. A fail takes some 50 epochs, and a suspicion far fewer.

    def __init__(self) -> None:
        self.run, self.times = -1, 0.0
        self.key: int | None = None  # of the items in the run's latest epoch that had spare ones
        self.spare = np.zeros(0, np.int64)  # that have come again
        self.never: Indices | None = None  # in any whole epoch
        self.epochs = 0

    def add(self, batches: Batches) -> None:
        assert isinstance(batches, EpochBatches)
        keys = np.zeros(batches.count, np.uint64)
        np.add.at(keys, batches.units, batches.keys)
        has_spare = batches.dropped + batches.repeated > 0
        is_bet_on = has_spare & (batches.lengths.max(axis=1) >= LEAST_STEPS)
        for epoch, occasion in enumerate(batches.occasions):
            if not occasion.is_whole:
                continue
            self._note_the_dropped(batches, epoch)
            if not is_bet_on[epoch]:
                continue
            if self.key is not None and occasion.run == self.run:
                self.times += 1 if keys[epoch] == self.key else -np.inf
            if self.times > 0:
                self.spare = np.union1d(batches.never(epoch), batches.surplus[epoch])
            self.run, self.key = occasion.run, keys[epoch]

    def _note_the_dropped(self, epochs: EpochBatches, epoch: int) -> None:
        self.epochs += 1
        if not epochs.dropped[epoch]:
            self.never = np.zeros(0, np.int64)
        elif self.never is None:
            self.never = epochs.never(epoch)
        elif len(self.never):
            self.never = np.intersect1d(self.never, epochs.never(epoch))

    def evidence(self) -> Floats:
        return np.array([-np.log(self.CHANCE) * self.times])

    def suspicion(self) -> float:
        return np.log(self.USUAL_ODDS) * self.times

    def suspected(self) -> str:
        return self.finding(0).text

    def finding(self, index: int) -> Finding:
        what = f"The same items are always dropped or repeated: {shown(self.spare)}."
        return Finding(self.kind, what)

    def remarks(self) -> list[Remark]:
        if self.never is None or not len(self.never) or self.epochs < LEAST_STEPS:
            return []
        items = counted(len(self.never), "item")
        text = f"{items} came in none of {self.epochs} epochs: {shown(self.never)}."
        return [Remark("Never came", text, self.epochs, is_caveat=True)]
