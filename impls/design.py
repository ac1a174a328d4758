"""What every design offers. A design supplies its law, its inclusion, its pairs and its draws."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from batchproof.oracle import inputs
from batchproof.oracle.arithmetic import floats
from batchproof.oracle.laws import Law
from batchproof.oracle.values import Floats, Indices, Moments, Seed

from .spread import centred, quadratic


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

    @cached_property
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
        terms = points / np.where(unseen, np.inf, self._inclusion)[:, None]
        return float(max(self._spread(terms), 0) + missed @ missed) / self.n**2

    def _spread(self, terms: Floats) -> float:
        """The variance of Σ c_i·terms[i], summed over the coordinates."""
        covariances = self._covariances()
        if self.k:  # then a shift moves every sum alike, and this one spares a cancellation
            terms = centred(np.maximum(covariances.diagonal(), 0), terms)
        return quadratic(covariances, terms)

    def _covariances(self) -> Floats:
        """Cov(c_i, c_j), in a new array."""
        covariances = self.moments().second
        for row, inclusion in zip(covariances, self._inclusion, strict=True):
            row -= inclusion * self._inclusion  # by rows, to spare a second matrix
        return covariances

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
