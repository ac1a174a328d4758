"""A whole run: every input screened, then the core in depth, until one fails."""

from contextlib import suppress
from dataclasses import dataclass, replace

from batchproof import effort
from batchproof.clock import OutOfTime
from batchproof.findings import Remark
from batchproof.input import Input
from batchproof.oracle import InputError
from batchproof.oracle.progress import tracked
from batchproof.report.result import Cutoff, Result

from .budget import Budget
from .protocol import Kind, Search
from .results import result_of
from .session import Session
from .trial import Trial


@dataclass
class Ending:
    """What a run came to. The trials of the core are kept, to explain a failure with."""

    results: list[Result]
    core: list[Trial]
    failed: Trial | None
    cutoff: Cutoff | None
    remarks: list[Remark]


class Failed(Exception):
    """Ends the run."""


class Run:
    def __init__(self, kind: Kind, session: Session, search: Search, budget: Budget) -> None:
        self.kind, self.session, self.search = kind, session, search
        self.for_further = budget.take(search.further_share)
        self.for_planned = budget.rest()
        self.started = 0  # of the planned inputs
        self.trials: list[Trial | Result] = []  # a result, once nothing more is to be done
        self.too_much: list[Input] = []
        self.accepted: list[Input] = []

    def to_the_end(self) -> Ending:
        meter, cutoff = self.kind.subject.meter, None
        usual = self.kind.usual_draws(self.session.options.tolerance)
        try:
            with suppress(Failed):
                self._screen_all()
                self._deepen_the_core()
        except OutOfTime:
            cutoff = Cutoff("seconds", self.session.clock.elapsed, usual)
        if meter.has_run_out:
            cutoff = Cutoff("calls", meter.spent, usual)
        for trial in self._live:
            if trial.finding and trial.session.executor:  # the run ended before it recurred
                trial.dispute()
        failed = next((trial for trial in self._live if trial.finding), None)
        later = self.search.planned[self.started :]
        results = [result_of(one) if isinstance(one, Trial) else one for one in self.trials]
        results += [
            Result(
                str(one), one.core, "unchecked", 0, note="the run ended first", unit=self.kind.unit
            )
            for one in later
        ]
        core = [trial for trial in self._live if trial.input.core]
        # These may help to explain the failure. They can fail no one.
        core += [self._trial(one, Budget(1e-9)) for one in later if one.core and failed]
        return Ending(results, core, failed, cutoff, self.search.remarks(self.accepted))

    @property
    def _live(self) -> list[Trial]:
        return [trial for trial in self.trials if isinstance(trial, Trial)]

    def _trial(self, at: Input, budget: Budget) -> Trial:
        return Trial(self.kind, self.session, at, budget)

    def _screen_all(self) -> None:
        planned = self.search.planned
        weights = [effort.CORE_WEIGHT if one.core else 1 for one in planned]
        for one in tracked(planned, len(planned), "Screening"):
            self.session.clock.check()
            budget = self.for_planned.take(weights[self.started] / sum(weights))
            self.started += 1
            self._try(one, budget)
        while found := self.search.further():
            for one in found:
                self._try(one, self.for_further.next())

    def _deepen_the_core(self) -> None:
        is_declined = all(trial.status == "unsupported" for trial in self._live)
        if is_declined and (promoted := self.search.promoted(self.accepted)):
            self.trials.append(trial := self._trial(promoted, self.for_further.next()))
            trial.screen()
            self._judge(trial)
        for trial in tracked(self._live, len(self._live), "Drawing"):
            trial.deepen()
            self._judge(trial)

    def _try(self, at: Input, budget: Budget) -> None:
        """Screen an input, or one like it that the sampler accepts, and follow any evidence."""
        trial = self._screened(at, budget)
        if trial.status == "unsupported":
            self._retire(trial)
            for other in self.search.instead_of(at):
                trial = self._screened(other, self.for_further.next())
                if trial.status != "unsupported":
                    self.search.note_accepted()
                    break
                self.trials.pop()
            else:
                return
        if trial.is_suspicious:
            self._climb(trial, effort.CLIMBS)
            trial.follow()
            self._judge(trial)
        self._retire(trial)

    def _climb(self, suspicious: Trial, steps: int) -> None:
        """Look for a larger error nearby, and go on from the input where it shows soonest."""
        nearby = [
            self._screened(one, self.for_further.next())
            for one in self.search.sharper(suspicious.input)
        ]
        best = max([suspicious, *(one for one in nearby if one.is_suspicious)], key=_pace)
        if best is not suspicious:
            if steps > 1:
                self._climb(best, steps - 1)
            best.follow()
            self._judge(best)
        for trial in nearby:
            self._retire(trial)

    def _screened(self, at: Input, budget: Budget) -> Trial:
        self.trials.append(trial := self._trial(at, budget))
        if not at.core and any(map(at.is_harder_than, self.too_much)):
            trial.skip("a smaller input was already too much")
            return trial
        trial.examine()
        self._judge(trial)
        if trial.status == "unchecked":
            self.too_much.append(at)
        if trial.status == "screened":
            self.accepted.append(at)
        return trial

    def _retire(self, trial: Trial) -> None:
        """Keep only the result, since the checks of a large input hold much memory."""
        if not trial.input.core:
            self.trials[self.trials.index(trial)] = result_of(trial)

    def _judge(self, trial: Trial) -> None:
        if not trial.finding:
            return
        if doubt := trial.case.doubt(trial.draws):
            raise InputError(f"{trial.finding.text} But that may be no fault. {doubt}")
        if not trial.session.executor or self._recurs_at_home(trial):
            raise Failed

    def _recurs_at_home(self, failed: Trial) -> bool:
        """Workers may differ from this process, so a failure there counts only if it recurs."""
        failed.dispute()
        # The workers alone can fail no sampler, so their budget is still unspent.
        at_home = replace(self.session, executor=None)
        trial = Trial(self.kind, at_home, failed.input, Budget(failed.budget.alpha))
        try:
            trial.examine()
            trial.follow()
            trial.deepen()
        finally:  # it has recurred, even if the run ends in the trace that follows
            if trial.finding:
                self.trials[self.trials.index(failed)] = trial
        return bool(trial.finding)


def _pace(trial: Trial) -> float:
    return trial.evidence.suspicion / trial.draws
