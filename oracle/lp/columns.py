"""Column generation: solve an LP over a few outcomes, and let its duals ask for better ones."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Protocol

import highspy
import numpy as np
from scipy import sparse

from batchproof.oracle.values import Floats, Indices

from .pricing import Quadratic

PRECISION = 1e-10  # the finest that HiGHS allows


class Pricer(Protocol):
    def best(self, score: Quadratic, wanted: int) -> Indices: ...


class Master(ABC):
    """Minimise Σ cost(S)·p(S) over p ≥ 0, where Σ features(S)·p(S) meets a target.

    The last feature is the constant 1, with target 1. HiGHS keeps its basis between solves.
    """

    def __init__(self, pricer: Pricer, n: int, target: Floats) -> None:
        self.pricer, self.rows = pricer, len(target)
        self.counts = np.empty((0, n), dtype=np.int16)  # the outcomes so far, after any slacks
        self.highs = highspy.Highs()
        self.highs.silent()
        for name, value in {
            "presolve": "off",
            "simplex_strategy": 4,  # primal, because new columns leave a basis feasible
            "primal_feasibility_tolerance": PRECISION,
            "dual_feasibility_tolerance": PRECISION,
        }.items():
            self.highs.setOptionValue(name, value)
        self.highs.addRows(self.rows, target, target, 0, [], [], [])

    @abstractmethod
    def features(self, counts: Indices) -> Any:
        """A sparse matrix with a row for each outcome."""

    @abstractmethod
    def costs(self, counts: Indices) -> Floats: ...

    @abstractmethod
    def gain(self, duals: Floats) -> Quadratic:
        """duals·features(S) − cost(S), without the constant feature."""

    def add_columns(self, columns: Any, costs: Floats) -> None:
        matrix, count = sparse.csr_array(columns, dtype=np.float64), len(costs)
        entries = matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data
        self.highs.addCols(count, costs, np.zeros(count), np.full(count, np.inf), *entries)

    def add(self, counts: Indices) -> None:
        self.add_columns(self.features(counts), self.costs(counts))
        self.counts = np.vstack([self.counts, counts.astype(np.int16)])

    def set_target(self, low: Floats, high: Floats) -> None:
        for row in range(self.rows):
            self.highs.changeRowBounds(row, low[row], high[row])

    def solve(self) -> tuple[float, Floats]:
        """The least cost over the outcomes so far, and the duals."""
        self.highs.run()
        if self.highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            self.highs.clearSolver()  # a basis can degrade over many warm starts
            self.highs.run()
        return self.highs.getObjectiveValue(), np.array(self.highs.getSolution().row_dual)

    def rounds(self, wanted: int) -> Iterator[tuple[float, float, Floats]]:
        """(value, gap, duals) after each solve, until no outcome gains.

        If the pricer finds the very best outcome, then no distribution beats value − gap.
        """
        while True:
            value, duals = self.solve()
            gain = self.gain(duals)
            counts = self.pricer.best(gain, wanted)
            gains = gain.at(counts) + duals[-1]
            yield value, max(gains.max(), 0), duals
            known = {row.tobytes() for row in self.counts}
            is_new = [row.tobytes() not in known for row in counts.astype(np.int16)]
            if not (useful := (gains > 10 * PRECISION) & is_new).any():
                return
            self.add(counts[useful])

    def support(self) -> tuple[Indices, Floats]:
        """The counts of the outcomes that the last solve uses, and their probabilities."""
        values = np.array(self.highs.getSolution().col_value)[-len(self.counts) :]
        used = values > 1e-15
        return self.counts[used].astype(np.int64), values[used] / values[used].sum()
