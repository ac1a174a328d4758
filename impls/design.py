"""What every design offers. A design supplies its law, its inclusion, its pairs and its draws."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from batchproof.oracle import inputs
from batchproof.oracle.arithmetic import floats
from batchproof.oracle.laws import Law
from batchproof.oracle.values import Floats, Indices, Moments, Seed


class Design(ABC):
    """A law on batches, with closed forms and a sampler."""

    law: Law

    @abstractmethod
    def _first(self) -> Floats:
        """E[c_i]."""

    @abstractmethod
    def _pairs(self) -> Floats:
        """E[c_i c_j] off the diagonal, in a new array. The diagonal has E[c_i (c_i − 1)]."""

    @abstractmethod
    def _draw(self, size: int, rng: np.random.Generator) -> Any:
        """`size` independent batches."""

    @property
    def n(self) -> int:
        return self.law.n

    @property
    def k(self) -> int | None:
        return self.law.k

    def __repr__(self) -> str:
        return f"{type(self).__name__}(n={self.n}, k={self.k})"

    @cached_property
    def _inclusion(self) -> Floats:
        return self._first() if self.law.replace else np.minimum(self._first(), 1)

    def _exclusion(self) -> Floats:
        """1 − inclusion, for distinct items. A design overrides it if it can keep more digits."""
        return 1 - self._inclusion

    def inclusion(self) -> Floats:
        """E[c_i]: how often each item is in a batch."""
        return self._inclusion.copy()

    def moments(self) -> Moments:
        """E[c_i], and E[c_i c_j] with its diagonal."""
        inputs.matrix_side(self.n)
        second = self._pairs()
        np.einsum("ii->i", second)[:] += self._inclusion
        return Moments(self.inclusion(), second)

    def variance(self, vectors: Any) -> float:
        """E‖estimate − mean‖² for the estimate (1/n) Σ c_i x_i / E[c_i] of the mean vector.

        An item of inclusion 0 is never seen, so its vector counts as bias.
        """
        points = floats(inputs.vectors(vectors, self.n))
        unseen = self._inclusion == 0
        missed = points[unseen].sum(axis=0)
        points[unseen] = 0
        # With a fixed size this shifts every estimate alike, and spares a cancellation. An item
        # that is all but certain has little say, or its size would be spread over the others.
        doubt = np.ones(self.n) if self.law.replace else self._exclusion()
        if self.k and doubt @ self._inclusion:
            points -= np.outer(self._inclusion, doubt @ points / (doubt @ self._inclusion))
        return float(max(self._spread(points), 0) + missed @ missed) / self.n**2

    def _spread(self, points: Floats) -> float:
        """Σ Cov(c_i, c_j) x_i·x_j / (E[c_i] E[c_j]). With a fixed size, the points sum to 0."""
        ratios = self.moments().second
        ratios /= self._divisors
        ratios /= self._divisors[:, None]
        ratios -= 1
        if not self.law.replace:
            # Near an inclusion of 1 that subtraction leaves only rounding, and large vectors are
            # just the ones that are near there. Two such items are all but never out together.
            doubt = self._exclusion()
            sure = np.flatnonzero(doubt < 1e-8)
            most = doubt[sure, None] / self._divisors  # a covariance is at most either doubt
            ratios[sure] = np.clip(ratios[sure], -most, most)
            ratios[:, sure] = ratios[sure].T
            ratios[np.ix_(sure, sure)] = -np.outer(doubt[sure], doubt[sure])
            np.fill_diagonal(ratios, doubt / self._divisors)
        return float(np.vdot(points, ratios @ points))

    @cached_property
    def _divisors(self) -> Floats:
        return np.where(self._inclusion > 0, self._inclusion, 1)

    def _with_held_pairs(self, pairs: Floats) -> Floats:
        """The pairs of the free items, completed with those of the items that every batch has."""
        held = list(self.law.held)
        pairs[held], pairs[:, held] = self._inclusion, self._inclusion[:, None]
        pairs[held, held] = 0
        return pairs

    def _with_held_items(self, rows: Indices) -> Indices:
        return np.hstack([rows, np.tile(self.law.held, (len(rows), 1))]) if self.law.held else rows

    def sample(self, size: int | None = None, rng: Seed = None) -> Any:
        """`size` independent batches as rows of item indices, or one batch if there is no size.

        Where batches differ in length they come as a list of arrays.
        """
        if size is None:
            return self._draw(1, inputs.generator(rng))[0]
        return self._draw(inputs.whole(size, "size", least=0), inputs.generator(rng))
