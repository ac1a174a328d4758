"""The designs that the tests of BatchSampler share."""

import numpy as np
from numpy.testing import assert_allclose

import batchproof as bp

N = 50
RISING = bp.Multinomial(np.arange(1, N + 1), 4)
FALLING = bp.Multinomial(np.arange(N, 0, -1), 3)  # a batch's size tells which design drew it
WEIGHTS = np.array([1.0, 2, 3, 4, 5])
SMALL = bp.Multinomial(WEIGHTS, 2)
QUICK = {"tolerance": 0.1}


def assert_weighted_by(design, pairs):
    items, weights = map(list, zip(*pairs, strict=True))
    assert_allclose(weights, 1 / (design.n * design.inclusion()[items]))
