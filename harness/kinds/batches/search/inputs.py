"""What a sampler accepts, and fitting an input to that."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from batchproof.claims.entry import Entry
from batchproof.oracle import TooLarge, inputs
from batchproof.oracle.arithmetic import shares
from batchproof.oracle.values import Floats

from .scenario import Scenario

# The checks take about 400 bytes for each item.
MAX_ITEMS = 20_000_000
MAX_KERNEL_ITEMS = 100  # searched kernels stay small, since a sampler takes O(n³) for each draw


def require_feasible(n: int) -> int:
    if n > MAX_ITEMS:
        raise TooLarge(
            f"A sampler is run on at most {MAX_ITEMS:,} items, and this has {n:,}. Check it on a "
            "part of the data."
        )
    return n


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """What a sampler accepts. The search adapts its inputs to fit.

    max_n:      at most this many items.
    k:          always this batch size, or "n" for as many as there are items.
    equal:      only equal weights.
    positive:   no weight of zero.
    normalised: weights that sum to 1.
    where:      a last filter, where(weights, k).
    """

    max_n: int = MAX_ITEMS
    k: int | str | None = None
    equal: bool = False
    positive: bool = False
    normalised: bool = False
    where: Callable[[Floats, int], bool] | None = None

    def __post_init__(self) -> None:
        inputs.whole(self.max_n, "max_n")
        if self.k not in (None, "n"):
            inputs.whole(self.k, 'k, unless it is "n",')

    def adapt(self, scenario: Scenario, entry: Entry, rng: np.random.Generator) -> Scenario | None:
        """The nearest input that the sampler and the claim accept, if there is one."""
        weights, k = scenario.weights, scenario.k
        if isinstance(self.k, int):
            if not entry.repeats and k < self.k:
                weights = np.resize(weights, len(weights) + 2 * (self.k - k))
            k = self.k
        if scenario.core and len(weights) > self.max_n:
            weights = weights[: self.max_n]
            k = k if self.k or entry.repeats else min(k, max(self.max_n // 3, 3))
        if self.equal or entry.given == "ones":
            weights = np.ones(len(weights))
        if self.positive or (self.k == "n" and not entry.repeats):
            weights = np.where(weights > 0, weights, weights.max() / 2)
        k = len(weights) if self.k == "n" else k
        if entry.given in ("kernel", "matrix"):
            if len(weights) > MAX_KERNEL_ITEMS or k > np.count_nonzero(weights):
                return None
            features = _features(weights, k, rng)
            weights = features @ features.T if entry.given == "kernel" else _matrix(features, k)
        return self.admit(replace(scenario, weights=weights, k=k), entry)

    def admit(self, scenario: Scenario, entry: Entry) -> Scenario | None:
        """This input, normalised if that is needed, or None if it is not accepted."""
        weights, k = scenario.weights, scenario.k
        if scenario.n > self.max_n or self.k not in (None, k, "n" if k == scenario.n else None):
            return None
        if weights.ndim == 1:
            if np.count_nonzero(weights) < (1 if entry.repeats else k):
                return None
            weights = shares(weights) if self.normalised and not scenario.history else weights
            if (self.positive and not weights.all()) or (entry.avoids and entry.avoids(weights, k)):
                return None
        return (
            None
            if self.where and not self.where(weights, k)
            else replace(scenario, weights=weights)
        )


def _matrix(features: Floats, k: int) -> Floats:
    """Up to k independent rows, with the items as columns."""
    rows = features[:, :0].T
    for row in features.T:
        if len(rows) < (k + 2) // 2 and np.linalg.matrix_rank(np.vstack([rows, row])) > len(rows):
            rows = np.vstack([rows, row])
    return rows


def _features(weights: Floats, k: int, rng: np.random.Generator) -> Floats:
    """Small whole numbers, of rank k or more. Tied neighbours are duplicates if k allows it."""
    n, (live,) = len(weights), np.nonzero(weights)
    features = rng.integers(-1, 2, size=(n, n)) + np.eye(n) * 2
    for item in np.flatnonzero(weights[1:] == weights[:-1])[:1]:
        features[item + 1] = features[item]
    if np.linalg.matrix_rank(features[live]) < k:
        features = np.tril(features, -1) + np.eye(n) * 2
    features *= np.ceil(
        np.minimum(shares(weights) / max(shares(weights)[live].min(), 1e-8), 1e8) ** 0.25
    )[:, None]
    return features
