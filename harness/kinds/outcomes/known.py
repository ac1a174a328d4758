"""Checks of outcomes whose law is known. The law's own are the first in the catalogue."""

import numpy as np

from batchproof.checks.check import Check, Limit
from batchproof.checks.misplaced import BlockProducts
from batchproof.checks.observations import Batches
from batchproof.checks.outcomes import WholeBatches
from batchproof.findings import Bounded, Fault, Finding, Flaw
from batchproof.oracle.values import Floats

from .parts import UNLISTED, Catalogue
from .values import written

Z = 3.05  # standard errors. At 99% one look would need 2.33, and a run may take twenty.
MEAN_GAP = 0.4  # times Σ √p / √draws is what chance adds to the total variation that is seen
MAX_OUTCOMES = 10_000
OFTEN, LIKELY = 10, 1 / 100  # a count that is about normal, and a chance that soon gives it


class KnownOutcomes(WholeBatches):
    """Whether the outcome is each of the law's and, last, whether it is none of them."""

    def __init__(self, catalogue: Catalogue, chances: Floats, origin: str, allow: float) -> None:
        listed = Batches(np.arange(len(chances))[:, None], UNLISTED)
        super().__init__(listed, chances, ordered=False, allow=allow)
        self.catalogue, self.origin = catalogue, origin

    def describe(self, index: int) -> str:
        if index < len(self.keys):
            return f"The probability of {written(self.catalogue.outcomes[self.first[index]])}"
        stray = None if self.stray is None else self.catalogue.outcomes[self.stray[0]]
        return f"The rate of outcomes that the law rules out, such as {written(stray)},"


class Possible(Check):
    """An outcome that the law does not have fails at once."""

    kind, is_rule, is_of_form = Flaw.OUTCOME, True, True

    def __init__(self, catalogue: Catalogue, count: int, origin: str) -> None:
        self.catalogue, self.count, self.origin, self.draws = catalogue, count, origin, 0

    def add(self, batches: Batches) -> None:
        numbers = batches.rows[:, 0]
        self.draws += len(numbers)
        if numbers.max() >= self.count:
            stray = numbers[(numbers >= self.count).argmax()]
            what = f"The probability of {written(self.catalogue.outcomes[stray])}"
            seen = float(np.count_nonzero(numbers == stray) / self.draws)
            raise Fault(Finding(self.kind, what, seen, 0, self.draws, self.origin))


def variation_bound(gaps: Floats, draws: int, sides: int) -> float:
    """From the gaps between the frequencies of `sides` samples, or of one and a law.

    The total variation is the excess on one fixed set of outcomes. The excess that is seen there is
    at most the variation that is seen, and each side has a standard error of at most ½ / √draws.
    """
    return float(min(abs(gaps).sum() / 2 + Z / 2 * np.sqrt(sides / draws), 1))


def draws_for_variation(chances: Floats, tolerance: float, sides: int) -> int:
    return int(
        sides * ((MEAN_GAP * np.sqrt(chances * (1 - chances)).sum() + Z / 2) / tolerance) ** 2
    )


class Variation(Limit):
    """Among few outcomes, each is seen often enough for the frequencies to bound the distance."""

    kind, limited = Flaw.LAW, Bounded.VARIATION

    def __init__(self, chances: Floats) -> None:
        self.chances, self.counts = np.append(chances, 0), np.zeros(len(chances) + 1)

    def add(self, batches: Batches) -> None:
        cells = np.minimum(batches.rows[:, 0], len(self.counts) - 1)
        self.counts += np.bincount(cells, minlength=len(self.counts))

    def bound(self, tolerance: float) -> float:
        draws = max(int(self.counts.sum()), 1)
        return variation_bound(self.counts / draws - self.chances, draws, sides=1)

    def is_within(self, tolerance: float) -> bool:
        return self.bound(tolerance) <= tolerance

    def draws_needed(self, tolerance: float) -> int:
        return draws_for_variation(self.chances, tolerance, sides=1)


class VariationOfLikely(Variation):
    """The total variation is at most half the root of χ², which takes fewer draws to bound.

    Where each outcome is expected often, Pearson's statistic has the noncentral χ² law.
    """

    def bound(self, tolerance: float) -> float:
        draws = int(self.counts.sum())
        due = draws * self.chances[:-1]
        if due.min() < OFTEN:
            return 1
        pearson = ((self.counts[:-1] - due) ** 2 / due).sum()
        return float(min(self._spread(pearson) / np.sqrt(draws) + self.counts[-1] / draws, 1))

    def _spread(self, pearson: float = 0) -> float:
        from scipy.special import chndtrinc, ndtr

        freedom = len(self.chances) - 2  # a statistic below this mean is luck, and earns nothing
        return float(np.sqrt(chndtrinc(max(pearson, freedom), freedom, ndtr(-Z))) / 2)

    def draws_needed(self, tolerance: float) -> int:
        return int(max((self._spread() / tolerance) ** 2, OFTEN / self.chances[:-1].min()))


class VariationOfMany(BlockProducts):
    """An outcome is a batch of one, whose misplaced share is the total variation."""

    limited = Bounded.VARIATION

    def add(self, batches: Batches) -> None:
        count = len(self.inclusion)
        super().add(Batches(np.minimum(batches.rows, count - 1), count))


def variation_limit(chances: Floats, allow: float) -> Limit | None:
    """Whichever takes fewer draws. None if the outcomes are too many for either."""
    if len(chances) > MAX_OUTCOMES:
        return None
    if len(chances) > 2 and chances.min() >= LIKELY:
        return VariationOfLikely(chances)
    if draws_for_variation(chances, 1, sides=1) <= 16 + 4 * np.sqrt(len(chances)):
        return Variation(chances)
    return VariationOfMany(np.append(chances, 0), allow)
