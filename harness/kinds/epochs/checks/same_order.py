"""A test that no epoch has the order of an earlier one."""

import numpy as np

from batchproof.checks.check import SEEDS, Statistic
from batchproof.checks.observations import Batches, scrambled
from batchproof.findings import Finding, Flaw, Remark
from batchproof.oracle.values import Floats

from .rules import EpochBatches, Occasion, seats


class SameOrder(Statistic):
    """Does an epoch have the very batches of an earlier one?"""

    kind, share = Flaw.SAME_ORDER, 2
    STAKES = np.array([0.5, 0.02])

    def __init__(self, n: int, allow: float) -> None:
        self.allow, self.draws, self.wealth = allow, 0, np.zeros(len(self.STAKES))
        self.of_items = scrambled(np.arange(n))
        self.known: dict[int, Occasion] = {}
        self.is_odd = False  # whether an epoch has come again that hardly could by chance
        self.repeats: list[tuple[Occasion, Occasion]] = []

    def add(self, batches: Batches) -> None:
        from scipy.special import gammaln

        assert isinstance(batches, EpochBatches)
        of_items = seats(batches).batch
        keys = of_items.astype(np.uint64) @ self.of_items
        for key, batch, occasion in zip(keys.tolist(), of_items, batches.occasions, strict=True):
            log_chance = gammaln(np.bincount(batch) + 1).sum() - gammaln(len(batch) + 1)
            chance = len(self.known) * max(np.exp(log_chance), SEEDS / 8) + self.allow
            if is_repeat := key in self.known:
                self.repeats.append((self.known[key], occasion))
                self.is_odd |= chance < 1e-3
            self.known[key] = occasion
            if chance < 0.5 and self.draws:
                self.wealth += np.log1p(self.STAKES * (is_repeat / chance - 1))
            self.draws += 1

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
        if not within:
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
