"""The variance of the designs that reduce to coins."""

from abc import abstractmethod

import numpy as np

from batchproof.oracle.values import Array, Floats

from .design import Design
from .spread import centred, quadratic

# The most by which the likely items may magnify the rounding in their pairs.
MAGNIFICATION = 1e4


class CoinDesign(Design):
    """A design of k distinct items that can find the chance of a pair being in or out."""

    @abstractmethod
    def _flipped_pairs(self, flipped: Array) -> Floats:
        """E[b_i b_j] for items in doubt, where b is 1 − c if an item is flipped, and c if not."""

    def _spread(self, terms: Floats) -> float:
        doubt = self._exclusion
        terms = centred(doubt * self._inclusion, terms)
        terms[doubt == 0] = 0
        spread, likely = quadratic(self._covariances(), terms), doubt < 0.01
        if np.linalg.norm(terms[likely], axis=1).sum() <= np.sqrt(MAGNIFICATION * max(spread, 0)):
            return spread
        # Near certainty a covariance is lost in its pair's rounding, so count absences instead.
        means = np.where(likely, doubt, self._inclusion)
        covariances = self._flipped_pairs(likely) - np.outer(means, means)
        np.fill_diagonal(covariances, doubt * self._inclusion)
        return quadratic(covariances, np.where(likely[:, None], -terms, terms))
