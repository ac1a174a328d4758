"""Items that have never been drawn, though they should have been by now."""

import numpy as np

from batchproof.findings import Flaw
from batchproof.oracle.values import Array, Floats

from .check import Check
from .likeness import Likeness, References
from .observations import Batches
from .rules import shown

EXPECTED = 3.0  # draws of the first or the last item, from which its absence is worth following


class Overdue(Check):
    """Keeps a run going until each is drawn. The ends come first: off-by-one errors hit them."""

    kind = Flaw.NEVER_DRAWN

    def __init__(self, inclusion: Floats, allow: float) -> None:
        (live,) = np.nonzero(inclusion > 2 * allow)
        self.inclusion, self.draws = inclusion, 0
        self.waiting = live  # the items that have not been drawn
        self.handicaps = np.full(len(inclusion), np.log(max(len(live), 1)))
        self.handicaps[np.append(live[:1], live[-1:])] = 0

    def add(self, batches: Batches) -> None:
        self.draws += batches.count
        if len(self.waiting):
            is_drawn = np.zeros(batches.n + 1, dtype=bool)
            is_drawn[batches.rows] = True
            self.waiting = self.waiting[~is_drawn[self.waiting]]

    @property
    def _lateness(self) -> Floats:
        return self.draws * self.inclusion[self.waiting] - self.handicaps[self.waiting]

    @property
    def items(self) -> Array:
        return self.waiting[self._lateness > EXPECTED]

    def suspicion(self) -> float:
        latest = self._lateness.max(initial=0)
        return float(latest) + 2 if latest > EXPECTED else -np.inf

    def suspected(self) -> str:
        return f"The {self.noun}s {shown(self.items)} should have come by now, and never have."


class Faint(Check):
    """Counts the items that were expected less than once in all the batches."""

    kind = Flaw.NEVER_DRAWN

    def __init__(self, inclusion: Floats) -> None:
        self.inclusion, self.batches = inclusion, 0

    def add(self, batches: Batches) -> None:
        self.batches += len(batches)

    @property
    def unseen(self) -> int:  # type: ignore[override]
        return int(np.count_nonzero((self.inclusion > 0) & (self.batches * self.inclusion < 1)))


class LikeOverdue(Likeness):
    """The references draw the overdue items, and the sampler does not."""

    kind = Flaw.NEVER_DRAWN

    def __init__(self, inclusion: Floats, references: References, allow: float) -> None:
        super().__init__(references, 1, allow, rarities=False)
        self.overdue = Overdue(inclusion, allow)
        self.items = self.overdue.items

    def add(self, batches: Batches) -> None:
        """The items that are overdue after these batches are bet on in the next."""
        if len(self.items):
            super().add(batches)
        self.overdue.add(batches)
        self.latest, self.items = self.items, self.overdue.items

    def measure(self, batches: Batches) -> Array:
        is_overdue = np.zeros(batches.n + 1, dtype=bool)
        is_overdue[self.items] = True
        return np.count_nonzero(is_overdue[batches.rows], axis=1)[:, None]

    def describe(self, feature: int) -> str:
        items = self.items if len(self.items) else self.latest
        if len(items) == 1:
            return f"count in a batch of {self.noun} {items[0]}, which has never been drawn,"
        return (
            f"count in a batch of {len(items):,} items that have never been drawn, {shown(items)},"
        )
