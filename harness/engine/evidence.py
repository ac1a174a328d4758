"""All the checks of one input, under one error budget."""

from copy import copy

import numpy as np

from batchproof import effort
from batchproof.checks.check import Check, Limit, Statistic, View
from batchproof.checks.observations import Batches
from batchproof.findings import Fault, Finding
from batchproof.sharing import one_blas_thread

from .budget import Budget


class Evidence:
    """Takes draws in chunks. A right sampler ever raises a Fault with probability ≤ alpha."""

    def __init__(self, checks: list[Check], budget: Budget) -> None:
        # Rules come first, since a statistic may rely on its batches being well formed.
        self.checks = sorted(checks, key=lambda check: not check.is_rule)
        self.limits = [check for check in checks if isinstance(check, Limit) and check.is_needed]
        self.hardest = self.limits[::-1]  # with the one that was last unmet first
        statistics = [check for check in checks if isinstance(check, Statistic)]
        shares = sum(check.share for check in statistics)
        self.levels = [(check, budget.take(check.share / shares).alpha) for check in statistics]
        self.nearness = -np.inf  # the most log evidence of any check, over what a failure takes
        self.strongest = -np.inf  # the most log evidence of any check
        self.largest_chunk = effort.CHUNK_CELLS // max([32, *(check.width for check in checks)])
        self.pointer: tuple[Statistic, int]  # to the quantity that has it
        self.failed: Statistic | None = None  # the check whose evidence has sufficed
        self.fed: set[View] = set()

    def add(self, batches: Batches) -> None:
        parts: dict[View, Batches] = {}
        with one_blas_thread:
            for check in self.checks:
                if (part := _part(batches, check.view, parts)).count:
                    self.fed.add(check.view)
                    check.add(part)
        width = max(batches.width, *(check.width for check in self.checks), 32)
        self.largest_chunk = max(
            effort.CHUNK_CELLS * batches.count // (len(batches) * width + 1), 1
        )
        self._look()

    def require_form(self, batches: Batches) -> None:
        """Raise a Fault if one is malformed. They count for nothing else."""
        for check in self.checks:
            if check.is_of_form:
                copy(check).add(check.view.of(batches))

    def _look(self) -> None:
        self.nearness = self.strongest = -np.inf
        for check, alpha in self.levels:
            if check.view in self.fed:
                evidence = check.evidence()
                index = int(evidence.argmax())
                strength = evidence[index] - np.log(len(evidence))
                if strength >= -np.log(alpha):
                    self.failed = check
                    raise Fault(check.located(check.finding(index)))
                if strength > self.strongest:
                    self.strongest, self.pointer = strength, (check, index)
                self.nearness = max(self.nearness, strength / -np.log(alpha))

    def suspected(self, strength: float, suspicion: float) -> str:
        """What the evidence points to, if it or a suspicion has log odds above these."""
        if self.strongest > strength:
            check, index = self.pointer
            return check.located(check.finding(index)).text
        with one_blas_thread:
            suspect = max(self._fed_checks, key=lambda check: check.suspicion(), default=None)
            if not suspect or suspect.suspicion() <= suspicion:
                return ""
        return suspect.located(Finding(suspect.kind, suspect.suspected())).text

    @property
    def _fed_checks(self) -> list[Check]:
        return [check for check in self.checks if check.view in self.fed]

    def last_look(self, budget: Budget) -> None:
        """Tests such as the exact binomial one.

        They need a number of draws that was fixed in advance, and then are stronger than the bets.
        """
        tests = [(one, found) for one in self.of_kind(Statistic) if (found := one.least_likely())]
        for check, (chance, index) in tests:
            if chance <= budget.take(1 / len(tests)).alpha:
                raise Fault(check.located(check.finding(index)))

    def of_kind[SomeCheck: Check](self, kind: type[SomeCheck]) -> list[SomeCheck]:
        """The checks of this kind that have seen a draw."""
        return [one for one in self._fed_checks if isinstance(one, kind)]

    @property
    def suspicion(self) -> float:
        """Roughly the log odds that more draws would show a fault."""
        suspicions = (check.suspicion() for check in self._fed_checks)
        with one_blas_thread:
            return max([self.strongest, *suspicions])

    def is_within(self, tolerance: float) -> bool:
        with one_blas_thread:
            unmet = next((one for one in self.hardest if not self._meets(one, tolerance)), None)
        if unmet:  # it is likely to be the last one met, and asking the others is dear at large n
            self.hardest.sort(key=lambda limit: limit is not unmet)
        return not unmet

    def _meets(self, limit: Limit, tolerance: float) -> bool:
        return limit.view in self.fed and limit.is_within(tolerance)

    def draws_needed(self, tolerance: float) -> int:
        return max((limit.draws_needed(tolerance) for limit in self.limits), default=0)

    def bound(self, tolerance: float) -> float | None:
        """The least tolerance that the draws so far would meet."""
        worst = None
        with one_blas_thread:
            for limit in self.hardest:
                if limit.view not in self.fed:
                    return 1.0
                if not worst or not limit.is_within(worst):
                    worst = max(limit.bound(tolerance), worst or 0)
        return worst


def _part(batches: Batches, view: View, known: dict[View, Batches]) -> Batches:
    """What a view shows. Its checks get the same object, and so share what is computed of it."""
    if view not in known:
        known[view] = view.select(_part(batches, view.within, known) if view.within else batches)
    return known[view]
