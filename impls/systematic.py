"""Systematic and stratified sampling: items laid end to end, and one point in each unit length."""

from functools import cached_property
from itertools import pairwise
from math import lcm
from typing import Any

import numpy as np

from batchproof.oracle.arithmetic import floats, shares
from batchproof.oracle.laws import StratifiedLaw, SystematicLaw
from batchproof.oracle.values import Array, Floats, Indices

from . import kernels
from .design import Design
from .spread import range_sums, scatter, split

MAX_EXACT = 100  # items, up to which exact arithmetic takes a millisecond or two
LEAST_ARCS = 1e-6  # in all. With less, the batch is all but certain, and the steps are too coarse.
TURN = 1 << 62  # steps round the unit circle


class Line:
    """The items' lengths as whole numbers that sum to exactly k units.

    With floats, rounding in the running sum could repeat an item of inclusion 1, or miss it.
    """

    def __init__(self, inclusion: Floats, k: int) -> None:
        self.k, self.unit = k, 1 << (62 - k.bit_length())
        self.ends = np.empty(len(inclusion), dtype=np.int64)
        kernels.lattice.lay(inclusion, k, self.unit, self.ends)

    @cached_property
    def lengths(self) -> Indices:
        return np.diff(self.ends, prepend=0)

    @cached_property
    def _guide(self) -> tuple[Indices, int]:
        shift = 60 - len(self.ends).bit_length()
        cells = np.diff(-(-self.ends >> shift), prepend=0)
        return np.repeat(np.arange(len(self.ends)), cells), shift

    def draw(self, size: int, rng: np.random.Generator, *, fresh: bool) -> Indices:
        out, stream = np.empty((size, self.k), dtype=np.int64), kernels.bits.stream(rng)
        kernels.lattice.place(self.unit, fresh, stream, out)
        if out.size < len(self.ends) // 4:  # too few to repay a guide
            return self.ends.searchsorted(out, side="right")
        kernels.lattice.find(self.ends, *self._guide, out.ravel())
        return out


def _exact_ends(lengths: Array, k: int) -> tuple[Array, int]:
    """Where Fractions end when laid end to end over k units, as Python integers; and the unit.

    An item that misses a whole length by less than `Line` resolves still moves the variance.
    """
    scale = lcm(*(length.denominator for length in lengths))
    whole = [length.numerator * (scale // length.denominator) for length in lengths]
    ends = np.array([0, *whole], dtype=object).cumsum()
    return ends * k, ends[-1]


class Systematic(Design):
    """The items under u, u + 1, …, for one uniform u in [0, 1), in the order given.

    The inclusion must sum to k, and one above 1 repeats its item. Many pairs never occur.
    """

    law: SystematicLaw

    def __init__(self, inclusion: Any) -> None:
        self.law = SystematicLaw(inclusion)

    def _first(self) -> Floats:
        return self.law.coins[1]

    @cached_property
    def _line(self) -> Line:
        return Line(self.law.rounded, self.law.k)

    def _pairs(self) -> Floats:
        # An item gets its whole copies, and one more if u falls on its arc of the unit circle.
        line = self._line
        copies, arcs = np.divmod(line.lengths, line.unit)
        rests, starts = np.maximum(self._inclusion - copies, 0), line.ends - line.lengths
        pairs = np.empty((self.n, self.n))
        for item, arc in enumerate(arcs):
            ahead = (starts - starts[item]) % line.unit
            shared = np.clip(arc - ahead, 0, arcs) + np.clip(ahead + arcs - line.unit, 0, arc)
            # As a share of the shorter arc, so that an arc below the line's grain keeps its size.
            covered = shared / np.maximum(np.minimum(arcs, arc), 1)
            pairs[item] = covered * np.minimum(rests, rests[item])
        if copies.any():
            mixed = np.outer(copies, copies / 2 + rests)
            pairs += mixed + mixed.T
        np.fill_diagonal(pairs, copies * (copies - 1 + 2 * rests))
        return pairs

    def _spread(self, terms: Floats) -> float:
        """The batch changes only where u passes the end of an item, and gives way to the next."""
        absent, present = self.law.coins
        # How far each item is from a whole length, which is all that moves the next on the circle.
        arcs = np.where(present.round() == 1, -absent, present - present.round())
        if self.n <= MAX_EXACT or self.law.given.dtype == object or abs(arcs).sum() < LEAST_ARCS:
            return self._exact_spread(terms)
        steps = (np.sign(arcs) * np.ceil(abs(arcs) * TURN)).astype(np.int64)
        steps[abs(steps).argmax()] -= (int(steps.sum()) + TURN // 2) % TURN - TURN // 2
        # A step is not quite its arc, so its term is scaled to add the same variance.
        terms = terms * np.sqrt(abs(arcs) * TURN / np.maximum(abs(steps), 1))[:, None]
        starts = (steps.cumsum() - steps) % TURN  # overflow loses only whole turns
        order = np.argsort(starts)
        coarse, fine = ((part - np.roll(part, 1, axis=0))[order] for part in split(terms))
        sums = coarse.cumsum(axis=0) + fine.cumsum(axis=0)
        return scatter(np.diff(starts[order], append=TURN) / TURN, sums)

    def _exact_spread(self, terms: Floats) -> float:
        """It also tells whether arcs overlap that are far shorter than a float resolves."""
        ends, unit = _exact_ends(self.law.exact_inclusion, self.law.k)
        cuts, places = np.unique(ends % unit, return_inverse=True)
        # An item has one more copy on its arc. If that is long, say one fewer on the other arc.
        is_long = 2 * (np.diff(ends) % unit) > unit
        starts = np.where(is_long, places[1:], places[:-1])
        stops = np.where(is_long, places[:-1], places[1:])
        stops[stops < starts] += len(cuts)  # an arc that passes 0 goes on in a second turn
        signed = np.where(is_long[:, None], -terms, terms)
        first_turn, second_turn = np.split(range_sums(starts, stops, signed, 2 * len(cuts)), 2)
        chances = floats(np.diff(np.append(cuts, np.array(unit, dtype=object))) / unit)
        return scatter(chances, first_turn + second_turn)

    def _draw(self, size: int, rng: np.random.Generator) -> Indices:
        return self._line.draw(size, rng, fresh=False)


class Stratified(Design):
    """Draw j is F⁻¹((j + U_j) / k), with independent U_j: as in prioritised replay."""

    law: StratifiedLaw

    def __init__(self, weights: Any, k: int) -> None:
        self.law = StratifiedLaw(weights, k)

    def _first(self) -> Floats:
        return self.law.k * shares(floats(self.law.weights))

    @cached_property
    def _line(self) -> Line:
        return Line(self._inclusion, self.law.k)

    def _pairs(self) -> Floats:
        """The draws are independent, and one stratum never gives two items."""
        from scipy.sparse import csr_array

        line = self._line
        cuts = np.union1d(line.ends, np.arange(line.k) * line.unit)
        items = np.searchsorted(line.ends, cuts[:-1], side="right")
        places = cuts[:-1] // line.unit, items
        spread = csr_array((np.diff(cuts) / line.lengths[items], places), (line.k, self.n))
        apart = np.maximum(1 - (spread.T @ spread).toarray(), 0)
        return apart * np.outer(self._inclusion, self._inclusion)

    def _spread(self, terms: Floats) -> float:
        """The sum of the variances of the strata."""
        ends, unit = _exact_ends(self.law.exact_weights, self.law.k)
        edges = np.arange(self.law.k + 1, dtype=object) * unit
        cuts = np.union1d(ends, edges)
        chances, items = floats(np.diff(cuts) / unit), ends.searchsorted(cuts[:-1], "right") - 1
        return sum(
            scatter(chances[start:stop], terms[items[start:stop]])
            for start, stop in pairwise(cuts.searchsorted(edges))
        )

    def _draw(self, size: int, rng: np.random.Generator) -> Indices:
        return self._line.draw(size, rng, fresh=True)
