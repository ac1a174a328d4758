"""Tests that no epoch has the order of an earlier one."""

import math

import numpy as np

from batchproof.checks.check import SEEDS, Statistic
from batchproof.checks.observations import Batches, scrambled
from batchproof.findings import Finding, Flaw, Remark
from batchproof.oracle.values import Floats, Indices

from .epochs import EpochBatches, Occasion

LEAST_STEPS = 20  # below which whole batches may have too few orders for each epoch to be new
FEWEST_ORDERS = 40_320  # that a changing order is drawn from: those of eight shards
ODD = math.log(1000)  # the log odds against the same few steps coming in one order by chance


class SameOrder(Statistic):
    """Does an epoch have the very batches of an earlier one, more often than a random one would?

    A part of an epoch is compared by its first steps, and by its last.
    """

    kind, share = Flaw.SAME_ORDER, 2
    STAKES = np.array([0.5, 0.02])

    def __init__(self, allow: float) -> None:
        self.allow, self.draws, self.wealth = allow, 0, np.zeros(len(self.STAKES))
        self.run = self.compared = 0
        self.orders: dict[int, Occasion] = {}
        self.openings: dict[int, Occasion] = {}
        self.closings: dict[int, Occasion] = {}  # of a part, until a whole epoch is compared
        self.is_odd = False  # whether an epoch has come again that hardly could by chance
        self.repeats: list[tuple[Occasion, Occasion]] = []

    def add(self, batches: Batches) -> None:
        assert isinstance(batches, EpochBatches)
        of_ranks = scrambled(np.arange(batches.lengths.shape[1]))
        orders = (batches.order_keys() @ of_ranks).tolist()
        openings = (batches.order_keys(first=LEAST_STEPS) @ of_ranks).tolist()
        closings = (batches.order_keys(last=LEAST_STEPS) @ of_ranks).tolist()
        is_long = batches.lengths.max(axis=1) >= LEAST_STEPS
        changing = np.where(is_long, 1 / FEWEST_ORDERS, 1.0)
        chances = self._chances(batches, changing)
        for epoch, occasion in enumerate(batches.occasions):
            self._note_its_run(occasion)
            if occasion.is_whole and self.closings and not self.orders:
                self._bet(self.closings, closings[epoch], changing[epoch], occasion)
            if occasion.is_whole:
                self._bet(self.orders, orders[epoch], chances[epoch], occasion)
                self.orders[orders[epoch]] = occasion
            else:
                self._bet(self.openings, openings[epoch], changing[epoch], occasion)
                self.closings[closings[epoch]] = occasion
            self.openings[openings[epoch]] = occasion
            self.draws += 1

    def _bet(self, known: dict[int, Occasion], key: int, of_one: float, now: Occasion) -> None:
        chance = len(known) * max(of_one, SEEDS / 8) + self.allow
        if is_repeat := key in known:
            self.repeats.append((known[key], now))
            self.is_odd |= chance < 1e-3
        if chance < 0.5 and known:
            self.wealth += np.log1p(self.STAKES * (is_repeat / chance - 1))
            self.compared += 1

    def _chances(self, epochs: EpochBatches, changing: Floats) -> Floats:
        """Of each epoch, from a right loader. `changing` is that where the order only changes."""
        log_factorials = np.log(np.arange(epochs.width + 1).clip(min=1)).cumsum()
        within = np.bincount(epochs.units, log_factorials[epochs.sizes], epochs.count)
        dropped = [math.lgamma(count + 1) for count in epochs.dropped.tolist()]
        return np.exp(np.minimum(within + dropped - math.lgamma(epochs.n + 1), 0))

    def _note_its_run(self, occasion: Occasion) -> None:
        """A random order differs from those of other runs too."""

    def evidence(self) -> Floats:
        return self.wealth

    def remarks(self) -> list[Remark]:
        if not self.is_odd or len(self.repeats) > 2:
            return []
        earlier, later = self.repeats[-1]
        return [
            Remark(
                "Came again", f"epoch {later.number} has the order of epoch {earlier.number}", -1
            )
        ]

    def finding(self, index: int) -> Finding:
        within = [(one, other) for one, other in self.repeats if one.launch == other.launch]
        earlier, later = (within or self.repeats)[-1]
        if not within and earlier.run == later.run:
            what = "An epoch has the same order as an earlier one, though it was built anew."
        elif not within:
            what = (
                f"Loaders built with different randomness have the same epoch {later.number}, "
                "whose order should depend on the seed."
            )
        elif all(other.was_resumed for _, other in within):
            what = f"After resuming, epoch {later.number} has the order of epoch {earlier.number}."
        elif 2 * len(within) >= self.draws and later.number == earlier.number + 1:
            what = f"Every epoch has the same order{f': {later.advice}' if later.advice else '.'}"
        else:
            what = f"Epoch {later.number} has the order of epoch {earlier.number}."
        return Finding(self.kind, what)


class NewOrder(SameOrder):
    """The order need not be random, nor depend on the seed. It must only change within a run."""

    most_steps = 0  # of a rank in an epoch
    times_the_same, has_changed = 0, False  # of whole epochs, beside earlier ones

    def _chances(self, epochs: EpochBatches, changing: Floats) -> Floats:
        self.most_steps = max(self.most_steps, int(epochs.lengths.max()))
        return changing

    def _bet(self, known: dict[int, Occasion], key: int, of_one: float, now: Occasion) -> None:
        super()._bet(known, key, of_one, now)
        if known and known is self.orders:
            self.times_the_same += key in known
            self.has_changed |= key not in known

    def _note_its_run(self, occasion: Occasion) -> None:
        if occasion.run != self.run:
            self.run, self.orders, self.openings = occasion.run, {}, {}

    def remarks(self) -> list[Remark]:
        if self.compared:
            return [Remark("Order", "it changes, but need not be random", -1), *super().remarks()]
        if self.most_steps >= LEAST_STEPS:
            why = f"no two epochs have the same {LEAST_STEPS} steps in the log"
        else:
            why = f"no rank has {LEAST_STEPS} steps of an epoch"
        if self.has_changed:
            text = f"The order changed, but how often was not checked, since {why}."
            return [Remark("Order", text, -2, is_caveat=True)]
        if self.times_the_same * math.lgamma(self.most_steps + 1) > ODD:
            text = (
                f"Every epoch has the same order, where it should change. That is no fail, since "
                f"{why}, and a right loader may have few orders of so few. Give more items, or a "
                "smaller k. If it need not change, claim each-once, or Passes(order='any')."
            )
            return [Remark("Order", text, -3, withholds=True)]
        return [Remark("Order", f"The order was not checked, since {why}.", -4, is_caveat=True)]


class FrozenRank(Statistic):
    """Does one rank always have the batches of its last epoch, while others change?"""

    kind, share = Flaw.SAME_ORDER, 0.5
    CHANCE = 0.5  # that a right rank has them again, at most. It bets all on that.

    def __init__(self) -> None:
        self.run, self.times = -1, np.zeros(1)
        self.last: Indices | None = None
        self.names: list[str] = []

    def add(self, batches: Batches) -> None:
        assert isinstance(batches, EpochBatches)
        ranks = batches.lengths.shape[1]
        self.names = [batches.rank(rank) for rank in range(ranks)]
        keys = batches.order_keys()
        for own, steps, occasion in zip(keys, batches.lengths, batches.occasions, strict=True):
            if not occasion.is_whole:
                continue
            if self.last is not None and occasion.run == self.run and ranks > 1:
                gains = np.where(own == self.last, 1, -np.inf)
                self.times = self.times + np.where(steps >= LEAST_STEPS, gains, 0)
            self.run, self.last = occasion.run, own

    def evidence(self) -> Floats:
        return -np.log(self.CHANCE) * self.times

    def suspicion(self) -> float:
        """A fail takes some 30 epochs, which a large input or a short log would not have."""
        return math.log(FEWEST_ORDERS) * self.times.max()

    def suspected(self) -> str:
        return self.finding(int(self.times.argmax())).text

    def remarks(self) -> list[Remark]:
        if self.times.max() <= 0:
            return []
        name = self.names[int(self.times.argmax())]
        return [Remark("Same order", f"Two epochs have the same order on {name}.", is_caveat=True)]

    def finding(self, index: int) -> Finding:
        return Finding(self.kind, f"The order on {self.names[index]} is the same in every epoch.")
