"""The inputs that a search starts from: what real programs meet, from 1 item to 100,000."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations_with_replacement, cycle
from typing import Any

import numpy as np

from batchproof.claims.entry import Entry
from batchproof.oracle.values import Floats

from .inputs import Inputs
from .scenario import Scenario

# Neighbours differ less than fourfold, so any region that spans so much in n and k has an input.
SIZES = [11, 32, 127, 257, 1000, 2048, 8191, 26_003, 100_000]
BATCH_SIZES = [1, 3, 11, 32, 127, 500, 2000, 7000]
# Where blocks, trees and integer types change. A fault there is gross, so a few draws are enough.
EDGES = [(16, 4), (17, 16), (63, 8), (64, 48), (65, 64), (128, 65), (255, 128), (256, 129)]
EDGES += [(1023, 256), (1024, 64), (1025, 257), (4096, 1024), (4097, 64), (32_769, 181)]
EDGES += [(65_536, 256), (65_537, 1025)]
TINY = 6  # items, up to which every batch size is tried
SCALES = [1, 1e-12, 1e6, 1e12, 1, 1e-6, 1e-9, 1e9]


def candidates(entry: Entry, rng: np.random.Generator, extreme: bool) -> Iterator[Scenario]:
    """The core comes first, and the rest grows in size."""
    for weights, k in _core(entry, rng):
        yield Scenario(np.array(weights, dtype=np.float64), k, core=True)
    for weights, k in SMALL + (EXTREME if extreme else []):
        yield Scenario(np.array(weights, dtype=np.float64), k)
    covered = {(len(weights), k) for weights, k in SMALL} | {(5, 2), (4, 1)}
    for k, n in combinations_with_replacement(range(1, TINY + 1), 2):
        if (n, k) not in covered:
            yield Scenario(np.roll(np.arange(2.0, n + 2), k), k, is_brief=True)
    yield from sorted(_grid(entry, rng), key=lambda scenario: (scenario.n, scenario.k))


def _core(entry: Entry, rng: np.random.Generator) -> Iterator[tuple[Any, int]]:
    # With repeats, the counts in a batch of 3 or 4 take 100,000 draws to bound.
    middle = 6 if entry.repeats else 3
    yield [1, 2, 3, 4, 5], 2
    yield [4, 1, 2, 3], 1
    yield [3, 2, 2, 0, 4, 1], middle  # a tie and a zero
    yield [1, 12, 2, 1, 3], middle  # an item that is capped
    yield np.ceil(10 * rng.lognormal(0, 0.5, size=293)), 24


SMALL: list[tuple[Any, int]] = [
    ([1], 1),
    ([1, 1], 1),
    ([1, 1, 1, 1], 2),
    ([2, 1, 3], 3),  # k = n
    ([1, 2, 3, 4], 4),
    ([3, 1, 2], 7),  # k > n
    ([0, 1, 2, 3], 2),
    ([3, 2, 1, 0], 2),
    ([0, 5, 0, 1, 0], 2),  # as many positive weights as k
    ([1] * 12, 3),  # in float32 their shares add up to less than 1
    ([1, 1, 2], 2),  # an inclusion of exactly 1
    ([1, 1, 2, 3], 3),  # an item that is capped only once another is
    ([5, 4, 3, 2, 1], 4),
    ([1e-12, 2e-12, 3e-12, 4e-12], 2),
    ([1e-6, 2e-6, 3e-6, 4e-6], 2),
    ([4e12, 3e12, 2e12, 1e12], 2),
    ([1, 1e9, 2, 3], 2),
    ([1, 1e-9, 2, 1e-4, 3], 2),
    ([3, 6, 1, 5, 3, 2], 4),
    ([0.7, 0.2, 0.1], 256),  # a mix of sources
    ([1.3, 0.4, 2.9, 0.8, 0.6, 1.1, 4.2, 0.3], 3),
    ([0.5, 2.2, 0.9, 1.4, 3.1, 0.2, 1.7, 0.6, 1.2], 5),
]
EXTREME: list[tuple[Any, int]] = [
    (np.arange(1, 6) * 1e-310, 2),
    (np.arange(1, 6) * 3e307, 2),  # the sum overflows
    ([1e-300, 1e300, 2e-300, 3e-300], 2),
    ([1e-200, 2e-200, 3e-200, 4e-200], 3),  # products underflow
    ([1e200, 2e200, 3e200, 4e200], 3),
]


def _grid(entry: Entry, rng: np.random.Generator) -> Iterator[Scenario]:
    shapes, scales = cycle(SHAPES), cycle(SCALES)

    def at(n: int, k: int, is_brief: bool = False) -> Scenario:
        shape = next(shapes)
        if 4 * k > n and not entry.repeats:  # where rejection would wait long for light items
            shape = shape if shape is _two_levels else mild
        elif shape is _mostly_zeros and 20 * k > n and not entry.repeats:
            shape = _with_zeros
        elif n > 5000 and 1 < k <= 32:
            shape = partial(_spiky, 10 * k)
        weights = shape(n, rng) * next(scales)
        if n < 100:  # these are written out in full
            weights = np.array([float(f"{weight:.2g}") for weight in weights])
        return Scenario(weights, k, is_brief=is_brief)

    for n in SIZES:
        sizes = [k for k in BATCH_SIZES if 2 * k < n]
        sizes += [n // 2 + 1] if n < 30_000 else []
        sizes += [n - 1 + n % 2, 2 * n + 1] if n < 10_000 else []
        yield from (at(n, k) for k in sizes if k <= n or entry.repeats)
    yield from (at(n, k, is_brief=True) for n, k in EDGES)
    yield Scenario(rng.pareto(1, size=100) + 0.01, 10)
    yield Scenario(np.ones(1024), 32)
    yield Scenario(np.repeat([1, 1e-3], 50_000), 2048 if entry.repeats else 64)  # past float32
    yield from _with_light_items(entry, rng)


def _with_light_items(entry: Entry, rng: np.random.Generator) -> Iterator[Scenario]:
    """Each light item comes less than once in a million draws, and together they can be seen."""
    places = rng.permutation(SIZES[-1])
    yield Scenario(
        np.where(places < 20_000, 1, 2e-3), 4096, least_items=500_000
    )  # so that some return
    yield Scenario(np.where(places < 200, 1, 1e-4), 1500 if entry.repeats else 64)
    if entry.reports_values:  # each comes a few times, and has 400 times the usual importance
        yield Scenario(np.where(rng.permutation(3000) < 600, 1, 5e-4), 128, least_items=500_000)
    if entry.repeats:
        yield Scenario(np.where(places < 1, 1, 2e-7), 1500)


def irregular(n: int, rng: np.random.Generator) -> Floats:
    return rng.lognormal(size=n)


def mild(n: int, rng: np.random.Generator) -> Floats:
    return rng.uniform(0.3, 1.7, size=n)


def _with_zeros(n: int, rng: np.random.Generator) -> Floats:
    weights = irregular(n, rng)
    weights[rng.permutation(n)[: n // 4]] = 0
    weights[: n // 16] = weights[-1] = 0
    return weights


def _mostly_zeros(n: int, rng: np.random.Generator) -> Floats:
    return irregular(n, rng) * (rng.permutation(n) <= n // 10)


def _two_levels(n: int, rng: np.random.Generator) -> Floats:
    return rng.permutation(n) % 2 * 0.9 + 1


def _one_heavy(n: int, rng: np.random.Generator) -> Floats:
    weights = irregular(n, rng)
    weights[rng.integers(n)] = weights.sum() / 2
    return weights


def _spiky(spikes: int, n: int, rng: np.random.Generator) -> Floats:
    """Most of the weight is on a few items, so that a few small batches show an error in each."""
    weights = irregular(n, rng)
    weights[rng.choice(n, spikes, replace=False)] = mild(spikes, rng) * 9 * weights.sum() / spikes
    return weights


SHAPES: list[Callable[[int, np.random.Generator], Floats]] = [
    irregular,
    _one_heavy,
    lambda n, rng: np.sort(irregular(n, rng)),
    _with_zeros,
    lambda n, rng: np.sort(irregular(n, rng))[::-1].copy(),
    _two_levels,
    _mostly_zeros,
]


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
