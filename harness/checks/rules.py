"""Rules that one batch is enough to break."""

import reprlib
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from batchproof.findings import Fault, Finding, Flaw
from batchproof.oracle.values import Array

from .betting import SURE
from .check import Check, Limit
from .observations import Batches


def shown(items: Array) -> str:
    """A list of items, cut short if it is long."""
    writer = reprlib.Repr()
    writer.maxlist = 12
    return writer.repr(items[:13].tolist())


@dataclass
class WellFormed(Check):
    """From `least` to `most` items, each of them possible, and no repeat unless that is claimed."""

    possible: Array
    least: int
    most: int
    distinct: bool

    kind = Flaw.MALFORMED
    is_rule = is_of_form = True

    @property
    def _name(self) -> str:
        return "The batch" if self.noun == Check.noun else f"The batch of {self.noun}s"

    def add(self, batches: Batches) -> None:
        sizes, rows = batches.sizes, batches.rows

        def broken(row: np.intp, fault: str) -> NoReturn:
            batch = shown(rows[row, : sizes[row]])
            raise Fault(
                Finding(self.kind, f"{self._name} {batch} {fault}.", place=batches.place(int(row)))
            )

        is_too_small = sizes < self.least
        if batches.is_short is not None:
            is_too_small &= ~batches.is_short
        for row in np.flatnonzero(is_too_small | (sizes > self.most))[:1]:
            limit = "" if self.least == self.most else "at most "
            broken(row, f"has {sizes[row]} items, where {limit}{self.most} are expected")
        if not self.possible.all():
            for row, place in np.argwhere(~np.append(self.possible, True)[rows])[:1]:
                broken(row, f"has {self.noun} {rows[row, place]}, whose weight is zero")
        if self.distinct:
            ordered = batches.sorted_rows
            repeated = (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] < batches.n)
            if repeated.any():
                row, place = np.argwhere(repeated)[0]
                broken(
                    row, f"repeats {self.noun} {ordered[row, place]}, where all must be distinct"
                )


class Rule(Limit):
    """A rule that the claim states. A pass bounds the rate at which it is broken.

    Saved draws are all checked, and a pass then speaks of those alone.
    """

    is_rule = True

    def __init__(self, is_saved: bool) -> None:
        self.is_saved, self.draws = is_saved, 0

    @abstractmethod
    def check(self, batches: Batches) -> None:
        """Raise a Fault at the first break."""

    def add(self, batches: Batches) -> None:
        self.check(batches)
        self.draws += batches.count

    def bound(self, tolerance: float) -> float:
        return 0.0 if self.is_saved else float(-np.expm1(-SURE / self.draws))

    def is_within(self, tolerance: float) -> bool:
        return self.bound(tolerance) <= tolerance

    def draws_needed(self, tolerance: float) -> int:
        return int(SURE / -np.log1p(-tolerance)) + 1


class Required(Rule):
    """The user's own rule. `first_break(batches)` gives the row of one that breaks it, if any."""

    kind, rule = Flaw.REQUIRED, "every batch kept the required rule"

    def __init__(self, first_break: Callable[[Batches], int | None], is_saved: bool) -> None:
        super().__init__(is_saved)
        self.first_break = first_break

    def check(self, batches: Batches) -> None:
        if (row := self.first_break(batches)) is not None:
            batch = shown(batches.batch(row))
            what = f"The batch {batch} breaks the required rule."
            raise Fault(Finding(self.kind, what, place=batches.place(row)))
