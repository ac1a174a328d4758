"""A sampler of outcomes and its claim, at one input."""

import math
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from batchproof import effort
from batchproof.calling.subject import Results, keeps
from batchproof.checks.check import ROUNDING, Check, Limit
from batchproof.checks.likeness import References
from batchproof.checks.observations import Batches
from batchproof.checks.outcomes import Spread
from batchproof.checks.rules import Required
from batchproof.claims.checklist import Terms, lawless_recurrences
from batchproof.engine.feed import Feed
from batchproof.engine.following import paths_at, require_few_outcomes
from batchproof.engine.protocol import Case, TraceReader, Unclaimed
from batchproof.exact.law import CONFIRMING_DRAWS, ExactLaw
from batchproof.findings import Fault, Finding, Flaw
from batchproof.options import Options
from batchproof.oracle import InputError
from batchproof.report import Report
from batchproof.report.result import Result
from batchproof.tracing import Trace, Untraceable

from .arguments import Arguments
from .claims import Probabilities
from .closeness import TOO_VARIED, Closeness
from .known import KnownOutcomes, Possible, variation_limit
from .paired import Events, Features, Pairing, SameOutcomes, SamePairs, SameParts
from .parts import Catalogue
from .reference import Plain, fits
from .values import has_floats, thawed, written

if TYPE_CHECKING:
    from batchproof.engine.trial import Trial

    from .kind import OutcomeKind

CONSTANT = "its outcome never varies, and the strategy gave no input where it does. Widen that"


class OutcomeCase(Case):
    keeps_draws = True

    def __init__(self, kind: OutcomeKind, feed: Feed) -> None:
        super().__init__(feed)
        assert isinstance(feed.input, Arguments)
        self.kind, self.arguments, self.catalogue = kind, feed.input, Catalogue()
        self.rng = feed.stream.aside().rng
        self.law: Trace | None = None  # of the claim, if it is known
        self.unknown = ""  # why it is not
        self.closeness: Closeness | None = None

    @cached_property
    def plain(self) -> Plain:
        assert self.kind.reference
        return Plain(Feed(self.session, self.kind.reference, self.arguments, self.rng.spawn(1)[0]))

    @property
    def origin(self) -> str:
        if not self.kind.reference:
            return "the law as given"
        return "the reference's traced law" if self.law else "the reference's own draws"

    def _find_the_law(self) -> None:
        if isinstance(self.kind.promise, Probabilities):
            with self.feed.watched("claiming"):
                self.law = Trace(self.kind.promise.at(self.arguments.copier()()), 0)
            return
        is_core = self.arguments.core
        checked = effort.CORE_REFERENCE_DRAWS if is_core else effort.REFERENCE_DRAWS
        draws = self.kind.usual_draws(Options.tolerance) if is_core else effort.SMALL_SCREEN
        try:
            law = self.plain.law(checked, draws, paths_at(self.feed))
        except Untraceable as reason:
            self.unknown = f"the reference has none, since {reason}"
            return
        if law.untraced <= max(self.session.options.allow, ROUNDING):
            self.law = law
        else:
            self.unknown = f"the reference's trace leaves a mass of {law.untraced:.1g} untraced"

    def checks(self, alpha: float) -> list[Check]:
        try:
            self._find_the_law()
        except InputError as error:
            raise Unclaimed(error) if self.kind.is_searched else error from None
        allow = self.session.options.allow + ROUNDING + (self.law.untraced if self.law else 0)
        terms = Terms(allow=allow, alpha=alpha, rng=self.rng)
        checks, limit = self._against_the_law(allow)
        # Where the law itself is bounded, references serve only to find a fault early.
        most = effort.PAIRED_DRAWS if limit else math.inf
        references = References(self._references, self.origin)
        pairing = Pairing(self.catalogue, references, self.kind.claim, most)
        if not limit:
            limit = self.closeness = Closeness(pairing)
        kinds: list[type[Events]] = (
            [SameParts, SamePairs] if self.law else [SameOutcomes, SameParts, SamePairs]
        )
        events = [kind(pairing, allow) for kind in kinds]
        checks += [*events, Features(pairing, allow, events)]
        checks += [Required(self._first_break, is_saved=False)] if self.kind.require else []
        return [*checks, *lawless_recurrences(terms), limit]

    def _against_the_law(self, allow: float) -> tuple[list[Check], Limit | None]:
        if not self.law:
            return [], None
        self.catalogue.numbered(self.law.masses)
        chances = np.array(list(self.law.masses.values()))
        self.cumulative = chances.cumsum() / chances.sum()
        outcomes = KnownOutcomes(self.catalogue, chances, self.origin, allow)
        possible = (
            [] if self.law.untraced else [Possible(self.catalogue, len(chances), self.origin)]
        )
        return [*possible, outcomes, Spread(outcomes)], variation_limit(chances, allow)

    def _references(self, batches: Batches) -> Batches:
        if not self.law:
            return self.catalogue.numbered(self.plain.outcomes(len(batches)))
        numbers = self.cumulative[:-1].searchsorted(self.rng.random((len(batches), 1)), "right")
        return replace(batches, rows=numbers)

    def _first_break(self, batches: Batches) -> int | None:
        require, outcomes = self.kind.require, self.catalogue.outcomes
        assert require
        for number in dict.fromkeys(batches.rows[:, 0].tolist()):
            if not keeps(require, thawed(outcomes[number])):
                what = f"The outcome {written(outcomes[number])} breaks the required rule."
                raise Fault(Finding(Flaw.REQUIRED, what))
        return None

    def screening_draws(self) -> int:
        if self.arguments.core:
            self.feed.measure_cost()
            return 2 * effort.SMALL_SCREEN
        cost = 10 + 0.2 * self.feed.lines_of_a_call(1) + 0.05 * self.arguments.size  # as µs
        return int(np.clip(effort.SCREEN_WORK / cost, effort.LEAST_SCREEN, effort.SMALL_SCREEN))

    def read(self, results: Results) -> Batches:
        batches = self.catalogue.numbered(results)
        self.kind.note(self.catalogue.outcomes)
        return batches

    def trace_reader(self, checks: list[Check], chunks: list[Batches]) -> TraceReader:
        if not (claimed := self.law):
            raise Untraceable(self.unknown)
        require_few_outcomes(chunks, paths_at(self.feed))

        def law(trace: Trace) -> ExactLaw:
            outcomes = self.catalogue.numbered(outcome for (outcome,) in trace.masses)
            untraced = trace.untraced + claimed.untraced
            relies_on = trace.relies_on | claimed.relies_on
            return ExactLaw.of(outcomes, Trace(trace.masses, untraced, relies_on))

        return TraceReader(lambda outcome: (outcome,), law)  # as None stands for a call that raised

    def doubt(self, draws: int) -> str:
        """A fail against the reference's trace stands only if as many real draws fit that."""
        if self.kind.reference and (doubt := self.kind.reference.caller.doubt):
            return f"Look at the reference. {doubt}"
        if (doubt := super().doubt(draws)) or not (self.law and self.kind.reference):
            return doubt
        count = min(max(draws, effort.SMALL_SCREEN), CONFIRMING_DRAWS)
        if fits(self.law, self.plain.outcomes(count)):
            return ""
        return "The reference's real draws do not follow its traced law. Give trace=False."

    def annotated(self, report: Report, trial: Trial) -> Report:
        if report.verdict == "fail" and has_floats(self.catalogue.outcomes[-1:]):
            note = "are compared exactly. Round any that the two sides compute in different ways"
            return replace(report, notes=report.notes | {"Floats": note})
        return report

    def described(self, result: Result) -> Result:
        result = replace(result, origin=self.origin)
        is_unbounded = result.core and result.status == "screened" and not result.suspected
        if is_unbounded and self.closeness and self.closeness.is_hopeless():
            return replace(result, status="unchecked", note=TOO_VARIED)
        if self.kind.is_searched and result.status == "passed" and len(self.catalogue.outcomes) < 2:
            return replace(result, status="unchecked", note=CONSTANT)
        return result
