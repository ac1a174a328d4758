"""A sampler of single batches and its claim, at one input."""

import math
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from batchproof import effort
from batchproof.calling.subject import Results, keeps
from batchproof.checks.check import ROUNDING, Check
from batchproof.checks.observations import Batches, of_lists
from batchproof.checks.rules import Required, WellFormed
from batchproof.claims.checklist import Terms
from batchproof.claims.claim import PAIR_LIMIT, Claim
from batchproof.claims.entry import Entry
from batchproof.engine.feed import Feed
from batchproof.engine.following import paths_at, require_few_outcomes
from batchproof.engine.protocol import Case, TraceReader, Unclaimed
from batchproof.engine.trial import Trial
from batchproof.exact.law import ExactLaw
from batchproof.findings import MISHAPS, Fault, Finding, Flaw, Unsupported
from batchproof.kinds.batches.search.scenario import Scenario
from batchproof.kinds.batches.search.screening import screening_draws
from batchproof.oracle import InputError
from batchproof.oracle.values import Indices, stacked
from batchproof.report import Report
from batchproof.report.result import Failure, Result
from batchproof.sharing import one_blas_thread
from batchproof.tracing import Trace, Untraceable

from . import diagnosis, explaining
from .causes import with_its_cause
from .reading import Reader, WithValues

if TYPE_CHECKING:
    from .kind import BatchKind


class BatchCase(Case):
    noun = "item"  # what a finding calls the things that a batch holds

    def __init__(self, kind: BatchKind, feed: Feed) -> None:
        super().__init__(feed)
        assert isinstance(feed.input, Scenario)
        self.kind, self.scenario, self.entry = kind, feed.input, kind.space.entry
        self.keeps_draws = self.scenario.n <= effort.TRACED_ITEMS

    @cached_property
    def claim(self) -> Claim:
        weights, k = self.scenario.weights, self.scenario.k
        pair_limit = PAIR_LIMIT if self.scenario.core else effort.SCREENED_PAIRS
        try:
            with one_blas_thread, self.feed.watched("claiming"):
                self.entry.require_unambiguous(weights, k)
                claim = self.entry.claim(weights, k, pair_limit)
                return claim.in_order() if self.session.options.ordered else claim
        except InputError as error:
            raise Unclaimed(error) if self.kind.space.is_searched else error from None

    def terms(self, alpha: float) -> Terms:
        return Terms(
            allow=self.session.options.allow + ROUNDING,
            alpha=alpha,
            rng=self.feed.stream.aside().rng,
            core=self.scenario.core,
            is_saved=self.feed.source.supply < math.inf,
            groups=self.kind.groups,
        )

    def checklist(self, entry: Entry, claim: Claim, terms: Terms) -> list[Check]:
        return entry.checks(claim, terms)

    def checks(self, alpha: float) -> list[Check]:
        claim, terms = self.claim, self.terms(alpha)
        with self.feed.watched("claiming"):
            checks = self.checklist(self.entry, claim, terms)
        if self.kind.require:
            checks.insert(1, Required(partial(first_break, self.kind.require), terms.is_saved))
        for check in checks:
            check.noun = self.noun
        return checks

    def screening_draws(self) -> int:
        calls = effort.WATCHED_CALLS if self.scenario.n <= 12 else 1
        return screening_draws(self.scenario, self.lines_of_a_call(calls), self.scenario.k)

    def lines_of_a_call(self, calls: int) -> int:
        """An input that the user gives gets its draws however many lines they take."""
        if self.kind.space.is_searched:
            return self.feed.lines_of_a_call(calls)
        self.feed.measure_cost()
        return 0

    def read(self, results: Results) -> Batches:
        if self.claim.size is None:  # then it takes a whole chunk to tell masks from indices
            self.kind.subject.meter.check()
        return self.read_by(self.kind.reader, results)

    def read_by(self, reader: Reader, results: Results) -> Batches:
        return reader.batches(results, self.claim.n, self.claim.size or self.claim.inclusion.sum())

    def require_traceable(self) -> None:
        if not self.entry.is_traced:
            raise Untraceable("this claim is checked on real draws")
        if not self.keeps_draws:
            raise Untraceable("the input is too large")

    def trace_reader(self, checks: list[Check], chunks: list[Batches]) -> TraceReader:
        self.require_traceable()
        require_few_outcomes(chunks, paths_at(self.feed))
        forms, reader = [one for one in checks if isinstance(one, WellFormed)], self.kind.reader

        @cache
        def formed(shape: tuple[int, ...], *entries: Any) -> Hashable:
            batch = self.read_by(reader.settled(), [np.reshape(entries, shape)])
            for form in forms:
                form.add(batch)
            return tuple(batch.rows[0].tolist())

        def outcome(result: Any) -> Hashable:
            result = result[0] if isinstance(result, WithValues) else result
            return formed(result.shape, *result.ravel().tolist())

        def law(trace: Trace) -> ExactLaw:
            return ExactLaw.of(of_lists(stacked(list(trace.masses)), self.scenario.n), trace)

        return TraceReader(outcome, law)

    def described(self, result: Result) -> Result:
        claim = self.claim
        has_pairs = claim.longest > 1 and (claim.law or claim.pairs is not None)
        if result.status == "passed" and has_pairs and claim.n > PAIR_LIMIT:
            result = replace(result, note=f"not checked: pairs, above {PAIR_LIMIT:,} items")
        is_given = self.scenario.core and not self.kind.space.is_searched
        return replace(result, origin=claim.origin, unseen=result.unseen if is_given else 0)

    def explained(self, failure: Failure, trial: Trial) -> Failure:
        failure = failure if self.entry.is_traced else replace(failure, untraced="")
        return explaining.with_its_bias(failure, trial, self.claim, self.noun)

    def diagnosed(self, failure: Failure, trial: Trial, others: list[Trial]) -> Failure:
        failure = self.with_the_law_that_fits(failure, trial, others)
        with suppress(*MISHAPS):
            return with_its_cause(failure, trial) if failure.finding.draws else failure
        return failure

    def with_the_law_that_fits(
        self, failure: Failure, trial: Trial, others: list[Trial]
    ) -> Failure:
        with suppress(*MISHAPS):
            if failure.finding.kind not in diagnosis.BEYOND_LAWS and self.keeps_draws:
                # A small failing input may fit many laws, so the core inputs tell them apart.
                others = others if self.kind.space.is_searched else []
                return replace(failure, follows=diagnosis.followed([trial, *others]))
        return failure

    def annotated(self, report: Report, trial: Trial) -> Report:
        if report.verdict != "fail":
            report = replace(report, moments=explaining.profile_of(trial, self.claim))
        return explaining.with_groups(report, trial)


def first_break(require: Callable[[Indices], object], batches: Batches) -> int | None:
    """The first row that breaks the user's own rule."""
    rows = range(len(batches))
    return next((at for at in rows if not keeps(require, batches.batch(at).astype(np.int64))), None)


class RefusalCase(Case):
    """An invalid input, on which every call must raise."""

    def checks(self, alpha: float) -> list[Check]:
        return []

    def screening_draws(self) -> int:
        return effort.REFUSALS

    def drawn(self, count: int) -> Batches:
        for _ in range(count):
            with suppress(Fault, Unsupported):
                results = self.feed.results(1)
                break
        else:
            return Batches(np.zeros((count, 0), dtype=np.int64), 0)
        return self.read(results)

    def read(self, results: Results) -> Batches:
        what = f"An invalid input gave {results[0]} instead of an error: {self.feed.input.invalid}."
        raise Fault(Finding(Flaw.ACCEPTED, what))

    def described(self, result: Result) -> Result:
        return replace(result, note="refused, as it must be")
