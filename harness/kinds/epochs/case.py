"""A sampler of epochs and its claim, at one input."""

import math
from collections.abc import Callable, Hashable
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import cache, partial
from itertools import combinations
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from batchproof import effort
from batchproof.calling.subject import Misuse, Results
from batchproof.checks.check import Check
from batchproof.checks.means import Means
from batchproof.checks.observations import Batches
from batchproof.checks.rules import WellFormed
from batchproof.claims.checklist import Terms
from batchproof.claims.claim import Claim
from batchproof.claims.entry import Entry
from batchproof.engine.budget import Budget
from batchproof.engine.feed import Feed
from batchproof.engine.protocol import TraceReader
from batchproof.engine.trial import Trial
from batchproof.findings import MISHAPS, Fault, Finding, Flaw, Unsupported
from batchproof.kinds.batches.case import BatchCase
from batchproof.kinds.batches.kind import BatchKind
from batchproof.kinds.batches.reading import Reader, WithValues
from batchproof.kinds.batches.search.screening import screening_draws
from batchproof.kinds.epochs.checks.coverage import Coverage
from batchproof.kinds.epochs.checks.epochs import EpochBatches, Occasion
from batchproof.kinds.epochs.checks.noise import SharedNoise
from batchproof.kinds.epochs.checks.steps import FullBatches
from batchproof.kinds.epochs.checks.views import PLACES, RankView
from batchproof.kinds.epochs.loaders.indexed import ASK
from batchproof.report.result import Failure, Result
from batchproof.tracing import Trace, Untraceable

from .checklist import epoch_checks
from .epoch import Epoch
from .exact import EpochLaw
from .runs import Runs
from .setups import Setup

if TYPE_CHECKING:
    from .subject import InEpochs

SEEDING = {
    False: "It was not seen where each process has its global generators seeded alike. If your "
    "script does that, do it in build too, as with torch.manual_seed(seed).",
    True: "It was seen only where each process has its global generators seeded alike, on all "
    "ranks and after each restart. If your script does not, seed them in build as it does.",
}


class EpochCase(BatchCase):
    """Under a law. A rank's last batch may be short, and is then only checked for its form."""

    replayed_draws = 2

    def __init__(self, kind: BatchKind, feed: Feed) -> None:
        super().__init__(kind, feed)
        # An epoch may be large. But among one or two items, only many draws tell masks apart.
        self.first_chunk = 4 if self.scenario.n > 2 else math.inf
        self.latest: EpochBatches | None = None

    def checklist(self, entry: Entry, claim: Claim, terms: Terms) -> list[Check]:
        return epoch_checks(claim, terms, self.scenario.ranks // self.subject.replicas)

    def checks(self, alpha: float) -> list[Check]:
        return super().checks(alpha) + ([SharedNoise()] if self.subject.noise else [])

    @property
    def subject(self) -> InEpochs:
        return cast("InEpochs", self.kind.subject)

    def screening_draws(self) -> int:
        return screening_draws(self.scenario, self.lines_of_a_call(1), self.scenario.n)

    def drawn(self, count: int) -> Batches:
        if isinstance(source := self.feed.source, Runs):
            if not source.epochs:
                self.feed.peek()
            if source.has_slow_workers and self.feed.early:
                # Two epochs tell how long the rest would take, and may show a fault first.
                count = min(count, max(len(self.feed.early), 2))
            else:
                source.require_time_for(self.subject.usual_draws(self.session.options.tolerance))
        return super().drawn(count)

    def read(self, results: Results) -> Batches:
        epochs = super().read(results)
        assert isinstance(epochs, EpochBatches)
        self.latest = epochs
        return epochs

    def read_by(self, reader: Reader, results: Results) -> EpochBatches:
        size, ranks = self.claim.size or 0, len(results[0].ranks)
        if not all(any(epoch.ranks) for epoch in results):
            if self.claim.n < size * ranks:
                raise Unsupported("there are too few items for one step")
            raise Fault(Finding(Flaw.MALFORMED, "An epoch has no batch."))
        epochs = self.epochs(reader, results, self.claim.inclusion.sum())
        if np.all(epochs.is_short):
            raise Unsupported("an epoch is shorter than one batch")
        return epochs

    def epochs(self, reader: Reader, results: Results, mean_size: float) -> EpochBatches:
        claim, subject = self.claim, self.subject
        if claim.order and not all(epoch.is_in_order for epoch in results):
            raise Misuse(
                f"Order is claimed, but real batches have another than their indices. {ASK}"
            )
        lengths = np.array([[len(batches) for batches in epoch.ranks] for epoch in results])
        batches = [batch for epoch in results for of_rank in epoch.ranks for batch in of_rank]
        read = partial(reader.batches, n=claim.n, size=mean_size)
        try:
            rows = read(batches).rows if batches else np.zeros((0, 1), np.int64)
        except Fault:
            _blame_a_rank(results, read)
            raise
        units = np.arange(len(results)).repeat(lengths.sum(axis=1))
        occasions = [epoch.occasion for epoch in results]
        noise = [one for epoch in results for of_rank in epoch.noise or [] for one in of_rank]
        epochs = EpochBatches(
            rows,
            claim.n,
            units=units,
            lengths=lengths,
            occasions=occasions,
            noise=noise,
            workers=results[0].workers,
        )
        subject.confirm(epochs, claim)
        return replace(epochs, is_short=epochs.is_last & (epochs.sizes < (claim.size or 0)))

    def trace_reader(self, checks: list[Check], chunks: list[Batches]) -> TraceReader:
        self.require_traceable()
        # Copies, since these rules count what they are shown.
        rules = deepcopy(
            [one for one in checks if isinstance(one, WellFormed | FullBatches | Coverage)]
        )

        @cache
        def formed(*batches: tuple[Any, ...]) -> Hashable:
            epoch = self.read_by(self.kind.reader.settled(), [_as_epoch(batches)])
            for rule in rules:
                rule.add(epoch)
            return tuple(tuple(row[row < epoch.n].tolist()) for row in epoch.rows)

        def outcome(epoch: Epoch) -> Hashable:
            (batches,) = epoch.ranks
            items = (batch[0] if isinstance(batch, WithValues) else batch for batch in batches)
            return formed(*(tuple(batch.ravel().tolist()) for batch in items))

        return TraceReader(outcome, self.law, effort.STEPS_OF_AN_EPOCH)

    def law(self, trace: Trace) -> EpochLaw:
        size = self.claim.size or 0
        if not all(max(map(len, batches), default=-1) >= size for batches in trace.masses):
            raise Untraceable("an epoch may have no full batch")
        # These are indices, even if the loader gives masks.
        epochs = self.read_by(Reader(gives_masks=False), list(map(_as_epoch, trace.masses)))
        return EpochLaw.of(epochs, trace)

    def described(self, result: Result) -> Result:
        return replace(super().described(result), averaged=" in the mean over an epoch")

    def explained(self, failure: Failure, trial: Trial) -> Failure:
        failure, finding = super().explained(failure, trial), failure.finding
        if whose := self.scenario.ranks > 1 and self._whose(finding, trial):
            finding = replace(finding, advice=f"{whose} {finding.advice}")
        return replace(failure, finding=finding)

    def _whose(self, finding: Finding, trial: Trial) -> str:
        """A sentence on the ranks in which a finding shows, if the draws tell."""
        epochs, evidence = self.latest, trial.evidence
        view = evidence.failed and evidence.failed.view  # a broken rule names its rank itself
        if not view or isinstance(view, RankView) or not epochs:
            return ""
        if view in PLACES:
            ranks = np.unique(view.of(replace(epochs, rows=epochs.ranks[:, None])).rows)
            return f"That batch is of rank {ranks[0]}." if len(ranks) == 1 else ""
        last = epochs.units == epochs.count - 1
        of_ranks = [epochs.rows[last & (epochs.ranks == r)] for r in range(epochs.lengths.shape[1])]
        for (one, ours), (other, theirs) in combinations(enumerate(of_ranks), 2):
            if ours.size >= 8 and np.array_equal(ours, theirs):
                return f"In the last epoch, ranks {one} and {other} gave the same batches."
        checks = [one for one in evidence.of_kind(Means) if isinstance(one.view, RankView)]
        worst = max(checks, key=lambda check: check.suspicion(), default=None)
        is_clear = worst and worst.suspicion() > effort.LINGERING
        return f"It shows most in {worst.view.place}." if worst and is_clear else ""

    def diagnosed(self, failure: Failure, trial: Trial, others: list[Trial]) -> Failure:
        failure = self.with_the_part_of_seeds(failure, trial)
        return self.with_the_law_that_fits(failure, trial, others)

    def with_the_part_of_seeds(self, failure: Failure, trial: Trial) -> Failure:
        """Say so if the fault goes away where only the seeds of the global generators change."""
        setup, finding = self.scenario, failure.finding
        if not isinstance(setup, Setup) or (setup.ranks < 2 and not self.subject.resume):
            return failure
        draws = max(4 * trial.draws, effort.SCREENED_EPOCHS)

        def tried(alike: bool) -> Trial:
            session = replace(self.session, used_seeds=set())
            again = Trial(self.kind, session, replace(setup, are_seeded_alike=alike), Budget(0.01))
            with suppress(*MISHAPS):
                again.draw_just(draws)
            return again

        other = tried(not setup.are_seeded_alike)
        if other.finding or other.draws < draws or not tried(setup.are_seeded_alike).finding:
            return failure
        advice = f"{finding.advice} {SEEDING[setup.are_seeded_alike]}".strip()
        return replace(failure, finding=replace(finding, advice=advice))


def _as_epoch(batches: tuple[Any, ...]) -> Epoch:
    return Epoch([[np.array(batch) for batch in batches]], Occasion(0))


def _blame_a_rank(epochs: Results, read: Callable[[Results], object]) -> None:
    """Read each rank's batches alone, to say whose are malformed."""
    for epoch in epochs:
        for rank, batches in enumerate(epoch.ranks):
            try:
                if batches and len(epoch.ranks) > 1:
                    read(batches)
            except Fault as fault:
                place = f"{epoch.occasion}, on rank {rank}"
                raise Fault(replace(fault.finding, place=place)) from None
