"""The value types that the oracle and the designs share."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Number: TypeAlias = Any  # a float, a Fraction or a SymPy expression
Outcome: TypeAlias = tuple[int, ...]  # the items of a batch in increasing order, with repeats
Seed: TypeAlias = int | np.random.SeedSequence | np.random.Generator | None


@dataclass(frozen=True, eq=False)
class Moments:
    """`first[i]` is E[c_i] and `second[i, j]` is E[c_i c_j], where c_i counts item i in a batch."""

    first: Array
    second: Array


@dataclass(frozen=True, eq=False)
class Distribution:
    """Outcomes and their probabilities. `batches` is one array if all have the same size."""

    batches: Indices | list[Indices]
    probabilities: Array

    def as_dict(self) -> dict[Outcome, Number]:
        """Map each outcome, as a sorted tuple, to its probability."""
        outcomes = (tuple(batch.tolist()) for batch in self.batches)
        return dict(zip(outcomes, self.probabilities.tolist(), strict=True))


@dataclass(frozen=True, eq=False)
class Accuracy:
    """How an estimate errs: `bias` is E[estimate] − mean, `variance` is E‖estimate − mean‖²."""

    bias: Array
    variance: Number


def stacked(batches: list[Any]) -> Indices | list[Indices]:
    """Batches as the rows of one array, or as a list of arrays if their sizes differ."""
    if len({len(batch) for batch in batches}) == 1:
        return np.array(batches, dtype=np.int64)
    return [np.array(batch, dtype=np.int64) for batch in batches]
