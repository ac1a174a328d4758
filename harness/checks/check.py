"""What the engine needs of a check."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from batchproof.findings import Bounded, Finding, Flaw, Remark
from batchproof.oracle.values import Floats

from .observations import Batches

ROUNDING = 1e-12  # what the claim's own float64 numbers may be off by
SEEDS = 2.0**-20  # the chance of a repeated seed, which does not count against a sampler


@dataclass(frozen=True)
class View:
    """The part of each observation that a check is shown, such as an epoch's first batch."""

    place: str
    select: Callable[[Batches], Batches]
    within: View | None = None  # the view that it selects from, if not from the whole
    unit: str = ""  # what one of its observations is called, if not a draw

    def of(self, batches: Batches) -> Batches:
        return self.select(self.within.of(batches) if self.within else batches)


WHOLE = View("", lambda batches: batches)


class Check(ABC):
    """A rule raises a Fault in `add`. A statistic gathers evidence there."""

    kind: Flaw
    noun = "item"  # what its findings call the things that a batch holds
    share = 0.0  # of the input's error budget, relative to the other checks. A rule needs none.
    view = WHOLE
    is_rule = False  # whether one batch can break it
    is_of_form = False  # whether that batch is then malformed, however seldom it comes
    unseen = 0  # items that are too light for the draws so far to say anything of them
    width = 0  # cells of memory that `add` takes for each batch, if that is many more than k

    @abstractmethod
    def add(self, batches: Batches) -> None:
        """Take in these observations."""

    def suspicion(self) -> float:
        """Roughly the log odds that more draws would show a fault. It decides no verdict."""
        return -np.inf

    def suspected(self) -> str:
        """What the suspicion is of, as a sentence."""
        return f"The check of the kind {self.kind.value!r} is far from what chance would give."

    def located(self, finding: Finding) -> Finding:
        view = self.view
        return replace(finding, place=view.place or finding.place, unit=view.unit or finding.unit)

    def remarks(self) -> list[Remark]:
        return []


class Statistic(Check):
    """A check that a right sampler breaks only by chance."""

    share = 1.0

    @abstractmethod
    def evidence(self) -> Floats:
        """Log e-values against the claim, one for each quantity, which share the budget evenly."""

    @abstractmethod
    def finding(self, index: int) -> Finding:
        """What is wrong with this quantity."""

    def least_likely(self) -> tuple[float, int] | None:
        """If the number of draws was fixed in advance: a p-value, and whose it is."""
        return None


def surprise(deviations: Floats, variances: Floats) -> float:
    """The log odds of the largest of so many normal deviations."""
    if not len(deviations):
        return -np.inf
    scores = np.maximum(deviations, 0) ** 2 / np.maximum(variances, 1e-300)
    return float(scores.max() / 2 - np.log(len(scores)))


class Limit(Check):
    """A check of something that a pass bounds."""

    limited: Bounded | None = None  # what that is, if it is a number
    rule = ""  # or the clause that every draw has kept
    is_needed = True  # whether a pass must meet it, at this input

    @abstractmethod
    def is_within(self, tolerance: float) -> bool:
        """Whether the draws show that the error is at most this.

        A pass needs every limit shown at once, so there is nothing to correct for their number:
        if one error is larger, its own test errs with probability 1 − confidence at most.
        """

    @abstractmethod
    def draws_needed(self, tolerance: float) -> int:
        """About how many draws of a right sampler that takes."""

    def bound(self, tolerance: float) -> float:
        """The least tolerance that the draws so far would meet, to a few percent."""
        low, high = (tolerance / 100, tolerance) if self.is_within(tolerance) else (tolerance, 1.0)
        for _ in range(6):
            middle = float(np.sqrt(low * high))
            low, high = (low, middle) if self.is_within(middle) else (middle, high)
        return high
