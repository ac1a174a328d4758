"""A law's enumeration, cut into ranges whose results add up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from batchproof.oracle.laws import Law
from batchproof.oracle.sums import Sums
from batchproof.oracle.values import Floats, Indices

from . import fold_kernels
from .masses import CHUNK, Masses
from .routes import masses_of
from .space import SHORTEST_RANGE

type Walk = tuple[Indices, int, int, Indices, int]


@dataclass(frozen=True)
class Ranges(Sequence[range]):
    """range(total) in pieces of `step`. The pieces are not stored, as there may be millions."""

    total: int
    step: int

    def __len__(self) -> int:
        return -(-self.total // self.step)

    def __getitem__(self, index: Any) -> Any:
        starts = range(0, self.total, self.step)[index]
        if isinstance(starts, range):
            return [self[start // self.step] for start in starts]
        return range(starts, min(starts + self.step, self.total))


class Job:
    """The outcomes of a law, ranked from 0 to `count`: by size, then as `space` ranks them."""

    def __init__(self, law: Law) -> None:
        self.law = law
        self.strata = [(masses_of if size else Masses)(law, size) for size in law.free_sizes()]
        self.count = sum(stratum.space.count for stratum in self.strata)
        self.compiled = any(stratum.compiled for stratum in self.strata)
        self.held = np.bincount(np.array(law.held, dtype=np.int64), minlength=law.n)

    def ranges(self) -> Ranges:
        """Pieces long enough to repay their set-up, and short enough to answer Ctrl-C."""
        if not self.compiled:
            return Ranges(self.count, max(1 << 14, self.law.n**2 // 64))
        longest = (1 << 26) // max(1, (self.law.k or 0) // 8) ** 3
        step = max(min(max(self.count // 8, SHORTEST_RANGE), longest), 16 * self.law.n**2)
        return Ranges(self.count, -(-self.count // -(-self.count // step)))  # all alike

    def _parts(self, ranks: range) -> Iterator[tuple[Masses, range]]:
        """Each size that these ranks touch, with the ranks counted from that size's first."""
        first = 0
        for stratum in self.strata:
            own = range(max(ranks.start - first, 0), min(ranks.stop - first, stratum.space.count))
            if own:
                yield stratum, own
            first += stratum.space.count

    def sums(self, ranks: range) -> Sums:
        """Σ mass, Σ mass·c and Σ mass·c cᵀ over these outcomes."""
        n = self.law.n
        total, first, second = 0.0, np.zeros(n), np.zeros((n, n))
        for stratum, own in self._parts(ranks):
            part = self.free_sums(stratum, own)
            total += part.total
            first[stratum.items] += part.first
            second[np.ix_(stratum.items, stratum.items)] += part.second
        if self.law.held:
            cross = np.outer(self.held, first + total * self.held / 2)
            first, second = first + total * self.held, second + cross + cross.T
        return Sums(total, first, second)

    def free_sums(self, stratum: Masses, ranks: range) -> Sums:
        """The sums over outcomes of one size, without the held items."""
        space = stratum.space
        below, pairs = np.zeros((space.k + 1, space.n)), np.zeros((space.n, space.n))
        singles = below[-1]
        if space.k == 0:
            return Sums(stratum.of(ranks, stratum.buffer(1)).sum(), singles, pairs)
        levels, totals = np.zeros((space.k + 1, len(space.tails))), np.zeros(space.k + 1)
        crossed = np.zeros((space.n, len(space.tails)))
        for walk, masses in _chunks(stratum, ranks):
            fold_kernels.fold_heads(*walk, masses, levels, totals, below, crossed, pairs)
        shape = space.runs, space.depth, space.gap, space.tails
        fold_kernels.fold_tails(*shape, levels[-1], crossed, singles, pairs)
        # `pairs` counts each two places once, and c_i² = c_i + 2·(pairs of copies of i).
        return Sums(totals[-1], singles, pairs + pairs.T + np.diag(singles))

    def squared_distances(self, ranks: range, terms: Floats, target: Floats) -> Floats:
        """Σ mass, and Σ mass·‖Σ_i c_i terms[i] − target‖², over these outcomes."""
        result = np.zeros(2)
        for stratum, own in self._parts(ranks):
            space, own_terms = stratum.space, terms[stratum.items]
            tails = np.ascontiguousarray(own_terms[space.tails].sum(axis=1).T)
            running = np.tile(self.held @ terms - target, (space.k + 1, 1))
            for walk, masses in _chunks(stratum, own):
                weighted = fold_kernels.fold_distances(*walk, masses, own_terms, tails, running)
                result += masses.sum(), weighted
        return result

    def listing(self, ranks: range) -> list[tuple[Indices, Floats]]:
        """These outcomes and their masses, one pair of arrays for each size."""
        return [
            (stratum.batches(own), stratum.of(own, stratum.buffer(len(own))))
            for stratum, own in self._parts(ranks)
        ]


def _chunks(stratum: Masses, ranks: range) -> Iterator[tuple[Walk, Floats]]:
    """The masses a chunk at a time, each with the arguments that start a fold there."""
    space = stratum.space
    step = max(CHUNK, 4 * space.n**2)
    buffer = stratum.buffer(min(step, len(ranks)))
    for start in ranks[::step]:
        walk = space.runs, space.depth, space.gap, *space.seek(start, space.depth)
        yield walk, stratum.of(range(start, min(start + step, ranks.stop)), buffer)
