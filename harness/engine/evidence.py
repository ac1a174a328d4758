"""All the checks of one input, under one error budget."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from batchproof.checks.check import Check, Limit, Statistic, View
from batchproof.checks.means import Probabilities
from batchproof.checks.observations import Batches
from batchproof.findings import Fault, Finding
from batchproof.sharing import one_blas_thread

from .budget import Budget

MAX_CELLS = 1 << 21  # in the arrays made from one lot of draws
Kind = TypeVar("Kind", bound=Check)


class Evidence:
    """Takes draws a lot at a time. A right sampler ever raises a Fault with probability ≤ alpha."""

    def __init__(self, checks: list[Check], budget: Budget) -> None:
        self.checks = checks
        self.limits = [check for check in checks if isinstance(check, Limit) and check.limited]
        statistics = [check for check in checks if isinstance(check, Statistic)]
        shares = sum(check.share for check in statistics)
        self.levels = [(check, budget.take(check.share / shares).alpha) for check in statistics]
        self.nearness = -np.inf  # the most log evidence of any check, over what a failure takes
        self.strongest = -np.inf  # the most log evidence of any check
        self.largest_lot = MAX_CELLS // max(32, *(check.width for check in checks))
        self.pointer: tuple[Statistic, int]  # to the quantity that has it
        self.fed: set[View] = set()

    def add(self, batches: Batches) -> None:
        parts: dict[View, Batches] = {}
        with one_blas_thread:
            for check in self.checks:
                if (part := _part(batches, check.view, parts)).count:
                    self.fed.add(check.view)
                    check.add(part)
        width = max(batches.rows.shape[1], *(check.width for check in self.checks), 32)
        self.largest_lot = max(MAX_CELLS * batches.count // (len(batches) * width + 1), 1)
        self._look()

    def _look(self) -> None:
        self.nearness = self.strongest = -np.inf
        for check, alpha in self.levels:
            if check.view in self.fed:
                evidence = check.evidence()
                index = int(evidence.argmax())
                strength = evidence[index] - np.log(len(evidence))
                if strength >= -np.log(alpha):
                    raise Fault(located(check, check.finding(index)))
                if strength > self.strongest:
                    self.strongest, self.pointer = strength, (check, index)
                self.nearness = max(self.nearness, strength / -np.log(alpha))

    def hunch(self, strength: float, suspicion: float) -> str:
        """What the evidence points to, if it or a suspicion has log odds above these."""
        if self.strongest > strength:
            check, index = self.pointer
            return located(check, check.finding(index)).text
        with one_blas_thread:
            suspect = max(self._fed_checks, key=lambda check: check.suspicion(), default=None)
            if not suspect or suspect.suspicion() <= suspicion:
                return ""
        return located(suspect, Finding(suspect.kind, suspect.suspected())).text

    def worst_rank(self, suspicion: float) -> str:
        """The place of the rank whose batches look most wrong, if that is above this suspicion."""
        of_ranks = [check for check in self._fed_checks if check.view.is_one_rank]
        worst = max(of_ranks, key=lambda check: check.suspicion(), default=None)
        return worst.view.place if worst and worst.suspicion() > suspicion else ""

    @property
    def _fed_checks(self) -> list[Check]:
        return [check for check in self.checks if check.view in self.fed]

    def last_look(self, budget: Budget) -> None:
        """Exact binomial tests.

        They need a number of draws that was fixed in advance, and then are stronger than the bets.
        """
        binary = [
            check
            for check in self.of_kind(Probabilities)
            if (check.tops == 1).all() and check.is_binomial
        ]
        for check in binary:
            chance, index = check.least_likely()
            if chance <= budget.take(1 / len(binary)).alpha:
                raise Fault(located(check, check.finding(index)))

    def of_kind(self, kind: type[Kind]) -> list[Kind]:
        """The checks of this kind that have seen a draw."""
        return [one for one in self._fed_checks if isinstance(one, kind)]

    @property
    def suspicion(self) -> float:
        """Roughly the log odds that more draws would show a fault."""
        hunches = (check.suspicion() for check in self._fed_checks)
        with one_blas_thread:
            return max([self.strongest, *hunches])

    def is_within(self, tolerance: float) -> bool:
        with one_blas_thread:
            return all(one.view in self.fed and one.is_within(tolerance) for one in self.limits)

    def draws_needed(self, tolerance: float) -> int:
        return max((limit.draws_needed(tolerance) for limit in self.limits), default=0)

    def bound(self, tolerance: float) -> float | None:
        """The least tolerance that the draws so far would meet."""
        bounds = (one.bound(tolerance) if one.view in self.fed else 1.0 for one in self.limits)
        with one_blas_thread:
            return max(bounds, default=None)


def _part(batches: Batches, view: View, known: dict[View, Batches]) -> Batches:
    """What a view shows. Its checks get the same object, and so share what is computed of it."""
    if view not in known:
        known[view] = view.select(_part(batches, view.within, known) if view.within else batches)
    return known[view]


def located(check: Check, finding: Finding) -> Finding:
    view = check.view
    return replace(finding, place=view.place or finding.place, unit=view.unit or finding.unit)
