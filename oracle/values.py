"""The value types that the oracle and the designs share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Floats = NDArray[np.float64]
type Indices = NDArray[np.int64]
type Number = Any  # a float, a Fraction or a SymPy expression
type Outcome = tuple[int, ...]  # the items of a batch in increasing order, with repeats
type Seed = int | np.random.SeedSequence | np.random.Generator | None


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


def batches_of(counts: Indices) -> Indices | list[Indices]:
    """The items of each batch, given a row of counts for each."""
    return stacked([np.repeat(np.arange(len(row)), row) for row in counts])


@dataclass(frozen=True, eq=False)
class Separator:
    """Every outcome has linear·c + cᵀ·quadratic·c ≤ bound, and so would any moments of a law."""

    linear: Array
    quadratic: Array
    bound: Number


@dataclass(frozen=True, eq=False)
class Feasibility:
    """The answer, with a witness that has the moments or a separator that they break.

    `distance` is by how much they break it. The separator's coefficients are at most 1, so the
    entries of `first` and of the upper triangle of `second` must change by that much in all.
    `tolerance` is 0 if the proof is exact.
    """

    feasible: bool
    witness: Distribution | None
    separator: Separator | None
    distance: Number
    tolerance: float

    def __bool__(self) -> bool:
        return self.feasible
