"""Checks of certificates, short enough to trust by reading. They share no code with the oracle."""

from fractions import Fraction
from itertools import product

import numpy as np


def all_counts(n, k, replace):
    rows = product(range(k + 1 if replace else 2), repeat=n)
    return np.array([row for row in rows if k is None or sum(row) == k])


def check_proof(answer, first, second, k, replace=False):
    first, second = np.asarray(first), np.asarray(second)
    allowed = all_counts(len(first), k, replace)
    if answer.feasible:
        chances = answer.witness.probabilities
        counts = np.array([np.bincount(b, minlength=len(first)) for b in answer.witness.batches])
        assert set(map(tuple, counts)) <= set(map(tuple, allowed))
        assert (chances > 0).all()
        for found, due in (
            (chances.sum(), 1),
            (chances @ counts, first),
            (counts.T * chances @ counts, second),
        ):
            # A witness may lie just on the limit, where the sums above can round either way.
            limit = answer.tolerance and answer.tolerance + 8 * np.finfo(float).eps
            assert np.all(abs(found - due) <= limit * np.maximum(abs(due), 1))
    else:
        linear, quadratic, bound = vars(answer.separator).values()
        assert all(linear @ c + c @ quadratic @ c <= bound for c in allowed)
        broken = linear @ first + (quadratic * second).sum() - bound
        assert broken > 0
        assert abs(broken - answer.distance) <= answer.tolerance / 1000


def two_groups(within, across):
    """Moments on two groups of three items, each of inclusion 1/2."""
    group = np.arange(6) // 3
    second = np.where(group[:, None] == group, within, across)
    np.fill_diagonal(second, Fraction(1, 2))
    return second.diagonal(), second


def exact_capped(norms, k):
    """The procedure in the paper's proof: cap the largest norm for as long as it is too large."""
    capped = np.zeros(len(norms), dtype=bool)
    while k > capped.sum() and (k - capped.sum()) * norms[~capped].max() > norms[~capped].sum():
        capped[np.where(capped, -1, norms).argmax()] = True
    return np.where(
        capped, Fraction(1), (k - int(capped.sum())) * norms / (norms[~capped].sum() or 1)
    )
