"""The plain reference for feasibility: one LP in cvxpy, with a column for every outcome."""

from itertools import combinations, combinations_with_replacement

import numpy as np
from scipy import sparse

from batchproof.oracle.values import Array

try:
    import cvxpy as cp
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'The reference LPs need cvxpy. In a clone of batchproof, run: pip install ".[cvxpy]"',
        name=error.name,
    ) from error


def distance(first: Array, second: Array, k: int | None, replace: bool = False) -> float:
    """The least sum of absolute errors in `first` and the upper triangle of `second`."""
    n, choose = len(first), combinations_with_replacement if replace else combinations
    batches = [b for size in (range(n + 1) if k is None else [k]) for b in choose(range(n), size)]
    items = np.fromiter((item for batch in batches for item in batch), int)
    rows = np.repeat(np.arange(len(batches)), [len(batch) for batch in batches])
    counts = sparse.csc_array((np.ones(len(items)), (rows, items)), shape=(len(batches), n))
    low, high = np.triu_indices(n)
    features = sparse.hstack([counts, counts[:, low] * counts[:, high]]).T
    target = np.append(first, second[low, high]).astype(float)
    p = cp.Variable(len(batches), nonneg=True)
    over, under = (cp.Variable(len(target), nonneg=True) for _ in range(2))
    constraints = [features @ p - over + under == target, cp.sum(p) == 1]
    return cp.Problem(cp.Minimize(cp.sum(over + under)), constraints).solve(solver=cp.HIGHS)
