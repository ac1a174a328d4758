"""The traced law of a loader's first epoch, as the checks of epochs see it."""

from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from batchproof.checks.check import Check, View
from batchproof.checks.epochs import EpochBatches
from batchproof.checks.means import Means
from batchproof.checks.observations import Batches, padded
from batchproof.checks.outcomes import WholeBatches
from batchproof.checks.views import FULL_BATCHES, PLACES
from batchproof.findings import BETWEEN_BATCHES
from batchproof.oracle.values import Floats

LAST_STEP = 100  # of an epoch that is small enough to trace


def shown(batches: Batches, view: View) -> Batches:
    return view.select(shown(batches, view.within) if view.within else batches)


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
class EpochLaw:
    """Epochs of one rank, each with a full batch, and their probabilities."""

    epochs: EpochBatches
    masses: Floats

    def through(self, view: View) -> Batches:
        """What the view shows, as one observation."""
        part = shown(self.epochs, view)
        masses = self.masses
        if part.units is not None and part.masses is not None:
            masses = part.masses * masses[part.units]
        return replace(part, units=np.zeros(len(part), dtype=np.int64), masses=masses)

    def serves(self, check: Check) -> bool:
        """Whether it tests a mean over epochs that the claim fixes, and does not merely bound."""
        return check.view in (FULL_BATCHES, *PLACES) and check.kind not in BETWEEN_BATCHES

    def orders(self, ordered: bool) -> list[Means]:
        """The whole law of a shuffle, if its epochs have one form and repeat no item."""
        epochs = self.epochs
        if np.ptp(epochs.lengths) or epochs.copies.max() > 1:
            return []
        sizes = epochs.sizes.reshape(epochs.count, -1)
        if np.ptp(sizes, axis=0).any():
            return []
        return [Orders(epochs.n, sizes[0].tolist(), ordered)]
