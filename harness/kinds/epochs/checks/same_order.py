"""Tests that no epoch has the order of an earlier one."""

import numpy as np

from batchproof.checks.check import SEEDS, Statistic
from batchproof.checks.observations import Batches, scrambled
from batchproof.findings import Finding, Flaw, Remark
from batchproof.oracle.values import Floats, Indices

from .epochs import EpochBatches, Occasion, seats

LEAST_STEPS = 20  # below which whole batches may have too few orders for each epoch to be new
FEWEST_ORDERS = 40_320  # that a changing order is drawn from: those of eight shards


class SameOrder(Statistic):
    """Does an epoch have the very batches of an earlier one, more often than a random one would?"""

    kind, share = Flaw.SAME_ORDER, 2
    STAKES = np.array([0.5, 0.02])

    def __init__(self, n: int, allow: float) -> None:
        self.allow, self.draws, self.wealth = allow, 0, np.zeros(len(self.STAKES))
        self.of_items = scrambled(np.arange(n))
        self.known: dict[int, Occasion] = {}
        self.is_odd = False  # whether an epoch has come again that hardly could by chance
        self.repeats: list[tuple[Occasion, Occasion]] = []

    def add(self, batches: Batches) -> None:
        assert isinstance(batches, EpochBatches)
        of_items = seats(batches).batch
        keys = (of_items.astype(np.uint64) @ self.of_items).tolist()
        for epoch, (key, occasion) in enumerate(zip(keys, batches.occasions, strict=True)):
            of_one = self._chance(occasion, of_items[epoch], batches.lengths[epoch].max())
            chance = len(self.known) * max(of_one, SEEDS / 8) + self.allow
            if is_repeat := key in self.known:
                self.repeats.append((self.known[key], occasion))
                self.is_odd |= chance < 1e-3
            if chance < 0.5 and self.known:
                self.wealth += np.log1p(self.STAKES * (is_repeat / chance - 1))
            self.known[key] = occasion
            self.draws += 1

    def _chance(self, occasion: Occasion, batch_of_items: Indices, steps: int) -> float:
        """Of this epoch, from a right loader."""
        from scipy.special import gammaln

        within = gammaln(np.bincount(batch_of_items) + 1).sum()
        return np.exp(within - gammaln(len(batch_of_items) + 1))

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

    run = 0
    has_enough_steps = False

    def _chance(self, occasion: Occasion, batch_of_items: Indices, steps: int) -> float:
        if occasion.run != self.run:
            self.run, self.known = occasion.run, {}
        self.has_enough_steps |= bool(steps >= LEAST_STEPS)
        return 1 / FEWEST_ORDERS if steps >= LEAST_STEPS else 1

    def remarks(self) -> list[Remark]:
        if self.has_enough_steps:
            return [Remark("Order", "it changes, but need not be random", -1), *super().remarks()]
        text = f"The order was not checked, since an epoch has fewer than {LEAST_STEPS} steps."
        return [Remark("Order", text, -2, is_caveat=True)]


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
        keys = np.zeros(batches.lengths.shape, np.uint64)
        np.add.at(keys, (batches.units, batches.ranks), batches.keys * scrambled(batches.steps))
        for own, steps, occasion in zip(keys, batches.lengths, batches.occasions, strict=True):
            if self.last is not None and occasion.run == self.run and ranks > 1:
                gains = np.where(own == self.last, 1, -np.inf)
                self.times = self.times + np.where(steps >= LEAST_STEPS, gains, 0)
            self.run, self.last = occasion.run, own

    def evidence(self) -> Floats:
        return -np.log(self.CHANCE) * self.times

    def finding(self, index: int) -> Finding:
        return Finding(self.kind, f"The order on {self.names[index]} is the same in every epoch.")
