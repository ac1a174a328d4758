"""The inputs that a search starts from."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from batchproof.claims.entry import Entry
from batchproof.oracle.values import Floats

from .inputs import Inputs
from .scenario import Scenario


def candidates(entry: Entry, rng: np.random.Generator, extreme: bool) -> Iterator[Scenario]:
    """What real programs meet. The core comes first, and the rest grows in size."""

    def scenario(weights: Any, k: int, core: bool = False) -> Scenario:
        return Scenario(np.array(weights, dtype=np.float64), k, core)

    yield scenario([1, 2, 3, 4, 5], 2, core=True)
    yield scenario([4, 1, 2, 3], 1, core=True)
    yield scenario([3, 2, 2, 0, 4, 1], 3, core=True)  # a tie and a zero
    yield scenario([1, 12, 2, 1, 3], 3, core=True)  # an item that is capped
    yield scenario(rng.permutation([1, 2, 3, 3, 5, 6]), 4, core=True)
    yield scenario([1], 1)
    yield scenario([1, 1], 1)
    yield scenario([1, 1, 1, 1], 2)
    yield scenario([2, 1, 3], 3)  # k = n
    yield scenario([1, 2, 3, 4], 4)
    yield scenario([3, 1, 2], 7)  # k > n
    yield scenario([0, 1, 2, 3], 2)
    yield scenario([3, 2, 1, 0], 2)
    yield scenario([0, 5, 0, 1, 0], 2)  # as many positive weights as k
    yield scenario([1, 1, 2], 2)  # an inclusion of exactly 1
    yield scenario([1, 1, 2, 3], 3)  # an item that is capped only once another is
    yield scenario([5, 4, 3, 2, 1], 4)
    yield scenario([1e-6, 2e-6, 3e-6, 4e-6], 2)
    yield scenario([4e6, 3e6, 2e6, 1e6], 2)
    yield scenario([1, 1e9, 2, 3], 2)
    yield scenario([1, 1e-9, 2, 1e-4, 3], 2)
    if extreme:
        yield scenario(np.arange(1, 6) * 1e-310, 2)
        yield scenario(np.arange(1, 6) * 3e307, 2)  # the sum overflows
        yield scenario([1e-300, 1e300, 2e-300, 3e-300], 2)
        yield scenario([1e-200, 2e-200, 3e-200, 4e-200], 3)  # products underflow
        yield scenario([1e200, 2e200, 3e200, 4e200], 3)
    for n, k in [(6, 2), (8, 3), (9, 5), (12, 4), (17, 3)]:
        yield scenario(np.ceil(10 * rng.lognormal(size=n)) / 10, k)
    yield scenario(np.ceil(10 * rng.lognormal(size=33)) * (rng.random(33) < 0.8), 5)
    yield scenario(rng.pareto(1, size=100) + 0.01, 10)
    yield scenario(np.ones(1024), 32)
    yield scenario(np.repeat([1, 1e-3], 50_000), 2048 if entry.repeats else 64)


def extremes(entry: Entry, usual: Scenario, accepted: Inputs) -> list[Scenario]:
    """Inputs that must be refused and, for a matrix, extreme scales."""
    weights, k, n = usual.weights, usual.k, usual.n

    def with_first(value: float) -> Floats:
        return np.where(np.arange(weights.size).reshape(weights.shape) == 0, value, weights)

    scenarios = []
    if not entry.repeats and accepted.k is None:
        scenarios.append(Scenario(weights, n + 1, invalid="k is above the number of items"))
    if entry.given == "ones" or accepted.equal:
        return scenarios
    scenarios += [
        Scenario(with_first(bad), k, invalid=f"an entry is {bad}") for bad in (np.nan, np.inf)
    ]
    if entry.given != "matrix":
        scenarios.append(Scenario(with_first(-weights.max()), k, invalid="an entry is negative"))
    scenarios.append(Scenario(0 * weights, k, invalid="every entry is 0"))
    if weights.ndim == 2:
        scenarios += [Scenario(weights * scale, k) for scale in (1e-150, 1e150)]
    elif not entry.repeats and k > 1:
        few = weights * (np.arange(n) < k - 1)
        scenarios.append(Scenario(few, k, invalid="fewer than k weights are positive"))
    return scenarios
