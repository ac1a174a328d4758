"""A whole run: every input screened, then the core in depth, under one error budget."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from itertools import product
from typing import Any, TypeAlias

from batchproof.catalog import NAMED, Entry
from batchproof.claim import Unsupported
from batchproof.oracle.progress import tracked

from . import diagnosis
from .cases import Case, literal
from .exact import ASSUMPTIONS
from .options import Options
from .report import Fault, Report, Verdict
from .reported import Reported
from .subject import Subject
from .trial import MAX_TRACED_ITEMS, Setting, Step, Trial
from .watchdog import OutOfTime, Stuck

SHRINKS = 40  # the most simpler inputs that are tried
SHRINKING_SHARE = 0.1  # of alpha


Observer: TypeAlias = Callable[[Step | Report], None]


class Run:
    """`admit` gives the case for a simpler input, if that is allowed. Without it none is tried.

    `observer` is told of each step, and of a failure before that is shrunk.
    """

    def __init__(
        self,
        subject: Subject,
        entry: Entry,
        cases: list[Case],
        options: Options,
        admit: Callable[[Case], Case | None] | None,
        reported: Reported | None,
        observer: Observer | None,
        executor: Executor | None,
    ) -> None:
        self.subject, self.entry, self.options, self.admit = subject, entry, options, admit
        self.started, self.observer = time.monotonic(), observer or (lambda event: None)
        deadline = self.started + options.seconds
        self.setting = Setting(subject, entry, options, reported, self.observer, deadline, executor)
        alpha = options.alpha * (1 - SHRINKING_SHARE if admit else 1) / len(cases)
        self.trials = [Trial(self.setting, case, alpha) for case in cases]
        for trial in self.trials:
            if not admit and not trial.case.invalid:
                with suppress(Unsupported):
                    trial.prepare()  # an input of the user's own that the claim refuses is an error

    def report(self) -> Report:
        steps, too_large = (
            list(product([Trial.screen, Trial.deepen], range(len(self.trials)))),
            float("inf"),
        )
        try:
            for step, index in tracked(steps, len(steps), "Drawing"):
                trial = self.trials[index]
                if trial.case.n > too_large and not trial.case.core:
                    trial.note = "a smaller input was already too much for one call"
                    continue
                trial = self._stepped(step, index)
                if trial.finding:
                    return self._failure(trial)
                if trial.status == "unchecked" and trial.case.n > MAX_TRACED_ITEMS:
                    too_large = trial.case.n
        except OutOfTime:
            for trial in self.trials:
                if trial.finding:  # the time ran out in the trace that followed it
                    return self._failure(trial)
            return self._conclude("inconclusive", self._time_needed())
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
        return self._pass(core)

    def _stepped(self, step: Callable[[Trial], None], index: int) -> Trial:
        step(trial := self.trials[index])
        if trial.finding and trial.setting.executor:
            # Copying a sampler to workers copies any generator of its own, which makes its draws
            # repeat. So only a failure that also happens in this process counts.
            self.setting = replace(self.setting, executor=None)
            trial = self.trials[index] = Trial(self.setting, trial.case, trial.alpha)
            trial.screen()
            trial.deepen()
        return trial

    def _conclude(
        self, verdict: Verdict, reason: str, shown: Trial | None = None, **fields: Any
    ) -> Report:
        checked, moments = (
            [trial.checked() for trial in self.trials],
            (shown or self.trials[0]).moments(),
        )
        report = Report(
            verdict, self.entry.name, reason, self.options, checked, moments=moments, **fields
        )
        if self.subject.takes_seeds:  # finding out would mean handing it the same seed twice
            return replace(report, replayable=None)
        if self._is_replayable((shown or self.trials[0]).case):
            return report
        note = "the sampler has randomness or state that the seed does not decide"
        return replace(report, replayable=False, notes=report.notes | {"Not replayable": note})

    def _is_replayable(self, case: Case) -> bool:
        """False if two fresh starts are seen to give different draws."""
        with suppress(OutOfTime, Stuck, Fault, Unsupported, MemoryError):
            trials = (Trial(replace(self.setting, used_seeds=set()), case, 1) for _ in range(2))
            one, other = (repr(trial.draw(min(case.screening_draws // 4, 16))) for trial in trials)
            return one == other
        return True

    def _pass(self, core: list[Trial]) -> Report:
        screened = sum(trial.status == "screened" for trial in self.trials)
        where = f"{len(core)} core inputs" if len(core) > 1 else str(core[0].case)
        rest = f" {screened} other inputs were screened, and showed no fault." if screened else ""
        reason = f"On {where}, {core[0].prepare().promise(self.options.tolerance)}{rest}"
        traced = [trial.comparison for trial in self.trials if trial.comparison]
        if not any(trial.comparison for trial in core):
            return self._conclude("pass", reason, notes={"No exact law": core[0].untraced})
        distance, untraced = max(c.distance for c in traced), max(c.trace.untraced for c in traced)
        exact = f"traced on {len(traced)} of the inputs, with a distance of {distance:.1g} at most"
        exact += f" and an untraced mass of {untraced:.1g} at most" * (untraced > 1e-12)
        notes = {"Exact law": exact, "Assumes": ASSUMPTIONS}
        return self._conclude("pass", reason, method="exact", distance=distance, notes=notes)

    def _failure(self, first: Trial) -> Report:
        assert first.finding
        unshrunk = Report("fail", self.entry.name, first.finding.text, self.options)
        self.observer(replace(unshrunk, counterexample=first.case, finding=first.finding))
        trial, follows = first, None
        with suppress(OutOfTime):
            for trial in self._shrinking(first):  # noqa: B007
                pass
        assert trial.finding
        with suppress(OutOfTime, Stuck, Fault, Unsupported, MemoryError):
            if trial.finding.kind not in (
                "exception",
                "accepted",
                "dependence",
                "order",
                "reported",
            ):
                follows = diagnosis.followed(self._witnesses(trial))
        is_exact, moments = trial.comparison and trial.finding.is_exact, trial.moments()
        if moments and moments.draws and follows:
            met = follows.claim(trial.case.weights, trial.case.k)
            moments = replace(moments, seen=met.inclusion, seen_pairs=met.pairs, draws=0)
        notes = {
            "Distance": str(trial.comparison) if is_exact else None,
            "Follows": follows and follows.name,
            "Bias": moments and diagnosis.bias(moments),
            "Assumes": ASSUMPTIONS if is_exact else None,
            "No exact law": trial.untraced,
        }
        return self._conclude(
            "fail",
            trial.finding.text,
            trial,
            method="exact" if is_exact else "statistical",
            distance=trial.comparison.distance if trial.comparison and is_exact else None,
            counterexample=trial.case,
            finding=trial.finding,
            follows=follows.name if follows else None,
            replay=self._replay(trial.case),
            notes={label: text for label, text in notes.items() if text},
        )

    def _shrinking(self, failed: Trial) -> Iterator[Trial]:
        """Ever simpler inputs that fail in the same way."""
        tried = {failed.case.identity}
        candidates = self.subject.simpler(failed.case)
        while self.admit and len(tried) <= SHRINKS and (candidate := next(candidates, None)):
            case = self.admit(candidate)
            if failed.case.invalid or not case or case.identity in tried:
                continue
            tried.add(case.identity)
            trial = Trial(self.setting, case, self.options.alpha * SHRINKING_SHARE / SHRINKS)
            trial.screen()
            assert failed.finding
            if not failed.finding.is_exact:
                trial.deepen()
            if trial.finding and trial.finding.is_like(failed.finding):
                yield (failed := trial)
                candidates = self.subject.simpler(case)

    def _witnesses(self, failed: Trial) -> Iterator[Trial]:
        """A small failing input may fit many laws, so the core inputs tell them apart."""
        if failed.case.n > MAX_TRACED_ITEMS:
            return
        yield failed
        for trial in self.trials:
            if trial.case.core and trial is not failed and trial.case.k > 1 and self.admit:
                if not trial.evidence:
                    trial.screen()
                if trial.status != "unsupported":
                    yield trial

    @property
    def _is_named_report(self) -> bool:
        return bool(self.setting.reported and self.setting.reported.beta == 1)

    def _replay(self, case: Case) -> str:
        claim = (
            repr(self.entry.name) if self.entry.name in NAMED or self._is_named_report else "claim"
        )
        weights = literal(case.weights) if case.is_small else "report.counterexample.weights"
        where = (
            "inputs=[report.counterexample]" if case.history else f"weights={weights}, k={case.k}"
        )
        keywords = "".join(f", {name}={value!r}" for name, value in self.options.stated().items())
        return f"bp.validate(sample, {claim}, {where}{keywords})"

    def _undecided(self, trial: Trial) -> str:
        if trial.status == "unchecked":
            return f"The core input with {trial.case} was not checked: {trial.note}."
        return f"On {trial.case}: {trial.prepare().shortfall(self.options.tolerance)}"

    def _time_needed(self) -> str:
        done = sum(trial.evidence.draws for trial in self.trials if trial.evidence)
        tolerance, needed = self.options.tolerance, 0
        for trial in self.trials:
            if trial.case.core:
                needed += (
                    trial.evidence.draws_needed(tolerance)
                    if trial.evidence
                    else int(12 / tolerance**2)
                )
            else:
                needed += trial.case.screening_draws
        needed = max(needed, 2 * done)
        pace = (time.monotonic() - self.started) / max(done, 1)
        duration = timedelta(seconds=round(pace * needed) + 1)
        return (
            f"The {self.options.seconds:g} s ran out after {done:,} draws, with no fault found. "
            f"A verdict takes about {needed:,} draws, or {duration} at this pace. "
            "Raise seconds or tolerance, or narrow the inputs."
        )
