"""A token sampler and its claim, at one input."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, permutations
from typing import TYPE_CHECKING

import numpy as np

from batchproof import effort
from batchproof.calling.subject import Results
from batchproof.calling.watch import MAX_STEPS
from batchproof.checks.check import ROUNDING, Check
from batchproof.checks.observations import Batches
from batchproof.engine.budget import Budget
from batchproof.engine.evidence import Evidence
from batchproof.engine.feed import Feed
from batchproof.engine.protocol import Case
from batchproof.engine.trial import Trial
from batchproof.findings import MISHAPS, Fault, Finding, Flaw, Unchecked, counted
from batchproof.impls.tokens import filtered
from batchproof.kinds.batches.reading import Reader
from batchproof.report.result import Failure, Result

from .candidates import telling
from .checks import ORIGIN, AtTheCut, Chances, Kept, RowGroup, RowVariation
from .lags import SharedRandomness
from .logits import Logits

if TYPE_CHECKING:
    from .kind import TokenKind

ALPHA = 1e-3  # of what explains a failure, and gives no verdict


class TokenCase(Case):
    def __init__(self, kind: TokenKind, feed: Feed) -> None:
        super().__init__(feed)
        assert isinstance(feed.input, Logits)
        self.kind, self.at = kind, feed.input
        # In float16, a word of 0 gives noise of 0 only where the next word is small too.
        if self.at.rows == 1 and np.isinf(self.at.logits).any():
            self.least_chosen = effort.MOST_CHOSEN
        self.first_chunk = max(effort.FIRST_ROWS // self.at.rows, 8)

    def checks(self, alpha: float) -> list[Check]:
        return self.checks_under(self.kind.order, self.at.core)

    def checks_under(self, order: Sequence[str], is_bounded: bool = False) -> list[Check]:
        at, allow = self.at, self.session.options.allow + ROUNDING
        groups, turns = [], len(at.logits)
        for turn, (logits, filters) in enumerate(zip(at.logits, at.filters, strict=True)):
            place = f"row {turn}{' and those like it' * (at.rows > turns)}" if turns > 1 else ""
            law, count = filtered(logits, filters, order), len(range(turn, at.rows, turns))
            groups.append(RowGroup(law, slice(turn, None, turns), count, place))
        checks: list[Check] = [*map(Kept, groups), SharedRandomness(groups, at.rows, allow)]
        for rows in groups:
            if is_bounded and rows.open_share > 0.9:
                raise Unchecked("most of its mass is tied with a cut, so nearly any law is right")
            checks += [Chances(rows, allow)] if rows.open_share < 1 else []
            checks += [AtTheCut(rows, allow)] if 0 < rows.open_share < 1 else []
            checks += [RowVariation(rows, allow)] if is_bounded else []
        return checks

    def screening_draws(self) -> int:
        at, lines = self.at, self.feed.lines_of_a_call(1)
        of_a_row = 0.06 * at.items + 4 * lines / at.rows  # as µs, where a line is a call of PyTorch
        # A call that outlasts the watch goes through the tokens in Python.
        least = 4 if lines >= MAX_STEPS and at.rows < 8 else effort.LEAST_ROWS
        rows = np.clip(effort.SCREEN_WORK / 2 / of_a_row, least, effort.SCREENED_ROWS)
        fewest = effort.BRIEF_SCREEN if at.is_plain else 2  # calls, which then earn chosen words
        return int(np.clip(np.ceil(rows / at.rows), fewest, effort.SMALL_SCREEN))

    def read(self, results: Results) -> Batches:
        calls = Reader(gives_masks=False).batches(results, self.at.items, self.at.rows)
        if len(odd := calls.sizes[calls.sizes != self.at.rows]):
            what = f"A call gave {counted(odd[0], 'token')} for {counted(self.at.rows, 'row')}."
            raise Fault(Finding(Flaw.MALFORMED, what))
        return calls

    def described(self, result: Result) -> Result:
        return replace(result, origin=ORIGIN, untraced="")

    def explained(self, failure: Failure, trial: Trial) -> Failure:
        """A wrong law and shared randomness can each set off the other's check."""
        finding, evidence = failure.finding, trial.evidence
        for shared in evidence.of_kind(SharedRandomness) if evidence.failed else []:
            if shared.is_plain:
                finding = shared.finding(0)
            elif evidence.failed is shared and not shared.is_of_two_rows:
                worst = max(evidence.of_kind(Chances), key=lambda one: one.evidence().max())
                finding = worst.located(worst.finding(int(worst.evidence().argmax())))
        return replace(failure, finding=finding, untraced="")

    def diagnosed(self, failure: Failure, trial: Trial, others: list[Trial]) -> Failure:
        finding = failure.finding
        if finding.kind is Flaw.DEPENDENCE:
            return failure
        with suppress(*MISHAPS):
            advice = f"{finding.advice} {self._filters_at_fault(trial)}".strip()
            failure = replace(failure, finding=replace(finding, advice=advice))
            if finding.kind is not Flaw.EXCEPTION:
                return replace(failure, follows=self._order_that_fits(trial))
        return failure

    def _filters_at_fault(self, trial: Trial) -> str:
        """Those without which the fault goes away."""
        needed, draws = [], max(4 * trial.draws, trial.planned)
        for name in self.at.active:
            other = Trial(self.kind, self.session, self.at.without(name), Budget(ALPHA))
            other.draw_just(draws)
            needed += [name] * (not other.finding and other.draws >= draws)
        if len(needed) > 1:
            return f"It shows only with {' and '.join(needed)} together."
        return f"It shows only with {needed[0]} on." if needed else ""

    def _order_that_fits(self, trial: Trial) -> str | None:
        """The nearest to the claimed one that fits fresh draws, here and where orders differ."""
        claimed, settings = self.kind.order, self.kind.subject.settings
        orders = sorted(permutations(claimed), key=lambda one: _swaps(one, claimed, settings))
        orders = [one for one in orders if _swaps(one, claimed, settings)[0]]
        for at in [self.at, *telling(settings)] if orders else []:
            case = TokenCase(self.kind, Feed(self.session, self.kind.subject, at))
            count = max(2 * trial.draws, 4) if at is self.at else effort.SCREENED_ROWS // at.rows
            calls = case.drawn(count)
            orders = [order for order in orders if case._fits(calls, order)]
        return str(replace(self.kind.promise, order=orders[0])) if orders else None

    def _fits(self, calls: Batches, order: Sequence[str]) -> bool:
        try:
            Evidence(self.checks_under(order), Budget(ALPHA)).add(calls)
        except Fault:
            return False
        return True


def _swaps(order: Sequence[str], claimed: Sequence[str], settings: list[str]) -> tuple[int, int]:
    """How many pairs of filters have changed places: of those that the sampler has, and of all."""
    pairs = [{a, b} for a, b in combinations(order, 2) if claimed.index(a) > claimed.index(b)]
    return sum(pair <= set(settings) for pair in pairs), len(pairs)
