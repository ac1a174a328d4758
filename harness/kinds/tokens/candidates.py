"""The inputs that a search tries, from 2 tokens to 262,144."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np

from batchproof.oracle.tokens import Filters
from batchproof.oracle.values import Array, Floats

from .logits import OFF, Logits, rows_for

MASK = -np.inf
SIZES = [16, 33, 100, 257, 1000, 4097, 32_000, 50_257, 128_256, 262_144]
# Neighbours differ less than fourfold, so a kernel that is chosen by k has an input.
TOP_KS = [1, 2, 3, 5, 9, 20, 33, 50, 65, 129, 400, 1100, 4000, 15_000, 55_000, 200_000]
# Of the likeliest token over each of the others, which together hold a third or a half.
TAILS = {1000: 7.5, 50_257: 11, 262_144: 12.5}
NEAR = 3e-4  # of mass from a cut: far beyond float32's rounding, and within bfloat16's
# Each filter moves the cuts of the others here, so these tell the orders apart.
TELLING: list[tuple[list[float], Filters]] = [
    ([0.5, 2, -1, 1.25, 0, 1.5, -0.5, 1], Filters(0.5, 0, 0.8, 0)),
    ([0.5, 2, -1, 1.25, 0, 1.5, -0.5, 1], Filters(2, 0, 1, 0.3)),
    ([0.5, 2, -1, 1.25, 0, 1.5, -0.5, 1], Filters(1, 4, 0.75, 0)),
    ([0.5, 2, -1, 1.25, 0, 1.5, -0.5, 1], Filters(1, 0, 0.75, 0.3)),
    ([1, 0.25, 0, 0.75, -0.25, 0.5, -1, 1.25], Filters(0.6, 5, 0.8, 0.1)),
    ([1, 0.25, 0, 0.75, -0.25, 0.5, -1, 1.25], Filters(1.7, 6, 0.7, 0.55)),
]
CORE: list[tuple[Any, Filters]] = [
    ([1, -1, 2, 0.5, 0], Filters(temperature=0.8)),
    ([[0, 1.5, MASK, 1, -0.5, 0.25], [1, MASK, 0, -1, 1.25, 0.5]], Filters(1.3, 4)),
    ([0.5, 2, -1, 1.25, 0, 1.5, -0.5, 1], Filters(0.7, 6, 0.9, 0.02)),
    ([0.75, -2, 0, 1, -0.5, 0.25, -1], Filters(min_p=0.2)),
]
# One row each, so that a call reads few words, and each is tried at its ends.
ALONE: list[tuple[list[float], Filters]] = [
    ([MASK, 1, 0, MASK, 0.5, MASK], OFF),
    ([-1, 1, 0, -0.5, 0.5, -2], Filters(0.9, 4, 0.8, 0.3)),
    ([MASK, 0], OFF),
    ([-1, 0, -0.5], Filters(top_k=1)),
    ([0] * 12, OFF),  # their float32 chances add up to less than 1
    ([*[0] * 12, MASK], OFF),
    ([0.5, 0.25, 0, 1, -1, 0.75, -0.5], OFF),
]
SMALL: list[tuple[list[float], Filters]] = [
    ([0, 1], OFF),
    ([0, 0], OFF),
    ([MASK, 0], OFF),
    ([MASK, 1, 0, MASK, 0.5, MASK], OFF),
    ([MASK, 1, 0, MASK, 0.5, MASK], Filters(0.5, 5, 0.99, 0.01)),  # more than are finite
    ([0, 0, 0, 0, -0.25], Filters(top_k=4)),
    ([-2, 1, 1, 0, 0, 0, -0.5], Filters(top_k=3)),  # a tie at the cut
    ([-2, 1, 1, 0, 0, 0, -0.5], Filters(top_p=0.7)),
    ([0, 0, 0, 0], Filters(top_p=0.5)),  # reached exactly
    ([1, 0, 2], Filters(top_k=3)),
    ([1, 0, 2], Filters(top_k=4)),
    ([1, 0, 2], Filters(top_k=100)),
    ([1, 0, 2], Filters(top_p=0.01)),  # less than the likeliest holds
    ([1, 0, 2], Filters(min_p=0.99)),
    ([0, 4, 0.5, -1], Filters(top_p=0.99)),
    ([0, 4, 0.5, -1], Filters(min_p=0.015)),
    ([0, 0.015625, -0.015625], Filters(temperature=0.01)),
    ([0, 0.125, -0.25], Filters(temperature=0.1)),
    ([0, 8, -16], Filters(temperature=10)),
    ([29.5, 30, 28.75], Filters(temperature=0.7)),  # which 16 bits cannot divide
    ([-61, -60.5, -62], Filters(temperature=1.3)),
    ([96, 97, 95.5, 94], Filters(0.5, 3, 0.99, 0.01)),  # their exponentials overflow
    ([-112, -111, -113, -111.5], Filters(1, 3, 0.99, 0.01)),  # and these underflow
    *TELLING,
]


def candidates(names: Collection[str], per_row: bool, rng: np.random.Generator) -> list[Logits]:
    """With only the filters of these `names` on. The core comes first, and the rest grows."""
    core = [replace(_at(logits, filters), core=True) for logits, filters in CORE]
    rest = [*(_at(*one) for one in SMALL), *_near_cuts(rng), *_of_rows(rng), *_grid(rng)]
    rest += [replace(_at(*one), rows=1) for one in ALONE]
    rest += _by_top_k(rng) if "top_k" in names else []
    if per_row:
        core[1] = replace(core[1], filters=(CORE[1][1], Filters(0.7, 0, 0.8, 0.1)))
        rest += _of_unlike_rows(rng)
    every = (only(one, names) for one in core + sorted(rest, key=lambda one: one.items))
    distinct: dict[tuple[int, ...], Logits] = {}
    for one in every:
        distinct.setdefault(one.identity, one)
    return list(distinct.values())


def telling(names: Collection[str]) -> list[Logits]:
    return [only(_at(*one), names) for one in TELLING]


def only(at: Logits, names: Collection[str]) -> Logits:
    filters = (Filters(**{name: getattr(one, name) for name in names}) for one in at.filters)
    return replace(at, filters=tuple(filters))


def _at(logits: Any, filters: Filters, shape: str = "") -> Logits:
    exact = _in_bfloat16(np.array(logits, np.float32, ndmin=2))
    return Logits(exact, (filters,) * len(exact), max(rows_for(exact.shape[1]), len(exact)), shape)


def _in_bfloat16(numbers: Array) -> Array:
    """The nearest that its 16 bits hold, so that no sampler loses any by a cast."""
    return ((numbers.view(np.uint32) + 0x8000) & 0xFFFF0000).view(np.float32)


def _near_cuts(rng: np.random.Generator) -> Iterator[Logits]:
    """A whole token turns on a small error in a sum or a ratio."""
    for size, count in (4, 2), (7, 4), (24, 17):
        at = _at(rng.permutation(size) / size, OFF, "even")
        weights = np.exp(np.sort(at.logits[0] - at.logits.max())[::-1].astype(float))
        for side in -1, 1:
            top_p = round(float(weights[:count].sum() / weights.sum()) + side * NEAR, 6)
            yield replace(at, filters=(Filters(top_p=top_p),))
            if size == 7:
                min_p = round(float(weights[count]) + side * NEAR, 6)
                yield replace(at, filters=(Filters(min_p=min_p),))


def _of_rows(rng: np.random.Generator) -> Iterator[Logits]:
    """Few rows and many, equal and not."""
    for rows in 1, 2, 3, 8, 17, 33:
        yield replace(_at([0.5, 0, 1, -0.25, 0.25, 0.75], OFF), rows=rows)
        unlike = _at(rng.normal(size=(min(rows, 5), 9)), Filters(0.9, 6, 0.9, 0.05), "random")
        yield replace(unlike, rows=rows)
    yield replace(_at([0.5, 0, 1, -0.25], OFF), rows=1031)
    yield _at(rng.normal(size=(3, 12)) * [[0.3], [1], [3]] + [[0], [-9], [7]], Filters(top_p=0.8))
    yield _at(rng.normal(size=(3, 12)) * [[0.3], [1], [3]] + [[0], [-9], [7]], Filters(min_p=0.2))


def _of_unlike_rows(rng: np.random.Generator) -> Iterator[Logits]:
    """Rows with a filter on stand beside ones with it off."""
    alone = [OFF, Filters(0.3), Filters(top_k=2), Filters(top_p=0.5), Filters(min_p=0.4)]
    every = [Filters(0.6, 9, 0.9, 0.1), Filters(1.5, 3, 0.95, 0.02), Filters(1, 5, 0.6, 0.2)]
    for size in 7, 12, 100:
        for filters in (
            alone,
            alone[::-1],
            every,
            [OFF, every[0]],
            [Filters(top_k=1), Filters(top_k=6)],
        ):
            at = _at(rng.normal(size=(len(filters), size)), OFF, "random")
            yield replace(at, filters=tuple(filters), rows=at.rows if size > 7 else len(filters))


def _by_top_k(rng: np.random.Generator) -> Iterator[Logits]:
    """Nearly flat, so that the last tokens kept and the first ones cut both come often."""
    for k in TOP_KS:
        logits = np.append(np.linspace(1, 0.5, k), np.full(min(k, 20_000) + 2, 0.46875))
        yield _at(rng.permutation(logits), Filters(top_k=k), "nearly flat")
    yield _at(_flat(300, rng), Filters(top_k=1000), "flat")


def _grid(rng: np.random.Generator) -> Iterator[Logits]:
    shapes = cycle(SHAPES.items())
    settings = cycle(
        [
            Filters(top_p=0.9),
            Filters(0.7, 40, 0.95, 0.02),
            Filters(min_p=0.05),
            Filters(top_p=0.6),
            Filters(1.5, 0, 0.95, 0.001),
            Filters(0.8),
            Filters(top_p=0.97),
        ]
    )
    for size in SIZES:
        for _ in range(5 if size < 10_000 else 2 if size < 100_000 else 1):
            name, shape = next(shapes)
            yield _at(shape(size, rng), next(settings), name)
    yield _at(_flat(200, rng), Filters(top_p=0.02), "flat")
    for size in SIZES[4:9]:
        # A few tokens hold nearly all, so the one at a cut can be seen however many there are.
        peaked = rng.normal(-20, 1, size)
        peaked[rng.choice(size, 4, replace=False)] = [0, -0.25, -0.5, -1]
        yield _at(peaked, Filters(top_p=0.7, min_p=0.1), "peaked")
        if size < 50_000:  # top_k leaves a small part, on which top_p must then act
            yield _at(_flat(size, rng), Filters(top_k=size // 7, top_p=0.6), "flat")
    for size, gap in TAILS.items():
        yield _at(np.where(np.arange(size) == size // 3, gap, 0), OFF, "long-tailed")
    ends = np.full(70_001, -20.0)
    ends[[0, 1, 32_768, 65_536, -2, -1]] = [1, 0.5, 1.25, 0.75, 0, 1.5]
    yield _at(ends, Filters(top_k=5), "peaked")  # where 16 bits no longer number a token


def _flat(size: int, rng: np.random.Generator) -> Floats:
    return rng.normal(0, 0.3, size)


def _masked(size: int, rng: np.random.Generator) -> Floats:
    logits = rng.normal(0, 2, size)
    logits[rng.random(size) < 0.5] = logits[0] = logits[-1] = MASK
    logits[size // 2] = 1
    return logits


SHAPES: dict[str, Callable[[int, np.random.Generator], Floats]] = {
    "flat": _flat,
    "peaked": lambda size, rng: rng.normal(0, 4, size),
    "long-tailed": lambda size, rng: -1.1 * np.log1p(rng.permutation(size)),  # as Zipf's law
    "partly masked": _masked,
}
