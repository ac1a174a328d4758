"""A whole run: every input screened, then the core in depth, until one fails."""

from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, replace

from batchproof import effort
from batchproof.clock import OutOfTime
from batchproof.findings import Remark
from batchproof.input import Input
from batchproof.oracle import InputError
from batchproof.oracle.progress import tracked
from batchproof.report.result import Cutoff, Result

from .budget import Budget
from .core import Core
from .crew import Crew
from .pace import Pace, TooSlow
from .protocol import Kind, Search
from .results import lack_of_time, left_out, result_of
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
        self.core = Core(search.has_mild_core)
        self.pace = Pace(session, self.core.seconds)
        self.waiting: list[tuple[Input, Budget]] = []
        self.crew = Crew(kind, session)
        self.trials: list[Trial | Result] = []  # a result, once nothing more is to be done
        self.too_much: list[Input] = []
        self.accepted: list[Input] = []

    def to_the_end(self) -> Ending:
        meter, cutoff = self.kind.subject.meter, None
        usual = self.kind.usual_draws(self.session.options.tolerance)
        try:
            with suppress(Failed), closing(self.crew):
                self._plan()
                self._screen_all()
                self._deepen_the_core()
                self._screen_all()  # what was put off, if the core took less time than foreseen
        except TooSlow:
            unseen = sum(at.core for at, _ in self.waiting)  # which are taken to be like the rest
            seen = len(self.core.pending)
            foreseen = self.core.seconds() * (seen + unseen) / seen
            cutoff = Cutoff("seconds", self.session.clock.elapsed, usual, foreseen)
        except OutOfTime:
            cutoff = Cutoff("seconds", self.session.clock.elapsed, usual)
        if meter.has_run_out:
            cutoff = Cutoff("calls", meter.spent, usual)
        for trial in self._live:
            if trial.finding and trial.session.executor:  # the run ended before it recurred
                trial.dispute()
        failed = next((trial for trial in self._live if trial.finding), None)
        later = [at for at, _ in self.waiting]
        results = [result_of(one) if isinstance(one, Trial) else one for one in self.trials]
        by_size = sorted((at for at in self.search.planned if not at.core), key=lambda at: at.items)
        largest = set(by_size[2 * len(by_size) // 3 :])
        is_narrow = largest.isdisjoint(self.accepted) and not largest.isdisjoint(later)
        is_cut = bool(failed or cutoff)
        results += left_out(later, self.kind.unit, is_cut=is_cut, is_narrow=is_narrow)
        core = [trial for trial in self._live if trial.input.core]
        # These may help to explain the failure. They can fail no one.
        unreached = (one for one in later if one.core and failed)
        core += [Trial(self.kind, self.session, one, Budget(1e-9)) for one in unreached]
        remarks = lack_of_time(results, len(later)) + self.search.remarks(self.accepted)
        return Ending(results, core, failed, cutoff, remarks)

    @property
    def _live(self) -> list[Trial]:
        return [trial for trial in self.trials if isinstance(trial, Trial)]

    def _begun(self, at: Input, budget: Budget) -> Trial:
        self.trials.append(trial := Trial(self.kind, self.session, at, budget))
        if at.core:
            self.core.trials.append(trial)
        return trial

    def _plan(self) -> None:
        planned = self.search.planned
        weights = [effort.CORE_WEIGHT if one.core else 1 for one in planned]
        self.waiting = [
            (one, self.for_planned.take(weight / sum(weights)))
            for one, weight in zip(planned, weights, strict=True)
        ]
        self.crew.begin(self.waiting)

    def _screen_all(self) -> None:
        while self.waiting and self._screen_a_round():
            further = [(one, self.for_further.next()) for one in self.search.further()]
            self.waiting = further + self.waiting

    def _screen_a_round(self) -> bool:
        """Inputs that come while it is behind wait for the next. Gives whether any was tried."""
        queue, pace = list(self.waiting), self.pace
        pace.begin_round(len(queue))
        for at, budget in tracked(queue, len(queue), "Screening"):
            self.session.clock.check()
            pace.advance()
            if pace.has_had_a_look:
                self._require_hope()
            # With workers it comes early, so that they do not end long before it.
            is_due = pace.is_core_due or self.crew.has(at)
            if is_due and not at.core and not pace.is_hopeless:
                self._deepen_the_core()
            if at.is_plain or at.may_take_long or self.crew.has_done(at) or not pace.is_behind:
                self._take_up(at, budget)
        return len(self.waiting) < len(queue)

    def _take_up(self, at: Input, budget: Budget) -> None:
        if not self._is_too_much(at) and self.crew.outlasts(at, self.pace.patience):
            return
        there = self.crew.screening(at) if self.crew.has_done(at) else None
        self.waiting = [entry for entry in self.waiting if entry[0] is not at]
        if there and there.is_clear:
            self.session.watch.absorb(there.watch)
            self.trials.append(there.result)
            self.accepted.append(at)
            return
        self._try(at, budget, there.seconds if there else 0)
        if there and there.fault:
            note = f"it failed on a worker, but not here: {there.fault}"
            self.trials.append(replace(there.result, status="disputed", note=note))

    def _is_too_much(self, at: Input) -> bool:
        return not at.core and any(map(at.is_harder_than, self.too_much))

    def _require_hope(self) -> None:
        """Raise TooSlow if the core cannot fit, once the dearest input is measured to be so."""
        while self.pace.is_hopeless:
            dearest = self.core.dearest
            is_quicker = dearest.measure_again()
            self._judge(dearest)
            if not is_quicker and self.pace.has_had_a_look and self.pace.is_hopeless:
                raise TooSlow

    def _deepen_the_core(self) -> None:
        is_declined = all(trial.status == "unsupported" for trial in self._live)
        if is_declined and (promoted := self.search.promoted(self.accepted)):
            trial = self._begun(promoted, self.for_further.next())
            trial.screen()
            self._judge(trial)
        with self.pace.on_the_core():
            for trial in tracked(self.core.pending, len(self.core.pending), "Drawing"):
                self._require_hope()
                trial.deepen(self.core.may_pass_by_trace(trial))
                self._judge(trial)

    def _try(self, at: Input, budget: Budget, least_slot: float) -> None:
        """Screen an input, or one like it that the sampler accepts, and follow any evidence."""
        trial = self._screened(at, budget, least_slot)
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
            if self.pace.spare > 0
        ]
        best = max([suspicious, *(one for one in nearby if one.is_suspicious)], key=_pace)
        if best is not suspicious:
            if steps > 1:
                self._climb(best, steps - 1)
            best.follow()
            self._judge(best)
        for trial in nearby:
            self._retire(trial)

    def _screened(self, at: Input, budget: Budget, least_slot: float = 0) -> Trial:
        trial = self._begun(at, budget)
        if self._is_too_much(at):
            trial.skip("a smaller input was already too much")
            return trial
        core_inputs = max(sum(one.core for one in self.search.planned), 1)
        with self.pace.on_the_core() if at.core else nullcontext():
            trial.examine(max(self.pace.slot(core_inputs if at.core else 0), least_slot))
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
