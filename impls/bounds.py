"""Bounds on the gradient of f(x) = ½‖Ax − b‖², kept safe in O(n) a step, for `safe_sampling`."""

from typing import Any

import numpy as np

from batchproof.oracle import inputs
from batchproof.oracle.arithmetic import floats
from batchproof.oracle.values import Floats

from .safe import SafeSampling, safe_sampling


class Bounds:
    """lower ≤ |gradient| ≤ upper, starting from no knowledge. An all-zero vector has gradient 0."""

    def __init__(self, vectors: Floats) -> None:
        self.norms = np.linalg.norm(vectors, axis=1)
        self.lower, self.upper = np.zeros(len(vectors)), np.where(self.norms > 0, np.inf, 0)

    def observe(self, index: Any, size: Any) -> None:
        """Record the true size of the gradient at an index, or at a slice or an array of them."""
        self.lower[index] = self.upper[index] = np.abs(size)

    def _widen(self, drift: Floats) -> None:
        self.lower = np.maximum(self.lower - drift, 0)
        self.upper = self.upper + drift

    def sampling(self, k: int | None = None) -> SafeSampling:
        return safe_sampling(self.lower, self.upper, np.where(self.norms > 0, self.norms**2, 1), k)


class CoordinateBounds(Bounds):
    """For coordinate descent: bounds on |∂f/∂x_i|, one for each column a_i of A.

    A step γ along coordinate j moves entry i by γ·⟨a_i, a_j⟩. `gram=True` stores those products,
    and otherwise Cauchy–Schwarz bounds them.
    """

    def __init__(self, matrix: Any, *, gram: bool = False) -> None:
        columns = floats(inputs.finite(matrix, "matrix", 2)).T
        super().__init__(columns)
        self.products = abs(columns @ columns.T) if gram else None

    def step(self, index: int, size: float, gradient: float) -> None:
        """x[index] has changed by `size`, and that entry of the gradient was `gradient` before."""
        reach = self.norms * self.norms[index] if self.products is None else self.products[index]
        self._widen(abs(size) * reach)
        self.observe(index, gradient + size * self.norms[index] ** 2)


class ExampleBounds(Bounds):
    """For SGD: bounds on ‖∇f_i‖, one for each row a_i of A, where f_i(x) = ½(a_i·x − b_i)²."""

    def __init__(self, matrix: Any) -> None:
        super().__init__(floats(inputs.finite(matrix, "matrix", 2)))

    def step(self, index: int, displacement: Any, residual: float) -> None:
        """x has moved by `displacement`, and a·x − b for this example is now `residual`."""
        self._widen(self.norms**2 * np.linalg.norm(displacement))
        self.observe(index, residual * self.norms[index])
