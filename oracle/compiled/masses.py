"""For each law, the float64 masses of a range of outcomes."""

from abc import ABC, abstractmethod
from functools import cached_property
from math import comb

import numpy as np

from batchproof.oracle import factors, laws
from batchproof.oracle.arithmetic import EPSILON, floats, safe_scale, shares
from batchproof.oracle.progress import tracked
from batchproof.oracle.values import Floats, Indices

from . import mass_kernels
from .scores import Scores
from .space import Space

CHUNK = 1 << 18  # masses at a time: they stay in cache between being written and folded


class Masses:
    """The outcomes of one size. This base class asks the law for each mass, in Python."""

    compiled = False

    def __init__(self, law: laws.Law, size: int, order: Floats | None = None) -> None:
        """Items are numbered by increasing `order`, if it is given."""
        self.law = law
        self.items = np.array(law.free_items(), dtype=np.int64)
        if order is not None:
            self.items = self.items[np.argsort(order[self.items], kind="stable")]
        self.space = Space(len(self.items), size, law.replace)

    @property
    def depth(self) -> int:
        return self.space.depth

    def batches(self, ranks: range) -> Indices:
        """These outcomes in the law's own item numbers, with the held items."""
        held = np.tile(np.array(self.law.held, dtype=np.int64), (len(ranks), 1))
        return np.sort(np.hstack([held, self.items[self.space.outcomes(ranks)]]), axis=1)

    def buffer(self, length: int) -> Floats:
        """Room for this many masses, and for the whole runs that a kernel writes around them."""
        return np.empty(length + 2 * self.space.runs[self.depth, -1] + 2 * self.space.n)

    def of(self, ranks: range, buffer: Floats) -> Floats:
        """The masses of these outcomes, which may be a view of the buffer."""
        return floats(np.array([self.law.mass(tuple(row)) for row in self.batches(ranks).tolist()]))


class Walked(Masses, ABC):
    """Masses that a kernel writes, a run at a time."""

    compiled = True

    @abstractmethod
    def write(self, running: Floats, digits: Indices, count: int, out: Floats) -> None: ...

    def of(self, ranks: range, buffer: Floats) -> Floats:
        digits, offset = self.space.seek(ranks.start, self.depth)
        count = offset + len(ranks)
        self.write(np.ones(self.space.k + 1), digits, count, buffer)
        return buffer[offset:count]


def _relative_factors(weights: Floats, space: Space) -> Floats:
    """factors[place, digit] for increasing weights, relative to the heaviest outcome.

    None is above 1, so no product overflows, and one underflows only if its probability does.
    """
    windows = np.lib.stride_tricks.sliding_window_view(weights, space.width)
    return windows / np.where(windows[:, -1:] > 0, windows[:, -1:], 1)


class Products(Walked):
    """mass = Π factors[place, digit]."""

    factors: Floats

    @cached_property
    def tails(self) -> Floats:
        places = np.arange(self.depth)
        return self.factors[places, self.space.tails - places * self.space.gap].prod(axis=1)

    def write(self, running: Floats, digits: Indices, count: int, out: Floats) -> None:
        tables = self.space.runs, self.depth, self.factors, self.tails
        mass_kernels.products(*tables, running, digits, count, out)


class Weights(Products):
    """mass ∝ Π w_i."""

    def __init__(self, law: laws.Law, size: int, weights: Floats) -> None:
        super().__init__(law, size, order=weights)
        self.factors = _relative_factors(weights[self.items], self.space)


class Tosses(Weights):
    """Poisson sampling. The sizes share one scale, because each mass is its true probability."""

    def __init__(self, law: laws.Law, size: int, chances: Floats) -> None:
        super().__init__(law, size, chances / np.where(chances < 1, 1 - chances, 1))
        ranked = chances[self.items]
        self.factors[0] *= ranked[-size:].prod() * (1 - ranked[:-size]).prod()


class Sampfords(Weights):
    """mass ∝ Σ (1 − π_i) · Π π_i / (1 − π_i)."""

    def __init__(self, law: laws.Law, size: int, absent: Floats, present: Floats) -> None:
        super().__init__(law, size, present / np.where(absent > 0, absent, 1))
        no_pairs = np.broadcast_to(0.0, (self.space.n, self.space.n))
        self.addends = Scores(self.space, absent[self.items], no_pairs)

    def of(self, ranks: range, buffer: Floats) -> Floats:
        return super().of(ranks, buffer) * self.addends.of(ranks, self.buffer(len(ranks)))


class Strata(Products):
    """Stratified resampling: each place has its own chances."""

    def __init__(self, law: laws.StratifiedLaw, size: int) -> None:
        super().__init__(law, size)
        self.factors = floats(law.chances / law.chances.max(axis=1, keepdims=True))


class Multinomials(Walked):
    """mass ∝ Π w_i^c_i / c_i!."""

    # A head's mass can be 2^-k of its outcome's, so larger batches could underflow on the way.
    MAX_SIZE = 200

    def __init__(self, law: laws.Law, size: int, weights: Floats) -> None:
        super().__init__(law, size)
        self.shares = shares(weights)
        tails = self.space.tails
        alone, copies = np.ones(len(tails)), np.zeros(len(tails), dtype=np.int64)
        for place, item in enumerate(tails.T):
            copies = copies * (item == tails[:, place - 1]) + 1
            alone *= (size - place) * self.shares[item] / copies
        # With h copies of its highest item in the head, a tail's c are copies h + 1 to h + c.
        orders = [
            [comb(h + c, c) for c in range(self.depth + 1)] for h in range(size - self.depth + 1)
        ]
        self.tails = alone / np.array(orders, dtype=float).take(copies, axis=1)

    def write(self, running: Floats, digits: Indices, count: int, out: Floats) -> None:
        tables = self.space.runs, self.depth, self.shares, self.tails
        mass_kernels.multinomials(*tables, np.zeros_like(digits), running, digits, count, out)


class Minors(Walked):
    """mass ∝ det L_S = Π L_ii · det C_S, with C the correlation matrix of L."""

    depth = 2

    def __init__(self, law: laws.Law, size: int, kernel: Floats) -> None:
        super().__init__(law, size, order=kernel.diagonal())
        self.factors = _relative_factors(kernel.diagonal()[self.items], self.space)
        self.correlation = factors.correlation(kernel)[np.ix_(self.items, self.items)]

    def write(self, running: Floats, digits: Indices, count: int, out: Floats) -> None:
        schur = np.empty((self.space.k - 2, *self.correlation.shape))
        schur[-1] = self.correlation
        scratch = np.empty((2, self.space.n))
        mass_kernels.minors(
            self.space.runs, self.factors, schur, scratch, running, digits, count, out
        )


class SmallMinors(Minors):
    """The minors of one or two items, which have no head to share."""

    depth = 0

    def of(self, ranks: range, buffer: Floats) -> Floats:
        rows, places = self.space.outcomes(ranks), np.arange(self.space.k)
        masses = self.factors[places, rows - places].prod(axis=1)
        if self.space.k == 2:
            minors = 1 - self.correlation[rows[:, 0], rows[:, 1]] ** 2
            masses *= np.where(minors > 8 * EPSILON, minors, 0)
        return masses


class Volumes(Masses):
    """mass ∝ det A_S A_Sᵀ, from a QR factorisation of each A_S with its largest items first."""

    compiled = True

    def __init__(self, law: laws.Law, size: int, features: Floats) -> None:
        sizes = abs(features).max(axis=1)
        super().__init__(law, size, order=-sizes)
        self.features, self.scales = features[self.items], sizes[self.items[: features.shape[1]]]

    def of(self, ranks: range, buffer: Floats) -> Floats:
        for start in range(0, len(ranks), 4096):
            rows = self.space.outcomes(ranks[start : start + 4096])
            pivots = np.linalg.qr(self.features[rows], mode="raw")[0].diagonal(axis1=1, axis2=2)
            buffer[start : start + len(rows)] = (pivots / self.scales).prod(axis=1) ** 2
        return buffer[: len(ranks)]


class Successions(Masses):
    """The successive law. It keeps two numbers for each subset that is one item smaller."""

    compiled = True

    def __init__(self, law: laws.Law, size: int, weights: Floats) -> None:
        super().__init__(law, size)
        self.weights = weights * safe_scale(weights)
        self.smaller = np.ones(1), self.weights.sum(keepdims=True)
        levels = [Space(law.n, smaller, replace=False) for smaller in range(1, size)]
        for space in tracked(levels, len(levels), "Summing smaller batches"):
            level = np.empty(space.count), np.empty(space.count)
            for start in range(0, space.count, CHUNK):
                digits, offset = space.seek(start, 1)
                count = offset + min(CHUNK, space.count - start)
                self._write(space, digits, count, *(array[start - offset :] for array in level))
            self.smaller = level

    def _write(self, space: Space, digits: Indices, count: int, *out: Floats) -> None:
        mass_kernels.successive_level(space.runs, self.weights, *self.smaller, digits, count, *out)

    def of(self, ranks: range, buffer: Floats) -> Floats:
        digits, offset = self.space.seek(ranks.start, 1)
        self._write(self.space, digits, offset + len(ranks), buffer, np.empty(0))
        return buffer[offset : offset + len(ranks)]
