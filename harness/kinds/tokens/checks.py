"""Checks of each row's token. A draw is one call, with a column for each of its rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from batchproof.checks.check import Check, Limit, View
from batchproof.checks.means import Means
from batchproof.checks.observations import Batches
from batchproof.findings import Bounded, Fault, Finding, Flaw
from batchproof.impls.tokens import Filtered
from batchproof.kinds.outcomes.known import MAX_OUTCOMES, Z, variation_limit
from batchproof.oracle.values import Array, Floats, Indices

ORIGIN = "a closed form"
SINGLES, PARTS = 64, 8  # tokens that are each tested, and parts of the vocabulary


@dataclass(eq=False)
class RowGroup:
    """The rows of a call that have one row of logits, and one set of filters."""

    law: Filtered
    columns: slice
    count: int  # in a call
    place: str

    @cached_property
    def ranks(self) -> Indices:
        """Of each token."""
        return np.argsort(self.law.tokens)

    @cached_property
    def chances(self) -> Floats:
        """Given that a sure token came, whichever others were kept."""
        weights = self.law.weights[: self.law.sure]
        return weights / weights.sum() if len(weights) else weights

    @cached_property
    def open_share(self) -> float:
        """The most that the tokens at a cut can hold."""
        weights = self.law.weights[: self.law.possible]
        return float(weights[self.law.sure :].sum() / weights.sum())

    def ranks_in(self, calls: Batches) -> Indices:
        return self.ranks[calls.rows[:, self.columns]]

    @cached_property
    def all(self) -> View:
        def select(calls: Batches) -> Batches:
            return Batches(self.ranks_in(calls).reshape(-1, 1), calls.n)

        return View(self.place, select, unit="rows")

    @cached_property
    def sure(self) -> View:
        def select(rows: Batches) -> Batches:
            return rows.only(rows.rows[:, 0] < self.law.sure)

        return View(self.place, select, within=self.all, unit="rows")


@dataclass
class Kept(Check):
    """No token is masked, or plainly past a cut."""

    rows: RowGroup
    kind, is_rule, is_of_form = Flaw.MALFORMED, True, True

    def add(self, batches: Batches) -> None:
        law, ranks = self.rows.law, self.rows.ranks_in(batches)
        if (rank := int(ranks.max(initial=0))) < law.possible:
            return
        name, count = next((name, count) for name, count in law.cuts.items() if rank >= count)
        why = f"is number {rank + 1:,} by likelihood, and {name} keeps at most {count:,}"
        what = f"Token {law.tokens[rank]} came, but it {'is masked' if name == 'mask' else why}."
        raise Fault(Finding(self.kind, what, place=self.rows.place))


class Chances(Means):
    """Of the likeliest tokens, of ever lighter tails, and of parts of the vocabulary."""

    kind = Flaw.OUTCOME

    def __init__(self, rows: RowGroup, allow: float) -> None:
        self.rows, self.view, sure = rows, rows.sure, rows.law.sure
        self.tokens, vocabulary = rows.law.tokens[:sure], len(rows.law.tokens)
        masses = np.append(np.arange(1, PARTS) / PARTS, 1 - 2.0 ** -np.arange(4, 12))
        starts = np.append(np.searchsorted(rows.chances.cumsum(), masses) + 1, sure - np.arange(4))
        self.tails = np.unique(starts[(starts > 0) & (starts < sure)])  # by their first rank
        is_large = sure > SINGLES
        self.parts = [self.tokens * PARTS // vocabulary, self.tokens % PARTS] * is_large
        expected = np.minimum(self._pooled(rows.chances), 1)
        super().__init__(expected, 1, ORIGIN, allow / (1 - rows.open_share))

    def _pooled(self, by_rank: Array) -> Floats:
        tails = by_rank[::-1].cumsum()[::-1][self.tails]
        parts = (np.bincount(part, by_rank, PARTS) for part in self.parts)
        return np.concatenate([by_rank[:SINGLES], tails, *parts], dtype=float)

    def totals(self, batches: Batches) -> tuple[Array, Array]:
        counts = self._pooled(np.bincount(batches.rows[:, 0], minlength=len(self.tokens)))
        return counts, counts

    def describe(self, index: int) -> str:
        apart = ", leaving aside those at a cut," * bool(self.rows.open_share)
        return f"The probability of {self._name(index)}{apart}"

    def _name(self, index: int) -> str:
        singles, vocabulary = len(self.tokens[:SINGLES]), len(self.rows.law.tokens)
        if index < singles:
            return f"token {self.tokens[index]}"
        if (index := index - singles) < len(self.tails):
            if (count := len(self.tokens) - self.tails[index]) == 1:
                return f"token {self.tokens[-1]}, the last that is kept,"
            return f"the {count:,} least likely tokens that are kept"
        way, part = divmod(index - len(self.tails), PARTS)
        first, end = (-(-edge * vocabulary // PARTS) for edge in (part, part + 1))
        return (
            f"the tokens that are {part} modulo {PARTS}" if way else f"tokens {first} to {end - 1}"
        )


class AtTheCut(Means, Limit):
    """The tokens that may be kept or not hold no more than if all were."""

    kind = Flaw.OUTCOME

    def __init__(self, rows: RowGroup, allow: float) -> None:
        self.rows, self.view = rows, rows.all
        super().__init__(np.array([rows.open_share]), 1, ORIGIN, allow)

    def totals(self, batches: Batches) -> tuple[Array, Array]:
        count = np.count_nonzero(batches.rows >= self.rows.law.sure, axis=0)
        return count, count

    def evidence(self) -> Floats:
        return self.tally.against_at_most(self.expected + self.slack)

    def suspicion(self) -> float:
        return -np.inf

    def describe(self, index: int) -> str:
        return "The probability of the tokens at the cut, even if all are kept,"

    def is_within(self, tolerance: float) -> bool:
        excess = self.sums[0] / self.draws - self.expected[0]
        return bool(excess + Z / 2 / np.sqrt(self.draws) <= tolerance)

    def draws_needed(self, tolerance: float) -> int:
        return int((Z / tolerance) ** 2 / self.rows.count) + 1


class RowVariation(Limit):
    """The total variation of the sure tokens or, if they are too many, of equal shares of them."""

    kind = Flaw.LAW

    def __init__(self, rows: RowGroup, allow: float) -> None:
        self.rows, self.view, chances = rows, rows.sure, rows.chances
        self.cells, self.limited = np.arange(len(chances)), Bounded.VARIATION
        if len(chances) > MAX_OUTCOMES:
            shares = ((chances.cumsum() - chances) * SINGLES).astype(np.int64)
            self.cells, self.limited = np.unique(shares, return_inverse=True)[1], Bounded.PART
        limit = variation_limit(np.bincount(self.cells, chances), allow)
        assert limit
        self.limit = limit

    def add(self, batches: Batches) -> None:
        self.limit.add(Batches(self.cells[batches.rows], batches.n))

    def is_within(self, tolerance: float) -> bool:
        return self.limit.is_within(tolerance)

    def draws_needed(self, tolerance: float) -> int:
        in_a_call = self.rows.count * (1 - self.rows.open_share)
        return int(self.limit.draws_needed(tolerance) / in_a_call) + 1
