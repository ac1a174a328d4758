"""A whole run: every input screened, then the core in depth, under one error budget."""

import time
from datetime import timedelta
from itertools import product
from typing import Any

from ..catalog import NAMED, Entry
from ..oracle.progress import tracked
from .cases import Case, literal
from .options import Options
from .report import Report, Verdict
from .subjects import OutOfTime, Sampler
from .trial import Trial


class Run:
    def __init__(self, sampler: Sampler, entry: Entry, cases: list[Case], options: Options) -> None:
        self.entry, self.options = entry, options
        alpha = options.alpha / len(cases)
        self.trials = [Trial(sampler, entry, case, options, alpha) for case in cases]

    def report(self) -> Report:
        started = time.monotonic()
        steps = list(product([Trial.screen, Trial.deepen], self.trials))
        try:
            for step, trial in tracked(steps, len(steps), "Drawing"):
                step(trial, started + self.options.seconds)
                if trial.finding:
                    return self._failure(trial)
        except OutOfTime:
            return self._conclude("inconclusive", self._time_needed(time.monotonic() - started))
        core = [trial for trial in self.trials if trial.case.core and trial.status != "unsupported"]
        if not core:
            if error := self.trials[0].refusal:
                raise error
            note = self.trials[0].note or "it raised Unsupported"
            reason = f"No core input is supported ({note}). Say what is with inputs=."
            return self._conclude("inconclusive", reason)
        for trial in core:
            if trial.status != "passed":
                return self._conclude("inconclusive", self._undecided(trial))
        return self._conclude("pass", self._passed(core))

    def _conclude(self, verdict: Verdict, reason: str, **failure: Any) -> Report:
        checked = [trial.checked() for trial in self.trials]
        return Report(verdict, self.entry.name, reason, self.options, checked, **failure)

    def _failure(self, trial: Trial) -> Report:
        assert trial.finding
        case = trial.case
        claim = repr(self.entry.name) if self.entry.name in NAMED else "claim"
        weights = literal(case.weights) if case.is_small else "report.counterexample.weights"
        keywords = "".join(f", {name}={value!r}" for name, value in self.options.stated().items())
        replay = f"bp.validate(sample, {claim}, weights={weights}, k={case.k}{keywords})"
        return self._conclude(
            "fail", trial.finding.text, counterexample=case, finding=trial.finding, replay=replay
        )

    def _passed(self, core: list[Trial]) -> str:
        screened = sum(trial.status == "screened" for trial in self.trials)
        where = f"{len(core)} core inputs" if len(core) > 1 else str(core[0].case)
        rest = f" {screened} other inputs were screened, and showed no fault." if screened else ""
        return f"On {where}, {core[0].prepare().promise(self.options.tolerance)}{rest}"

    def _undecided(self, trial: Trial) -> str:
        if trial.status == "unchecked":
            return f"The core input with {trial.case} was not checked: {trial.note}."
        return f"On {trial.case}: {trial.prepare().shortfall(self.options.tolerance)}"

    def _time_needed(self, spent: float) -> str:
        done = sum(trial.evidence.draws for trial in self.trials if trial.evidence)
        tolerance = self.options.tolerance
        needed = sum(
            trial.prepare().draws_needed(tolerance)
            if trial.case.core
            else trial.case.screening_draws
            for trial in self.trials
            if trial.status != "unsupported" and (trial.evidence or not trial.case.core)
        )
        needed = max(needed, 2 * done)
        duration = timedelta(seconds=round(spent * needed / max(done, 1)) + 1)
        return (
            f"The {self.options.seconds:g} s ran out after {done:,} draws, with no fault found. "
            f"A verdict takes about {needed:,} draws, or {duration} at this pace. "
            "Raise seconds or tolerance, or narrow the inputs."
        )
