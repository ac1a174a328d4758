"""All pairs of conditional Poisson sampling as one thin matrix product, if many coins are in doubt.

The chance of k − 2 heads without coins i and j is then a smooth function of their two chances. It
is found at Chebyshev nodes, as a sum over roots of unity, and has a rank of ten or so.
"""

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from batchproof.oracle.values import Floats

from .pool import TAIL

LEAST_VARIANCE = 8.0  # of the heads. Then k − 2 is likely, and an absolute error is a relative one.
NODES, SPARE = 48, 8  # the last terms of the series must vanish
NEGLIGIBLE = 1e-15  # of the first term

POINTS = chebpts1(NODES)
TO_SERIES = np.linalg.inv(chebvander(POINTS, NODES - 1))


def smooth_pairs(absent: Floats, present: Floats, k: int) -> Floats | None:
    """E[c_i c_j] given k heads, with an empty diagonal. None if the series does not converge."""
    variance, top = float(absent @ present), present.max()
    if variance < LEAST_VARIANCE:
        return None
    # No likely number of heads is a whole turn from k. An odd order avoids z = −1.
    order = int(abs(present.sum() - k) + np.sqrt(2 * TAIL * variance) + 16) | 1
    turns = np.arange(order // 2 + 1)
    roots = np.exp(2j * np.pi * turns / order)
    weights = (absent + present * roots[:, None]).prod(axis=1) * np.where(turns, 2, 1)
    weights *= np.exp(-2j * np.pi * (turns * k % order) / order)
    weights *= roots**2 / weights.sum().real

    without = TO_SERIES @ (1 / (1 + np.outer(top * (POINTS + 1) / 2, roots - 1)))
    series = (without * weights @ without.T).real
    (needed,) = np.nonzero(abs(series).max(axis=1) > NEGLIGIBLE * series[0, 0])
    if (terms := needed[-1] + 1) > NODES - SPARE:
        return None
    values, vectors = np.linalg.eigh(series[:terms, :terms])
    is_kept = abs(values) > NEGLIGIBLE * series[0, 0]
    factors = chebvander(2 * present / top - 1, terms - 1) @ vectors[:, is_kept]
    factors *= np.outer(present, np.sqrt(abs(values[is_kept])))
    pairs = factors * np.sign(values[is_kept]) @ factors.T
    np.fill_diagonal(pairs, 0)
    return pairs
