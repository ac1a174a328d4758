"""The work on one input: a screen by draws, a trace, and more draws where they are needed."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from batchproof.catalog import Entry
from batchproof.claim import Claim, Unsupported
from batchproof.impls import Table
from batchproof.oracle import InputError
from batchproof.oracle.values import Array
from batchproof.tracing import Trace, Untraceable

from . import remote
from .batches import are_binary
from .cases import Case
from .evidence import Evidence
from .exact import Comparison
from .options import Options
from .randomness import Stream
from .report import Checked, Fault, Finding, Moments, Status
from .reported import Reported, ReportedEvidence
from .subject import Subject
from .watchdog import Stuck, watching

PATIENCE = 16  # times the planned draws, after which an undecided input is given up
CORE_PATHS, OTHER_PATHS = 3000, 400  # the most paths that are traced
MAX_TRACED_ITEMS = 20


@dataclass(frozen=True)
class Step:
    """What a run is about to do."""

    case: Case
    tracing: bool


@dataclass(frozen=True)
class Setting:
    """What the trials of one run share."""

    subject: Subject
    entry: Entry
    options: Options
    reported: Reported | None
    observer: Callable[[Step], None]
    deadline: float
    executor: Executor | None
    gives_masks: list[bool] = field(default_factory=list)  # settled by the first input that can
    used_seeds: set[int] = field(default_factory=set)


@dataclass(eq=False)
class Trial:
    setting: Setting
    case: Case
    alpha: float

    status: Status = "unchecked"
    note: str = "the time ran out"
    finding: Finding | None = None
    evidence: Evidence | None = None
    comparison: Comparison | None = None
    untraced: str = ""  # why there is no comparison
    refusal: InputError | None = None  # of the claim, for this input

    def __post_init__(self) -> None:
        self.subject, self.entry = self.setting.subject, self.setting.entry
        self.options = self.setting.options
        self._stream = Stream(self.case.rng(self.options.seed), self.setting.used_seeds)
        self._globals = self._stream.aside()
        self._source = self.subject.source(self.case, self._stream)

    def prepare(self) -> Evidence:
        if self.evidence is None:
            self.entry.require_unambiguous(self.case.weights, self.case.k)
            claim, allow = self.entry.claim(self.case.weights, self.case.k), self.options.allow
            claim = claim.in_order() if self.options.ordered else claim
            if reported := self.setting.reported:
                self.evidence = ReportedEvidence(claim, reported, self.alpha, allow)
            else:
                self.evidence = self.subject.evidence(claim, self.alpha, allow)
        return self.evidence

    @contextmanager
    def _watched(self, progress: Callable[[], int], tracing: bool) -> Iterator[None]:
        self.setting.observer(Step(self.case, tracing))
        # A core input may take all the time, since no verdict is possible without it.
        patience = np.inf if self.case.core else self.options.seconds / 20
        with watching(self.setting.deadline, patience, progress):
            yield

    def draw(self, count: int) -> list[Array]:
        """At the smallest inputs a mask looks like indices, so a larger input decides."""
        draws, n, settled = self._drawn(count), self.case.n, self.setting.gives_masks
        if not settled and n > max(self.case.k, 2):
            settled.append(
                all(isinstance(draw, np.ndarray) and are_binary(draw[None], n) for draw in draws)
            )
        if any(settled):
            return [draw == 1 if are_binary(draw[None], n) else draw for draw in draws]
        return draws

    def _drawn(self, count: int) -> list[Array]:
        if executor := self.setting.executor:
            with self._watched(time.monotonic_ns, tracing=False):  # a queue is not a stuck call
                return remote.draw(executor, self.subject, self.case, self._stream, count)
        batches: list[Array] = []
        self._globals.seed_globals()
        with self._watched(batches.__len__, tracing=False):
            self._source.draw(count, batches, self.setting.deadline)
        return batches

    @contextmanager
    def _ending(self) -> Iterator[None]:
        """Record whatever ends the work on this input early."""
        try:
            yield
        except Fault as fault:
            self.status, self.finding, self.note = "failed", fault.finding, ""
        except Unsupported as refusal:
            self.status, self.note = "unsupported", str(refusal)
        except MemoryError:
            self.status, self.note = "unchecked", "a call ran out of memory"
        except Stuck:
            self.status, self.note = "unchecked", "a call timed out"

    def screen(self) -> None:
        if self.case.invalid:
            with self._ending():
                self._expect_refusal()
            return
        try:
            evidence = self.prepare()
        except (InputError, Unsupported, MemoryError) as error:
            self.status, self.note = "unsupported", f"the claim cannot be built: {error}"
            self.refusal = error if isinstance(error, InputError) else None
            return
        draws: list[Array] = []
        with self._ending():
            while evidence.draws < self.case.screening_draws:
                draws += (lot := self.draw(evidence.next_lot(self.case.screening_draws)))
                evidence.add(lot)
            self.status, self.note = "screened", ""
        if self.status == "screened" or (self.finding and self.finding.is_of_rate):
            self._trace(evidence.claim, draws)

    def _expect_refusal(self) -> None:
        for _ in range(20):
            try:
                (batch,) = self.draw(1)
            except (Fault, Unsupported):
                continue
            text = f"An invalid input gave {batch} instead of an error: {self.case.invalid}."
            raise Fault(Finding("accepted", text))
        self.status, self.note = "screened", "refused, as it must be"

    def _trace(self, claim: Claim, draws: list[Array]) -> None:
        def is_damning(trace: Trace) -> bool:
            if trace.untraced > 0.5:
                raise Untraceable("it has too many paths")
            return Comparison(trace, claim).finding(self.options.allow) is not None

        try:
            if not self.options.trace:
                raise Untraceable("tracing is off")
            if self.setting.reported:
                raise Untraceable("reported values are checked on real draws")
            if claim.n > MAX_TRACED_ITEMS:
                raise Untraceable("the input is too large")
            budget = CORE_PATHS if self.case.core else OTHER_PATHS
            with self._watched(lambda: self._source.calls, tracing=True):
                trace = self._source.trace(claim, budget, is_damning)
            comparison = Comparison(trace, claim)
            finding = comparison.finding(self.options.allow)
            if (finding or self.finding) and not _agrees(trace, draws, claim.n):
                raise Untraceable("real draws do not follow the traced law")
        except (Untraceable, Stuck, MemoryError) as reason:
            self.untraced = str(reason) or "a traced call timed out"
            return
        self.comparison = comparison
        if finding:
            self.status, self.finding = "failed", finding

    def deepen(self) -> None:
        """Draw until the bound meets the tolerance, if this is core, and while doubt remains."""
        if self.status != "screened" or self.case.invalid:
            return
        evidence, core, tolerance = self.prepare(), self.case.core, self.options.tolerance
        most = PATIENCE * max(evidence.draws_needed(tolerance) // 2 if core else 0, evidence.draws)
        with self._ending():
            while evidence.draws < most and (
                evidence.is_suspicious or (core and not evidence.is_within(tolerance))
            ):
                evidence.add(self.draw(evidence.next_lot(self.case.screening_draws)))
            if core and evidence.is_within(tolerance):
                self.status = "passed"

    def moments(self) -> Moments | None:
        """The inclusion and the pairs: as traced if they were, and otherwise as drawn."""
        if not self.evidence or not self.evidence.draws:
            return None
        drawn, traced = self.evidence.moments(), self.comparison
        if traced and traced.trace.untraced < traced.distance / 100:
            return replace(drawn, seen=traced.inclusion, seen_pairs=traced.pairs, draws=0)
        return drawn

    def checked(self) -> Checked:
        evidence, fields = self.evidence, dict[str, Any](note=self.note, untraced=self.untraced)
        if evidence and self.status in ("passed", "screened"):
            fields["bound"] = evidence.bound(self.options.tolerance)
            fields["note"] = "; ".join(f"not checked: {what}" for what in evidence.unchecked)
        if self.comparison:
            fields |= {
                "distance": self.comparison.distance,
                "untraced_mass": self.comparison.trace.untraced,
            }
        draws = evidence.draws if evidence else 0
        return Checked(str(self.case), self.case.core, self.status, draws, **fields)


def _agrees(trace: Trace, draws: list[Array], n: int) -> bool:
    """Whether real draws could have come from the traced law."""
    formed = {batch: mass for batch, mass in trace.masses.items() if batch is not None}
    total = sum(formed.values())
    try:
        law = Table(list(formed), [mass / total for mass in formed.values()], n)
        inclusion = np.maximum(law.inclusion(), 1e-300)
        claim = Claim(inclusion, size=None, distinct=False, law=law.law)
        Evidence(claim, alpha=1e-3, allow=1 - total + 1e-6).add(draws)
    except (Fault, InputError):
        return False
    return True
