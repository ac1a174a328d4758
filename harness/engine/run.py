"""A whole run: every input screened, then the core in depth, until one fails."""

from contextlib import suppress
from dataclasses import dataclass, replace

from batchproof.clock import OutOfTime
from batchproof.oracle.progress import tracked
from batchproof.report import Result
from batchproof.search.scenario import Scenario

from .budget import Budget
from .exact import MAX_TRACED_ITEMS
from .session import Session
from .trial import Trial


@dataclass
class Findings:
    """What a run came to. The trials of the core are kept, to explain a failure with."""

    results: list[Result]
    core: list[Trial]
    failed: Trial | None
    is_out_of_time: bool


class Run:
    def __init__(self, session: Session, budget: Budget) -> None:
        self.session, self.budget = session, budget
        self.scenarios = session.subject.scenarios(session.space, session.options.seed)
        self.trials: list[Trial | Result] = []  # a result, once nothing more is to be done
        self.too_much: list[Scenario] = []

    def findings(self) -> Findings:
        failed, is_out_of_time = None, True
        with suppress(OutOfTime):
            failed, is_out_of_time = self._first_failure(), False
        trials = [trial for trial in self.trials if isinstance(trial, Trial)]
        if is_out_of_time:  # perhaps in the trace that followed a failure
            failed = next((trial for trial in trials if trial.finding), None)
            if failed and failed.session.executor:
                self._quote(failed)
                failed = None
        results = [one.result() if isinstance(one, Trial) else one for one in self.trials]
        results += [
            Result(str(one), one.core, "unchecked", 0, note="the run ended first")
            for one in self.scenarios[len(self.trials) :]
        ]
        return Findings(
            results, [one for one in trials if one.scenario.core], failed, is_out_of_time
        )

    def _first_failure(self) -> Trial | None:
        for scenario in tracked(self.scenarios, len(self.scenarios), "Screening"):
            trial = Trial(self.session, scenario, self.budget.take(1 / len(self.scenarios)))
            self.trials.append(trial)
            if failed := self._screened(trial):
                return failed
        core = [trial for trial in self.trials if isinstance(trial, Trial)]
        for trial in tracked(core, len(core), "Drawing"):
            trial.deepen()
            if trial.finding:
                return self._at_home(trial)
        return None

    def _screened(self, trial: Trial) -> Trial | None:
        scenario = trial.scenario
        if not scenario.core and any(_is_harder(scenario, other) for other in self.too_much):
            trial.note = "a smaller input was already too much"
        else:
            examine(trial)
            if trial.finding:
                return self._at_home(trial)
            if trial.status == "unchecked" and scenario.n > MAX_TRACED_ITEMS:
                self.too_much.append(scenario)
        if not scenario.core:
            self.trials[-1] = trial.result()
        return None

    def _at_home(self, failed: Trial) -> Trial | None:
        """A sampler's own generator is copied with it to the workers, and its draws then repeat.

        So a failure there counts only if it also happens in this process.
        """
        if not failed.session.executor:
            return failed
        self._quote(failed)
        # The workers alone can fail no sampler, so their budget is still unspent.
        trial = Trial(
            replace(self.session, executor=None), failed.scenario, Budget(failed.budget.alpha)
        )
        examine(trial)
        trial.deepen()
        if not trial.finding:
            return None
        self.trials[self.trials.index(failed)] = trial
        return trial

    def _quote(self, failed: Trial) -> None:
        assert failed.finding
        failed.note = f"it failed on the workers, but not here: {failed.finding.text}"
        failed.status, failed.finding = "disputed", None


def examine(trial: Trial) -> None:
    trial.screen()
    trial.trace()
    trial.confirm()
    trial.follow()


def _is_harder(scenario: Scenario, other: Scenario) -> bool:
    """A call's time grows with n and k, and that of a rejection loop with k²/n."""
    return scenario.n >= other.n and scenario.k**2 * other.n >= other.k**2 * scenario.n
