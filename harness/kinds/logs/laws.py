"""A log under a law of batches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from batchproof import effort
from batchproof.calling.randomness import Stream
from batchproof.calling.subject import Results, Source
from batchproof.checks.betting import CONFIDENCE
from batchproof.checks.observations import PIECE, of_lists, pieces
from batchproof.claims.checklist import form
from batchproof.claims.claim import Claim
from batchproof.claims.entry import Entry
from batchproof.engine.feed import Feed
from batchproof.engine.protocol import Case
from batchproof.findings import counted
from batchproof.kinds.batches.case import BatchCase
from batchproof.kinds.batches.kind import BatchKind
from batchproof.kinds.batches.search.scenario import Scenario
from batchproof.kinds.batches.search.space import InputSpace
from batchproof.kinds.batches.subject import OfIndices
from batchproof.kinds.epochs.case import EpochCase
from batchproof.kinds.epochs.checks.epochs import Occasion
from batchproof.kinds.epochs.epoch import Epoch
from batchproof.kinds.epochs.subject import InEpochs
from batchproof.oracle.values import Array, Floats, Indices

from .buckets import Buckets
from .cuts import Cut, Inference, stated_cut
from .gaps import gaps_in, logged_worlds
from .kind import NAME, Account, Logged
from .log import Log
from .observed import PlacedBatches
from .outline import Outline
from .signs import lacks_repeats, of_short_batches, without_repeats


@dataclass(frozen=True)
class Claimed:
    """A law at the input that the log was drawn from."""

    entry: Entry
    weights: Floats
    k: int
    groups: Any
    require: Callable[[Indices], object] | None
    tolerance: float
    buckets: Buckets | None = None
    folded: Claimed | None = None  # the same law in buckets, for where no pass is to be had

    @cached_property
    def claim(self) -> Claim:
        return self.entry.claim(self.weights, self.k, pair_limit=0)

    @property
    def n(self) -> int:
        return self.buckets.n if self.buckets else self.weights.shape[-1]

    def are_too_few(self, epochs: int) -> bool:
        """For a pass, since a wholly wrong epoch at the rate `tolerance` may not be among them."""
        return epochs < effort.FEW_EPOCHS and (1 - self.tolerance) ** epochs > 1 - CONFIDENCE

    def require_form(self, log: Log, may_be_short: Array | None = None) -> None:
        """Of every batch as it was drawn, where the other checks see only some, or buckets."""
        claim, buckets = self.claim, self.buckets
        rule = form(claim)
        if buckets:
            rule = replace(rule, possible=np.ones(1, dtype=bool), distinct=buckets.are_distinct)
        for rows, _ in pieces(log.sizes, max(PIECE, len(rule.possible))):
            some = log.only(np.arange(rows.start, rows.stop))
            is_short = None if may_be_short is None else may_be_short[rows]
            rule.add(
                PlacedBatches(
                    of_lists(some.batches(), self.n).rows, self.n, is_short=is_short, log=some
                )
            )

    def kind(self, subject: OfIndices, ranks: int = 0) -> BatchKind:
        scenario = Scenario(self.weights, self.k, ranks=ranks, core=True, name=NAME)
        subject = subject.under(self.entry)
        return BatchKind(
            subject, InputSpace(self.entry, [scenario], subject), self.groups, self.require
        )


class Readings:
    """Epochs are independent, and the steps within one need not be.

    Steps give far more observations, so they come first unless the log shows them to be dependent.
    """

    def __init__(self, log: Log, claimed: Claimed, length: int | None) -> None:
        self.log, self.claimed = log, claimed
        size, inference = claimed.claim.size, Inference(log, claimed.n)
        if stated := None if length == 1 else stated_cut(log, length):
            self.cuts = [stated]
            is_of_passes = bool(length) or log.has_whole_epochs or lacks_repeats(inference, stated)
        elif length or size is None:
            self.cuts, is_of_passes = [], False
        else:
            self.cuts = of_short_batches(inference, size) or without_repeats(inference)
            is_of_passes = bool(self.cuts)
        self.is_by_step = claimed.claim.is_independent or not is_of_passes

    def __iter__(self) -> Iterator[BatchKind]:
        log, claimed = self.log, self.claimed
        if self.is_by_step:
            yield self._by_step() if log.width > 1 else self.pooled()
        for cut in [] if claimed.claim.is_independent else self.cuts:
            outline = Outline(log, cut, claimed.n)
            account = Account(log, claimed.n, outline.count, outline.reading, outline.gaps)
            claimed = (
                self.claimed.are_too_few(outline.count) and self.claimed.folded
            ) or self.claimed
            epochs = LoggedUnits(
                account, claimed, outline.units, outline.occasions, _are_last(log, cut)
            )
            yield claimed.kind(epochs, log.width)

    @property
    def may_pool(self) -> bool:
        return self.is_by_step and self.log.width > 1

    def _by_step(self) -> BatchKind:
        """The ranks of one step need not be independent either, and each is tested alone too."""
        account = self._of_full_batches(f"independent steps of {self.log.width:,} ranks")
        times, units = np.unique(account.log.times, return_inverse=True)
        occasions = list(map(Occasion, range(len(times))))
        steps = LoggedUnits(replace(account, supply=len(times)), self.claimed, units, occasions)
        steps.unit = "steps"
        return self.claimed.kind(steps, self.log.width)

    def pooled(self) -> BatchKind:
        """Each batch as an observation, which bounds the error sooner than whole steps do."""
        width = self.log.width
        account = self._of_full_batches(f"independent batches of {width:,} ranks" * (width > 1))
        in_time = account.log.only(np.argsort(account.log.times, kind="stable"))
        return self.claimed.kind(LoggedBatches(replace(account, log=in_time), self.claimed))

    def _of_full_batches(self, reading: str) -> Account:
        """Without those that are short since an epoch ended, or since the run was stopped."""
        log, n, cut = self.log, self.claimed.n, next(iter(self.cuts), None)
        gaps = Outline(log, cut, n).gaps if cut else gaps_in(log, logged_worlds(log))
        is_last = _are_last(log, cut)
        is_short = is_last & (log.sizes < (self.claimed.claim.size or 0))
        if is_short.any() and not is_short.all():
            shorts = counted(int(is_short.sum()), "short last batch", "short last batches")
            log = log.only(np.flatnonzero(~is_short))
            log = replace(log, readings=[*log.readings, f"without {shorts}"])
        # The mask of a single item has a 1, which is no stray index.
        return Account(log, max(n, 2), len(log), reading, gaps)


def _are_last(log: Log, cut: Cut | None) -> Array:
    """For each batch, whether it ends its rank's epoch, or a log that a kill may have cut."""
    is_last = (np.diff(log.ranks, append=-1) != 0) & bool(cut or log.timeline.is_numbered)
    if cut:
        is_last[:-1] |= np.diff(cut.epochs) != 0
    return is_last


@dataclass
class LoggedBatches(OfIndices):
    account: Account
    claimed: Claimed

    def source(self, scenario: Scenario, stream: Stream) -> Source:
        buckets = self.claimed.buckets
        account = buckets.annotated(self.account) if buckets else self.account
        return Logged(scenario, stream, account, self.results)

    def results(self, start: int, count: int) -> Results:
        if not start and self.claimed.buckets:
            self.claimed.require_form(self.account.log)
        return self._batches(np.arange(start, start + count))

    def _batches(self, rows: Indices) -> Results:
        log, buckets = self.account.log.only(rows), self.claimed.buckets
        return (replace(log, items=buckets.of(log.items)) if buckets else log).batches()

    def case(self, kind: BatchKind, feed: Feed) -> Case:
        return self._named(BatchCase(kind, feed))

    def _named(self, case: BatchCase) -> BatchCase:
        case.noun = "bucket" if self.claimed.buckets else case.noun
        return case


@dataclass
class LoggedUnits(LoggedBatches, InEpochs):
    """Each observation is an epoch, or a step of all the ranks."""

    units: Indices  # of each batch
    occasions: list[Occasion]
    may_be_short: Array | None = None  # for each batch

    def __post_init__(self) -> None:
        log = self.account.log
        rows = np.arange(len(log))
        if self.claimed.are_too_few(len(self.occasions)):
            firsts = np.full(len(self.occasions), log.length)
            np.minimum.at(firsts, self.units, log.times)
            stride = max(len(log.items) // effort.ITEMS_OF_FEW_EPOCHS, 1)
            rows = rows[(log.times - firsts[self.units]) % stride == 0]
        self.order = rows[np.argsort(self.units[rows], kind="stable")]
        cells = self.units * self.account.log.width + self.account.log.ranks
        self.starts = np.searchsorted(
            cells[self.order], range(len(self.occasions) * self.account.log.width + 1)
        )

    def results(self, start: int, count: int) -> Results:
        if not start:
            self.claimed.require_form(self.account.log, self.may_be_short)
        width = self.account.log.width
        starts = self.starts[start * width : (start + count) * width + 1]
        batches = self._batches(self.order[starts[0] : starts[-1]])
        of_ranks = [list(batches[a:b]) for a, b in pairwise((starts - starts[0]).tolist())]
        return [
            Epoch(of_ranks[at * width : (at + 1) * width], self.occasions[start + at])
            for at in range(count)
        ]

    def case(self, kind: BatchKind, feed: Feed) -> Case:
        return self._named(EpochCase(kind, feed))
