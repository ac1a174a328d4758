"""Inputs that a search adds once it has seen the sampler run."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations, permutations

import numpy as np

from batchproof import effort
from batchproof.oracle.arithmetic import shares
from batchproof.oracle.values import Floats

from .candidates import SIZES, mild
from .scenario import Scenario

type Change = Callable[[Floats, int], tuple[Floats, int]]
MAX_PAIRED = 4  # sizes in the source that are also tried together, as n and k


def around(constant: float, rng: np.random.Generator) -> Iterator[Scenario]:
    """Both sides of a number in the source: as n or k, as their ratio, or as a size of weights."""

    def at(n: int, k: int, weights: Floats | None = None) -> Scenario:
        return Scenario(mild(n, rng) if weights is None else weights, k, is_brief=True)

    if is_size(constant):
        size = int(constant)
        yield from (at(n, max(min(n // 3, 256), 2)) for n in (size - 1, size, size + 1))
        yield from (at(min(3 * size + 2, SIZES[-1]), k) for k in (size, size + 1) if size < 20_000)
        if 8 < size < 30_000:  # or a ratio, of n to k or among weights
            yield at(3 * size + size // 2, 2)
    elif constant % 1 == 0 and SIZES[-1] <= constant <= effort.LARGEST_CONSTANT:
        # Each costs seconds. The grid is all on the lower side, and has nothing well above it.
        size = int(constant)
        sizes = (
            [size + 1, size + size // 8, size] if size < 1 << 22 else [size + 1, size + size // 8]
        )
        yield from (at(n, 4096) for n in sizes)
    elif 1e-4 <= constant < 1:
        n = int(max(200, 10 / constant))
        yield from (at(n, max(int(constant * n) + step, 1)) for step in (-1, 1))
    if not 1e-3 < constant < 1e3 and 1e-15 <= constant <= 1e15:
        yield at(6, 2, constant * np.array([0.3, 2, 0.1, 5, 0.9, 1.5]))


def is_size(constant: float) -> bool:
    return constant % 1 == 0 and 4 < constant < SIZES[-1]


def paired(constants: list[float], rng: np.random.Generator) -> Iterator[Scenario]:
    """For a branch that tests n and k together."""
    sizes = [int(constant) for constant in constants if is_size(constant)][:MAX_PAIRED]
    for n, k in permutations(sizes, 2):
        if k < min(n, 5000):
            for step in 0, 1:
                yield Scenario(mild(n + step, rng), k + step, is_brief=True)
            yield Scenario(mild(n + 1, rng), k, is_brief=True)


def sharper(scenario: Scenario, rng: np.random.Generator) -> Iterator[Scenario]:
    """Inputs near a suspicious one, at which its error may be larger."""
    weights, k, n = scenario.weights, scenario.k, scenario.n
    if weights.ndim > 1 or scenario.history:
        return
    changes = [(weights, min(2 * k + 1, max(n - 1, k))), (weights, max(k // 2, 1))]
    if np.ptp(weights):
        changes.append(((weights / weights.max()) ** 2 * weights.max(), k))
    changes.append((np.append(weights, rng.permutation(weights)), 2 * k))
    changes.append((weights[: n // 2 + 1], k))
    yield from (replace(scenario, weights=w, k=size, core=False) for w, size in changes)


def _whole(weights: Floats) -> Floats:
    return np.ceil(shares(weights) * 10 * len(weights))


# What a sampler that declines an input may be asking for.
REPAIRS: list[Change] = [
    lambda w, k: (np.where(w > 0, w, w.max() / 2), len(w)),
    lambda w, k: (shares(w), k),
    lambda w, k: (np.where(w > 0, w, w.max() / 2), k),
    lambda w, k: (np.ones(len(w)), k),
    lambda w, k: (np.resize(w, -(-len(w) // k) * k), k),
    lambda w, k: (np.resize(w, 1 << (len(w) - 1).bit_length()), k),
    lambda w, k: (w, 1 << (k - 1).bit_length()),
    lambda w, k: (np.resize(w, 8 * k + len(w)), k),
    lambda w, k: (w, 2),
    lambda w, k: (w, 1),
    lambda w, k: (np.sort(w), k),
    lambda w, k: (np.sort(w)[::-1].copy(), k),
    lambda w, k: (_whole(w), k),
]
SINGLE_REPAIRS: list[tuple[Change, ...]] = [(repair,) for repair in REPAIRS]
DOUBLE_REPAIRS: list[tuple[Change, ...]] = [pair[::-1] for pair in combinations(REPAIRS, 2)]


def _grown(size: int, weights: Floats, k: int) -> tuple[Floats, int]:
    return np.resize(weights, max(size, len(weights))), k


# For a sampler that needs many items, as a buffer with a warm-up does.
GROWTHS: list[tuple[Change, ...]] = [(partial(_grown, 4**power),) for power in range(3, 8)]


def repaired(scenario: Scenario, repairs: tuple[Change, ...]) -> Scenario:
    weights, k = scenario.weights, scenario.k
    for repair in repairs:
        weights, k = repair(weights, k)
    return replace(scenario, weights=weights, k=k)
