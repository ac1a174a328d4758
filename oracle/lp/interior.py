"""Nearly the nearest distribution, by an interior point method on dense normal equations.

With a row for each pair of items, the simplex method's bases fill in, and each of its thousands of
steps is dense work outside BLAS. This takes about twenty Cholesky factorisations for each round
(Mehrotra 1992). Its answer is only a candidate, which `proofs` checks.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve

from batchproof.oracle.progress import tracked
from batchproof.oracle.values import Floats, Indices

from .matching import GAP, as_quadratic, features, likely
from .pricing import Outcomes

ROUNDS, STEPS = 40, 60  # after which the simplex method is the better hope
FIRST_COLUMNS = 3  # for each row, which often are all that it takes
RIDGE = 1e-13  # of the diagonal. The rows depend on each other, as every batch has k items.

type Point = tuple[Floats, Floats, Floats]  # weights of the columns, duals, and reduced costs


def approach(outcomes: Outcomes, target: Floats, enough: float) -> tuple[Indices, Floats, Floats]:
    """Outcomes, their probabilities and duals: for an error of `enough`, or within GAP of least."""
    rows = len(target)
    counts = np.unique(likely(outcomes, target[: outcomes.n], FIRST_COLUMNS * rows), axis=0)
    slacks = sparse.eye_array(rows - 1, rows)
    for _ in tracked(range(ROUNDS), None, "Matching the moments"):
        columns = sparse.vstack([features(counts), slacks, -slacks], format="csr", dtype=float)
        costs = np.repeat([0.0, 1.0], [len(counts), 2 * rows - 2])
        weights, duals, _ = _solved(columns, costs, target, enough)
        used, probabilities = counts, weights[: len(counts)] / weights[: len(counts)].sum()
        if (error := costs @ weights) <= enough:
            break
        score = as_quadratic(duals, outcomes.n)
        best = outcomes.best(score, rows)
        gains = score.at(best) + duals[-1]
        if duals @ target - gains.max() >= (1 - GAP) * error:
            break
        counts = np.unique(np.vstack([counts, best[gains > 0]]), axis=0)
        if len(counts) == len(used):
            break
    return used, probabilities, duals


def _solved(columns: Any, costs: Floats, target: Floats, enough: float) -> Point:
    """Minimise costs·weights over weights ≥ 0, where weights·columns = target."""
    point = np.full(len(costs), 1 / len(costs)), np.zeros(len(target)), np.ones(len(costs))
    rows = columns.T.tocsr()
    for _ in range(STEPS):
        weights, duals, reduced = point
        unmet, unpriced = target - rows @ weights, costs - columns @ duals - reduced
        error, gap = costs @ weights, weights @ reduced
        is_near = gap <= GAP / 10 * error and abs(unpriced).max() <= 1e-6
        if abs(unmet).sum() <= enough and (error <= enough or is_near):
            break
        try:
            step = _newton(rows, columns, point, unmet, unpriced)
        except np.linalg.LinAlgError:
            break
        # A step straight for the optimum shows how near the centre the real one must stay.
        straight = step(-weights * reduced)
        ahead = _moved(point, straight, 1)
        centre = (ahead[0] @ ahead[2] / gap) ** 3 * gap / len(costs)
        point = _moved(point, step(centre - weights * reduced - straight[0] * straight[2]), 0.99)
    return point


def _newton(
    rows: Any, columns: Any, point: Point, unmet: Floats, unpriced: Floats
) -> Callable[[Floats], Point]:
    """Gives the step that meets the constraints, for any change in each weight·reduced cost."""
    weights, _, reduced = point
    normal = (rows @ (sparse.diags_array(weights / reduced) @ columns)).toarray()
    normal[np.diag_indices(len(normal))] *= 1 + RIDGE
    factor = cho_factor(normal.T, overwrite_a=True, check_finite=False)

    def step(change: Floats) -> Point:
        free = (change - weights * unpriced) / reduced
        duals = cho_solve(factor, unmet - rows @ free, check_finite=False)
        prices = columns @ duals
        return free + weights / reduced * prices, duals, unpriced - prices

    return step


def _moved(point: Point, step: Point, share: float) -> Point:
    """At most a whole step, and at most this share of the way to where anything would be 0."""
    primal, dual = (share / max((-step[i] / point[i]).max(), share) for i in (0, 2))
    return point[0] + primal * step[0], point[1] + dual * step[1], point[2] + dual * step[2]
