"""A whole run: every input screened, then the core in depth, until one fails."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from batchproof.clock import OutOfTime
from batchproof.oracle import InputError
from batchproof.oracle.progress import tracked
from batchproof.report import Result
from batchproof.report.result import Cutoff
from batchproof.search.explorer import Explorer
from batchproof.search.scenario import Scenario

from .budget import Budget
from .confirming import confirm, trace
from .exact import MAX_TRACED_ITEMS
from .results import result_of
from .session import Session
from .trial import Trial

UNPLANNED_SHARE = 0.25  # of a search's budget, for the inputs that it adds on the way
CORE_WEIGHT = 10  # a core input's part of the budget, over another's
CLIMBS = 2  # steps from a suspicious input towards a larger error


@dataclass
class Ending:
    """What a run came to. The trials of the core are kept, to explain a failure with."""

    results: list[Result]
    core: list[Trial]
    failed: Trial | None
    cutoff: Cutoff | None
    untried: list[int]  # whole numbers in the sampler's code, which no size has passed by one


class Failed(Exception):
    """Ends the run."""


class Run:
    def __init__(self, session: Session, budget: Budget) -> None:
        self.session = session
        self.for_unplanned = budget.take(UNPLANNED_SHARE if session.space.is_searched else 1e-9)
        self.for_planned = budget.rest()
        seed, self.planned = session.options.seed, session.space.scenarios
        with suppress(OutOfTime), session.clock.watching():  # the run then ends at its first step
            self.planned = session.subject.scenarios(session.space, seed)
        reach = partial(session.subject.reached, space=session.space, seed=seed)
        self.explorer = Explorer(session.space, self.planned, session.watch, reach, seed)
        self.started = 0  # of the planned inputs
        self.trials: list[Trial | Result] = []  # a result, once nothing more is to be done
        self.too_much: list[Scenario] = []
        self.accepted: list[Scenario] = []

    def to_the_end(self) -> Ending:
        clock, meter, cutoff = self.session.clock, self.session.meter, None
        try:
            with suppress(Failed):
                self._screen_all()
                self._deepen_the_core()
        except OutOfTime:
            cutoff = Cutoff("seconds", clock.elapsed)
        if meter.has_run_out:
            cutoff = Cutoff("calls", meter.spent)
        for trial in self._live:
            if trial.finding and trial.session.executor:  # the run ended before it recurred
                self._quote(trial)
        failed = next((trial for trial in self._live if trial.finding), None)
        results = [result_of(one) if isinstance(one, Trial) else one for one in self.trials]
        results += [
            Result(str(one), one.core, "unchecked", 0, note="the run ended first")
            for one in self.planned[self.started :]
        ]
        core = [trial for trial in self._live if trial.scenario.core]
        # These may help to name the law that the sampler follows. They can fail no one.
        later = (one for one in self.planned[self.started :] if one.core and failed)
        core += [Trial(self.session, one, Budget(1e-9)) for one in later]
        return Ending(results, core, failed, cutoff, self.explorer.untried(self.accepted))

    @property
    def _live(self) -> list[Trial]:
        return [trial for trial in self.trials if isinstance(trial, Trial)]

    def _screen_all(self) -> None:
        weights = [CORE_WEIGHT if scenario.core else 1 for scenario in self.planned]
        for scenario in tracked(self.planned, len(self.planned), "Screening"):
            self.session.clock.check()
            budget = self.for_planned.take(weights[self.started] / sum(weights))
            self.started += 1
            self._try(scenario, budget)
        while found := list(self.explorer.from_source()):
            for scenario in found:
                self._try(scenario, self.for_unplanned.next())

    def _deepen_the_core(self) -> None:
        if all(trial.status == "unsupported" for trial in self._live):
            self._promote()
        for trial in tracked(self._live, len(self._live), "Drawing"):
            trial.deepen()
            self._judge(trial)

    def _promote(self) -> None:
        """Nothing like the core is accepted, so the cheapest input that is becomes core."""
        for scenario in sorted(self.accepted, key=lambda one: one.n**0.5 / one.k)[:1]:
            promoted = replace(scenario, core=True, is_glance=False)
            self.trials.append(trial := Trial(self.session, promoted, self.for_unplanned.next()))
            trial.screen()
            self._judge(trial)

    def _try(self, scenario: Scenario, budget: Budget) -> None:
        """Screen an input, or one like it that the sampler accepts, and follow any evidence."""
        trial = self._screened(scenario, budget)
        if trial.status == "unsupported" and not scenario.invalid:
            self._retire(trial)
            for other in self.explorer.instead_of(scenario):
                trial = self._screened(other, self.for_unplanned.next())
                if trial.status != "unsupported":
                    self.explorer.was_accepted()
                    break
                self.trials.pop()
            else:
                return
        if trial.is_suspicious:
            self._climb(trial, CLIMBS)
            trial.follow()
            self._judge(trial)
        self._retire(trial)

    def _climb(self, suspicious: Trial, steps: int) -> None:
        """Look for a larger error nearby, and go on from the input where it shows soonest."""
        nearby = [
            self._screened(scenario, self.for_unplanned.next())
            for scenario in self.explorer.sharper(suspicious.scenario)
        ]
        best = max([suspicious, *(one for one in nearby if one.is_suspicious)], key=_pace)
        if best is not suspicious:
            if steps > 1:
                self._climb(best, steps - 1)
            best.follow()
            self._judge(best)
        for trial in nearby:
            self._retire(trial)

    def _screened(self, scenario: Scenario, budget: Budget) -> Trial:
        self.trials.append(trial := Trial(self.session, scenario, budget))
        if not scenario.core and any(_is_harder(scenario, other) for other in self.too_much):
            trial.note = "a smaller input was already too much"
            return trial
        examine(trial)
        self._judge(trial)
        if trial.status == "unchecked" and scenario.n > MAX_TRACED_ITEMS:
            self.too_much.append(scenario)
        if trial.status == "screened" and not scenario.invalid:
            self.accepted.append(scenario)
        return trial

    def _retire(self, trial: Trial) -> None:
        """Keep only the result, since the checks of a large input hold much memory."""
        if not trial.scenario.core:
            self.trials[self.trials.index(trial)] = result_of(trial)

    def _judge(self, trial: Trial) -> None:
        if trial.finding and self._recurs_at_home(trial):
            if doubt := trial.feed.source.doubt:
                raise InputError(f"{trial.finding.text} But that may be no fault. {doubt}")
            raise Failed

    def _recurs_at_home(self, failed: Trial) -> bool:
        """A sampler's own generator is copied with it to the workers, and its draws then repeat.

        So a failure there counts only if it also happens in this process.
        """
        if not failed.session.executor:
            return True
        self._quote(failed)
        # The workers alone can fail no sampler, so their budget is still unspent.
        trial = Trial(
            replace(self.session, executor=None), failed.scenario, Budget(failed.budget.alpha)
        )
        try:
            examine(trial)
            trial.follow()
            trial.deepen()
        finally:  # it has recurred, even if the run ends in the trace that follows
            if trial.finding:
                self.trials[self.trials.index(failed)] = trial
        return bool(trial.finding)

    def _quote(self, failed: Trial) -> None:
        assert failed.finding
        failed.note = f"it failed on the workers, but not here: {failed.finding.text}"
        failed.status, failed.finding = "disputed", None


def examine(trial: Trial) -> None:
    trial.screen()
    trace(trial)
    confirm(trial)
    trial.follow(chases=False)


def _pace(trial: Trial) -> float:
    return trial.evidence.suspicion / trial.draws


def _is_harder(scenario: Scenario, other: Scenario) -> bool:
    """A call's time grows with n and k, and that of a rejection loop with k²/n."""
    return scenario.n >= other.n and scenario.k**2 * other.n >= other.k**2 * scenario.n
