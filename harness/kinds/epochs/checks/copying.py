"""That no two ranks take the same items from a source.

Right ranks may do so by chance, as when both begin at one of a few shards. That is taken to happen
in at most half of all launches, so a copy counts only once it has come in many fresh ones.
"""

import math
from collections.abc import Callable
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from batchproof.checks.check import Check
from batchproof.checks.observations import Batches
from batchproof.findings import Fault, Finding, Flaw
from batchproof.oracle.values import Indices

from .epochs import EpochBatches

if TYPE_CHECKING:
    from batchproof.kinds.epochs.mixtures import Mixture

# Of a source's first items, which two ranks are compared on. With a fixed seed every launch is
# alike, so they must be too many to agree by chance.
FEWEST, MOST = 64, 8192
COMPARED_RANKS, SUSPECTS = 16, 4
LAST_LOOK = 64  # stretches


class Copying(Check):
    kind = Flaw.COPY

    def __init__(
        self, mixture: Mixture, afresh: Callable[[int], EpochBatches], alpha: float
    ) -> None:
        """`afresh(count)` gives the first stretches of a new launch."""
        self.mixture, self.afresh = mixture, afresh
        self.launches = math.ceil(math.log2(SUSPECTS / alpha))
        self.items = np.bincount(mixture.sources)
        self.chunks: list[EpochBatches] = []
        self.draws = self.world = 0
        self.cleared: set[tuple[int, int, int]] = set()

    def add(self, batches: Batches) -> None:
        assert isinstance(batches, EpochBatches)
        self.world = batches.lengths.shape[1]
        ranks = min(self.world, COMPARED_RANKS)
        if self.draws >= LAST_LOOK or ranks == 1:
            return
        self.chunks.append(batches)
        self.draws += batches.count
        streams = [_stream(self.chunks, rank) for rank in range(ranks)]
        for source in range(len(self.items)):
            firsts = [self._firsts(stream, source) for stream in streams]
            for one, other in combinations(range(ranks), 2):
                is_new = len(self.cleared) < SUSPECTS and (source, one, other) not in self.cleared
                if is_new and self._shared(firsts[one], firsts[other], source):
                    self._try(source, one, other)
                    self.cleared.add((source, one, other))

    def _firsts(self, stream: Indices, source: int) -> Indices:
        return stream[self.mixture.sources[stream] == source][:MOST]

    def _shared(self, ours: Indices, theirs: Indices, source: int) -> str:
        """How much they share, if that is a copy."""
        if min(len(ours), len(theirs)) < FEWEST:
            return ""
        is_varied = len(np.unique(ours[:FEWEST])) >= min(self.world, FEWEST // 2)
        if is_varied and np.array_equal(ours[:FEWEST], theirs[:FEWEST]):
            return f"the first {FEWEST} are the same"
        # So few that independent ranks, or ones with their own offsets, share at most a quarter.
        count = min(len(ours), len(theirs), self.items[source] // (2 * self.world))
        distinct = len(np.unique(ours[:count]))
        shared = len(np.intersect1d(ours[:count], theirs[:count]))
        is_copy = count >= FEWEST and distinct > count / 2 and shared > 0.6 * distinct
        return f"they share {shared:,} of the first {count:,}" if is_copy else ""

    def _try(self, source: int, one: int, other: int) -> None:
        for _ in range(self.launches):
            fresh = self.afresh(self.draws)
            ours, theirs = (self._firsts(_stream([fresh], at), source) for at in (one, other))
            if not (shared := self._shared(ours, theirs, source)):
                return
        what = (
            f"The items that {fresh.rank(other)} takes from {self.mixture.labels[source]!r} are "
            f"those of {fresh.rank(one)}: {shared}, in each of {self.launches} launches."
        )
        raise Fault(Finding(self.kind, what))


def _stream(chunks: list[EpochBatches], rank: int) -> Indices:
    rows = (chunk.rows[chunk.ranks == rank] for chunk in chunks)
    return np.concatenate([own[own < chunks[0].n] for own in rows])
