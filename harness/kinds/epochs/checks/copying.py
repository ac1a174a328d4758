"""That no two ranks take the same items from a source, and no rank does so again after a restart.

Right ranks may do so by chance, as when both begin at one of a few shards. That is taken to happen
in at most half of all launches, so a copy counts only once it has come in many fresh ones.
A log is one launch, and its verdict speaks of that alone.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from itertools import combinations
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
COMPARED_RANKS, COMPARED_RESTARTS, SUSPECTS = 16, 3, 4
LAST_LOOK = 64  # stretches
LONGEST = 1 << 20  # items of a stream, among which a source's first are looked for


class Taker(NamedTuple):
    rank: int
    restarts: int  # that it has been through. Of a live loader, 1 stands for any number.


class Copying(Check):
    kind = Flaw.COPY

    def __init__(
        self,
        mixture: Mixture,
        afresh: Callable[[int], EpochBatches] | None = None,
        alpha: float = 1,
    ) -> None:
        """`afresh(count)` gives about so many stretches of a new launch, if there can be one."""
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
        streams = _streams(self.chunks)
        takers = _compared(streams)
        pairs = [(a, b) for a, b in combinations(takers, 2) if _are_comparable(a, b)]
        for source in range(len(self.items)):
            firsts = {taker: self._firsts(streams[taker], source) for taker in takers}
            for one, other in pairs:
                is_new = len(self.cleared) < SUSPECTS and (source, one, other) not in self.cleared
                is_one_rank = one.rank == other.rank
                if is_new and (
                    shared := self._shared(firsts[one], firsts[other], source, is_one_rank)
                ):
                    self._try(source, one, other, shared)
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

    def _try(self, source: int, one: Taker, other: Taker, shared: str) -> None:
        if self.afresh:
            for _ in range(self.launches):
                fresh = _streams([self.afresh(self.draws)])
                ours, theirs = (self._firsts(fresh[at], source) for at in (one, other))
                if not (shared := self._shared(ours, theirs, source, one.rank == other.rank)):
                    return
            shared += f", in each of {self.launches} launches"
        name = self.chunks[0].rank
        whose = "that it took before" if one.rank == other.rank else f"of {name(one.rank)}"
        what = (
            f"The items that {name(other.rank)} takes from {self.mixture.labels[source]!r}"
            f"{' after a restart' * bool(other.restarts)} are those {whose}: {shared}."
        )
        raise Fault(Finding(self.kind, what))


def _streams(chunks: list[EpochBatches]) -> dict[Taker, Indices]:
    """The first items of each. One that has none has an empty array."""
    parts = defaultdict[Taker, list[Indices]](list)
    for chunk in chunks:
        restarts = np.array([one.restarts or one.was_resumed for one in chunk.occasions], np.int64)
        takers = np.stack([chunk.ranks, restarts[chunk.units]])
        starts = np.flatnonzero(np.diff(takers, prepend=-1).any(axis=0))
        places = (chunk.sizes.cumsum() - chunk.sizes)[starts]
        for taker, items in zip(takers.T[starts].tolist(), np.split(chunk.items, places[1:])):  # noqa: B905
            parts[Taker(*taker)].append(items[:LONGEST])
    streams = {taker: np.concatenate(own) if own[1:] else own[0] for taker, own in parts.items()}
    return defaultdict(lambda: np.zeros(0, np.int64), streams)


def _compared(streams: dict[Taker, Indices]) -> list[Taker]:
    """The first ranks in their latest launches and, of all the others, two that begin alike."""
    takers = sorted(streams)
    latest = max((taker.restarts for taker in takers), default=0) - COMPARED_RESTARTS
    chosen = {one for one in takers if one.rank < COMPARED_RANKS and not 0 < one.restarts <= latest}
    openings: dict[bytes, Taker] = {}
    for taker in takers:
        other = openings.setdefault(streams[taker][:FEWEST].tobytes(), taker)
        if other != taker and _are_comparable(other, taker):
            return sorted(chosen | {other, taker})
    return sorted(chosen)


def _are_comparable(one: Taker, other: Taker) -> bool:
    return one.rank == other.rank or one.restarts == other.restarts
