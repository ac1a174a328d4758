"""One input of a sampler, and how it is written out."""

import zlib
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from batchproof.oracle.values import Array, Floats


class Update(NamedTuple):
    items: Array
    values: Floats


@dataclass(frozen=True, eq=False)
class History:
    """The weights that a sampler was built with, and the updates that followed."""

    start: Floats
    updates: tuple[Update, ...]

    def final(self) -> Floats:
        weights = self.start.copy()
        for items, values in self.updates:
            weights[items] = values
        return weights

    def __str__(self) -> str:
        steps = [f"{items.tolist()} set to {literal(values)}" for items, values in self.updates[:4]]
        steps += [f"{len(self.updates) - 4} more updates"] * (len(self.updates) > 4)
        return ", then ".join([f"built with {literal(self.start[:50])}", *steps])


@dataclass(frozen=True, eq=False)
class Case:
    """One input. A core input is tested to the tolerance, and the others are screened."""

    weights: Floats  # or a kernel
    k: int
    core: bool = False
    invalid: str = ""  # why the sampler must refuse this input
    history: History | None = None  # how the sampler comes to have these weights

    @property
    def n(self) -> int:
        return self.weights.shape[-1]

    @property
    def is_small(self) -> bool:
        """Whether to write it out in full."""
        return self.weights.size <= 50

    @property
    def identity(self) -> tuple[int, ...]:
        arrays = [self.weights]
        if self.history:
            arrays += [self.history.start, *chain(*self.history.updates)]
        return self.n, self.k, zlib.crc32(b"".join(array.tobytes() for array in arrays))

    def rng(self, seed: int) -> np.random.Generator:
        """The same for the same input and seed, so that one input can be replayed alone."""
        return np.random.default_rng([seed, *self.identity])

    @property
    def screening_draws(self) -> int:
        """Fewer for a large input, where each costs more and says more."""
        return int(np.clip(5e5 / (self.weights.size * self.k**0.5), 8, 1000))

    def __str__(self) -> str:
        if not self.is_small:
            low, high = self.weights.min(), self.weights.max()
            values = f"of weight {low:.3g}" if low == high else f"from {low:.3g} to {high:.3g}"
            return f"{self.n:,} items {values}, k = {self.k}"
        name = "weights" if self.weights.ndim == 1 else "matrix"
        history = f" ({self.history})" if self.history else ""
        return f"{name} {literal(self.weights)}, k = {self.k}{history}"


def literal(values: Floats) -> str:
    """Python source for an array, with no digit lost and none wasted."""
    if values.ndim:
        return f"[{', '.join(map(literal, values))}]"
    return shortest(float(values)) if np.isfinite(values) else f'float("{values}")'


def shortest(value: float) -> str:
    return f"{value:g}" if float(f"{value:g}") == value else repr(float(value))
