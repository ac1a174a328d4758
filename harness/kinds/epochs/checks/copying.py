"""That no two ranks take the same items from a source, and no rank does so again after a restart.

Right ranks may do so by chance, as when both begin at one of a few shards. That is taken to happen
in at most half of all launches, so a copy counts only once it has come in many fresh ones.
"""

import math
from collections.abc import Callable
from itertools import combinations, product, starmap
from typing import TYPE_CHECKING, NamedTuple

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


class Taker(NamedTuple):
    rank: int
    was_resumed: bool


class Copying(Check):
    kind = Flaw.COPY

    def __init__(
        self, mixture: Mixture, afresh: Callable[[int], EpochBatches], alpha: float
    ) -> None:
        """`afresh(count)` gives about so many stretches of a new launch."""
        self.mixture, self.afresh = mixture, afresh
        self.launches = math.ceil(math.log2(SUSPECTS / alpha))
        self.items = np.bincount(mixture.sources)
        self.chunks: list[EpochBatches] = []
        self.draws = self.world = 0
        self.cleared: set[tuple[int, Taker, Taker]] = set()

    def add(self, batches: Batches) -> None:
        assert isinstance(batches, EpochBatches)
        if self.draws >= LAST_LOOK:
            return
        self.chunks.append(batches)
        self.draws, self.world = self.draws + batches.count, batches.lengths.shape[1]
        takers = list(
            starmap(Taker, product(range(min(self.world, COMPARED_RANKS)), (False, True)))
        )
        streams = {taker: _stream(self.chunks, taker) for taker in takers}
        pairs = [(a, b) for a, b in combinations(takers, 2) if a[0] == b[0] or a[1] == b[1]]
        for source in range(len(self.items)):
            firsts = {taker: self._firsts(streams[taker], source) for taker in takers}
            for one, other in pairs:
                is_new = len(self.cleared) < SUSPECTS and (source, one, other) not in self.cleared
                if is_new and self._shared(
                    firsts[one], firsts[other], source, one.rank == other.rank
                ):
                    self._try(source, one, other)
                    self.cleared.add((source, one, other))

    def _firsts(self, stream: Indices, source: int) -> Indices:
        return stream[self.mixture.sources[stream] == source][:MOST]

    def _shared(self, ours: Indices, theirs: Indices, source: int, is_one_rank: bool) -> str:
        """How much they share, if that is a copy."""
        # So few that independent ranks, or ones with their own offsets, share at most a quarter.
        most = self.items[source] // (2 * self.world)
        # A rank that has been through a source comes back to its start.
        if min(len(ours), len(theirs)) < FEWEST or (is_one_rank and len(ours) > most):
            return ""
        is_varied = len(np.unique(ours[:FEWEST])) >= min(max(self.world, 2), FEWEST // 2)
        if is_varied and np.array_equal(ours[:FEWEST], theirs[:FEWEST]):
            return f"the first {FEWEST} are the same"
        count = min(len(ours), len(theirs), most)
        distinct = len(np.unique(ours[:count]))
        shared = len(np.intersect1d(ours[:count], theirs[:count]))
        is_copy = count >= FEWEST and distinct > count / 2 and shared > 0.6 * distinct
        return f"they share {shared:,} of the first {count:,}" if is_copy else ""

    def _try(self, source: int, one: Taker, other: Taker) -> None:
        for _ in range(self.launches):
            fresh = self.afresh(self.draws)
            ours, theirs = (self._firsts(_stream([fresh], at), source) for at in (one, other))
            if not (shared := self._shared(ours, theirs, source, one.rank == other.rank)):
                return
        whose = "that it took before" if one.rank == other.rank else f"of {fresh.rank(one.rank)}"
        what = (
            f"The items that {fresh.rank(other.rank)} takes from {self.mixture.labels[source]!r}"
            f"{' after a restart' * other.was_resumed} are those {whose}: {shared}, in each of "
            f"{self.launches} launches."
        )
        raise Fault(Finding(self.kind, what))


def _stream(chunks: list[EpochBatches], taker: Taker) -> Indices:
    parts = []
    for chunk in chunks:
        was_resumed = np.array([one.was_resumed for one in chunk.occasions])[chunk.units]
        rows = chunk.rows[(chunk.ranks == taker.rank) & (was_resumed == taker.was_resumed)]
        parts.append(rows[rows < chunk.n])
    return np.concatenate(parts)
