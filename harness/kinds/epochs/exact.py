"""The traced law of a loader's first epoch, as the checks of epochs see it."""

from dataclasses import dataclass, replace
from itertools import permutations
from typing import Self

import numpy as np

from batchproof.checks.check import Check, View
from batchproof.checks.means import Means
from batchproof.checks.observations import Batches, padded
from batchproof.checks.outcomes import WholeBatches
from batchproof.exact.law import ExactLaw
from batchproof.findings import BETWEEN_BATCHES
from batchproof.kinds.epochs.checks.epochs import EpochBatches
from batchproof.kinds.epochs.checks.views import FULL_BATCHES, PLACES
from batchproof.oracle.values import Floats
from batchproof.tracing import Trace

LAST_STEP = 100  # of an epoch that is small enough to trace


def _stamped(epochs: Batches) -> Batches:
    """Each epoch as one row, with n·step added to each item, so that it keeps its batch."""
    assert isinstance(epochs, EpochBatches)
    n = epochs.n
    stamps = epochs.rows + n * np.minimum(epochs.steps, LAST_STEP)[:, None]
    sizes = np.bincount(epochs.units, epochs.sizes, epochs.count).astype(np.int64)
    return Batches(padded(stamps[epochs.rows < n], sizes, n * (LAST_STEP + 1)), n * (LAST_STEP + 1))


WHOLE_EPOCHS = View("", _stamped, unit="epochs")


class Orders(WholeBatches):
    """Whether an epoch is each of the ways to fill batches of these sizes, which are all alike."""

    view = WHOLE_EPOCHS

    def __init__(self, n: int, sizes: list[int], ordered: bool) -> None:
        steps = np.arange(len(sizes)).repeat(sizes)
        rows = np.array(list(permutations(range(n), len(steps)))) + n * steps
        chances = np.full(len(rows), 1 / len(rows))
        super().__init__(Batches(rows, n * (LAST_STEP + 1)), chances, ordered, allow=0)
        self.n, self.origin = n, "the claim's definition"

    def describe(self, index: int) -> str:
        if index == len(self.keys):
            return "The rate of epochs of any other form"
        steps, items = np.divmod(self.listed.rows[self.first[index]], self.n)
        batches = [items[steps == step].tolist() for step in np.unique(steps)]
        return f"The probability of the epoch {batches}"


@dataclass(frozen=True, eq=False)
class EpochLaw(ExactLaw):
    """Epochs of one rank, each with a full batch, and their probabilities."""

    epochs: EpochBatches
    masses: Floats
    orders: Orders | None = None  # the whole law of a shuffle, which only a trace can check
    outcome = WHOLE_EPOCHS

    @classmethod
    def of(cls, outcomes: Batches, trace: Trace) -> Self:
        assert isinstance(outcomes, EpochBatches)
        masses = np.array(list(trace.masses.values()))
        law = cls(outcomes, trace.untraced, sorted(trace.relies_on), outcomes, masses)
        return replace(law, batches=law.through(FULL_BATCHES))

    def through(self, view: View) -> Batches:
        part, masses = view.of(self.epochs), self.masses
        if part.units is not None and part.masses is not None:
            masses = part.masses * masses[part.units]
        return replace(part, units=np.zeros(len(part), dtype=np.int64), masses=masses)

    def served(self, checks: list[Means]) -> list[Means]:
        """Those of a mean over epochs that the claim fixes, and does not merely bound."""
        views = FULL_BATCHES, *PLACES
        fixed = [one for one in checks if one.view in views and one.kind not in BETWEEN_BATCHES]
        return [*fixed, self.orders] if self.orders else fixed

    def lists_all(self, check: Check) -> bool:
        return check is self.orders

    def with_its_orders(self, ordered: bool) -> Self:
        """They can be listed if its epochs have one form, and repeat no item."""
        epochs = self.epochs
        if np.ptp(epochs.lengths) or epochs.repeated.any():
            return self
        sizes = epochs.sizes.reshape(epochs.count, -1)
        if np.ptp(sizes, axis=0).any():
            return self
        return replace(self, orders=Orders(epochs.n, sizes[0].tolist(), ordered))
