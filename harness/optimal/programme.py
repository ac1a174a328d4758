"""Alternating an LP at a fixed inclusion with a smooth step that moves the inclusion."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from batchproof.impls import Systematic, capped_marginals, learn_dpp
from batchproof.oracle.lp.columns import Master, Pricer
from batchproof.oracle.lp.pricing import Outcomes, Quadratic, counts_of
from batchproof.oracle.progress import tracked
from batchproof.oracle.values import Floats, Indices

from .inclusions import LEAST_INCLUSION

ALTERNATIONS = 30  # up to 30 items, and fewer above
KICK = 0.2
SEARCHED_ROUNDS = 8  # of column generation in one LP, where no proof is to be had
MAX_LEARNED = 200  # items, up to which the learned DPP's inclusion is one of the starts


@dataclass(frozen=True, eq=False)
class Solution:
    counts: Indices
    probabilities: Floats
    variance: float
    bound: float

    @property
    def inclusion(self) -> Floats:
        return self.probabilities @ self.counts


def _squared_error(points: Floats, inclusion: Floats, k: int) -> Floats:
    """The matrix Q for which a batch's squared error is cᵀQc."""
    points = points * (inclusion < 1)[:, None]  # an item in every batch adds no error
    terms = (points / np.maximum(inclusion, 1e-300)[:, None] - points.sum(axis=0) / k) / len(points)
    return terms @ terms.T


class LeastVariance(Master):
    """Minimise the mean squared error over distributions with a given inclusion."""

    def __init__(self, pricer: Pricer, points: Floats, inclusion: Floats, k: int) -> None:
        super().__init__(pricer, len(points), np.append(inclusion, 1))
        errors = _squared_error(points, inclusion, k)
        self.unit = float(inclusion @ errors.diagonal()) or 1.0  # so that costs are near 1
        self.errors = Quadratic(np.zeros(len(points)), errors / self.unit)
        # Systematic sampling meets any inclusion, so the LP is feasible from the start.
        self.add(counts_of(np.array(list(Systematic(inclusion).law.listed)), len(points)))

    def features(self, counts: Indices) -> sparse.csr_array:
        return sparse.csr_array(np.column_stack([counts, np.ones(len(counts))]))

    def costs(self, counts: Indices) -> Floats:
        return self.errors.at(counts)

    def gain(self, duals: Floats) -> Quadratic:
        return Quadratic(duals[:-1], -self.errors.quadratic)

    def solution(self, most_rounds: int | None) -> Solution:
        *_, (value, gap, _) = islice(self.rounds(4 * self.rows), most_rounds)
        return Solution(*self.support(), value * self.unit, (value - gap) * self.unit)


class Climber:
    """A pricer for when the outcomes are too many: climb from random batches by swapping items."""

    def __init__(self, n: int, k: int) -> None:
        self.n, self.k, self.rng = n, k, np.random.default_rng(0)

    def best(self, score: Quadratic, wanted: int) -> Indices:
        rows, pairs = np.arange(min(wanted, 1000)), 2 * score.quadratic
        batches = self.rng.random((len(rows), self.n)).argsort(axis=1)[:, : self.k]
        counts = counts_of(batches, self.n)
        gains = score.linear + score.quadratic.diagonal() + counts @ pairs
        # The first item stays, or every climb would end at the same few batches.
        for place in [*range(1, self.k)] * 3:
            gains -= pairs[batches[:, place]]
            counts[rows, batches[:, place]] = 0
            batches[:, place] = np.where(counts, -np.inf, gains).argmax(axis=1)
            gains += pairs[batches[:, place]]
            counts[rows, batches[:, place]] = 1
        return np.unique(counts, axis=0)


def _variance_and_slopes(
    points: Floats, counts: Floats, chances: Floats
) -> tuple[float, Floats, Floats]:
    """The variance, each batch's squared error, and the variance's slope in each inclusion."""
    inclusion = np.maximum(chances @ counts, 1e-100)
    terms = points / inclusion[:, None] / len(points)
    errors = counts @ terms - points.mean(axis=0)
    squares = (errors**2).sum(axis=1)
    return (
        float(chances @ squares),
        squares,
        -2 * ((counts.T * chances @ errors) * terms).sum(axis=1) / inclusion,
    )


def _moved(points: Floats, k: int, start: Solution, pricer: Pricer) -> tuple[Floats, Indices]:
    """A better inclusion, from freeing the probabilities of the batches in use and of new ones."""
    *_, slopes = _variance_and_slopes(points, start.counts.astype(float), start.probabilities)
    fresh = pricer.best(
        Quadratic(-slopes, -_squared_error(points, start.inclusion, k)), 4 * len(points)
    )
    pool = np.vstack([start.counts, fresh])
    counts = pool * 1.0

    def objective(roots: Floats) -> tuple[float, Floats]:
        chances = roots**2 / (roots @ roots)
        variance, squares, slopes = _variance_and_slopes(points, counts, chances)
        slope = squares + counts @ slopes
        return variance / start.variance, 2 * roots * (slope - chances @ slope) / (
            roots @ roots
        ) / start.variance

    roots = np.sqrt(np.append(start.probabilities, np.full(len(fresh), 0.03 / len(fresh))))
    roots = minimize(objective, roots, jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
    return roots**2 @ counts / (roots @ roots), pool


def best_design(points: Floats, k: int, fixed: Floats | None, *, is_enumerable: bool) -> Solution:
    n, norms = len(points), np.linalg.norm(points, axis=1)
    pricer = Outcomes(n, k, replace=False) if is_enumerable else Climber(n, k)
    is_needed = points.any(axis=1)

    def solve(inclusion: Floats, pool: Indices | None = None) -> Solution:
        master = LeastVariance(
            pricer,
            points,
            capped_marginals(np.maximum(inclusion, LEAST_INCLUSION * is_needed), k),
            k,
        )
        if pool is not None:
            master.add(pool)
        return master.solution(None if is_enumerable else SEARCHED_ROUNDS)

    if fixed is not None:
        return solve(fixed)
    if (needed := int(is_needed.sum())) <= k:
        return solve(np.where(is_needed, 1, (k - needed) / max(n - needed, 1)))
    starts = [capped_marginals(np.maximum(norms, 1e-300 * is_needed), k), np.full(n, k / n)]
    # At the learned DPP's inclusion the LP is at least as good as that DPP.
    starts += [learn_dpp(points, k).inclusion()] if n <= MAX_LEARNED else []
    best = min(
        map(solve, starts if is_enumerable else starts[::2]), key=lambda found: found.variance
    )
    # The problem is not convex. Where the inclusion stops improving, a random kick starts it anew.
    current, rng = best, np.random.default_rng(0)
    steps = min(max(ALTERNATIONS * 30**2 // n**2, 3), ALTERNATIONS)
    for _ in tracked(range(steps), steps, "Improving the inclusion"):
        if best.variance <= 1e-14 * norms.mean() ** 2:
            break
        before, current = current.variance, solve(*_moved(points, k, current, pricer))
        best = current if current.variance < best.variance else best
        if current.variance > 0.99 * before:
            current = solve(best.inclusion * rng.lognormal(0, KICK, n), best.counts)
    return best
