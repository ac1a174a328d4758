"""Simpler inputs that fail in the same way. Each attempt is charged to alpha."""

from contextlib import suppress

from batchproof import effort
from batchproof.clock import OutOfTime
from batchproof.input import Input

from .budget import Budget
from .protocol import Search
from .trial import Trial


class Enough(BaseException):
    """No more simpler inputs are to be tried. A library that offers them lets this through."""


class Shrinker:
    def __init__(self, failed: Trial, spent: int, budget: Budget) -> None:
        """The run has made `spent` draws."""
        assert failed.finding
        self.budget, self.finding = budget, failed.finding
        self.shown = self.simplest = failed  # the second may rest on an unconfirmed trace
        self.attempts = failed.input.intricacy * effort.SHRINKS
        self.allowance = self.draws = failed.input.intricacy * (spent + effort.SPARE_DRAWS)
        self.known = {failed.input.identity}

    def shrunk(self, search: Search) -> Trial:
        """The simplest failure that there is time to find."""
        with suppress(OutOfTime), self.shown.session.clock.watching():
            # Past that cost, even to list simpler inputs would take long.
            if self.shown.input.cost <= 2 * self.attempts:
                with suppress(Enough):
                    search.shrink(self.shown.input, self._fails)
            # Confirming a trace may take thousands of draws, so only the last is confirmed.
            if self.simplest.traced_finding not in (None, self.simplest.finding):
                self.simplest.confirm()
        return self.simplest if self.simplest.finding else self.shown

    def _fails(self, simpler: Input) -> bool:
        if self.attempts <= 0 or self.draws <= 0:
            raise Enough
        if simpler.identity in self.known:
            return False
        self.known.add(simpler.identity)
        self.attempts -= simpler.cost
        failed = self.simplest
        trial = Trial(failed.kind, failed.session, simpler, self.budget.next())
        most = effort.TRACED_DRAWS if self.finding.is_exact else self.draws
        if self.finding.rate:
            trial.screen(at_most=effort.LEAST_SCREEN)
            if not trial.finding and trial.draws:
                trial.choose_words(effort.USUAL_CHOSEN)
        else:
            trial.sketch(max(failed.draws // 2, effort.TRACED_DRAWS), most)
        self.draws -= trial.draws
        found = trial.finding or trial.traced_finding
        if not found or not found.is_like(self.finding):
            return False
        self.simplest, self.finding = trial, trial.traced_finding or found
        self.shown, self.draws = trial if trial.finding else self.shown, self.allowance
        return True
