"""Choosing the inputs of a run: by a search, or as the user lists them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from batchproof.catalog import Entry
from batchproof.oracle import InputError, inputs
from batchproof.oracle.arithmetic import floats, read, shares
from batchproof.oracle.values import Floats

from .cases import Case
from .options import Options

MAX_KERNEL_ITEMS = 100  # searched kernels stay small, since a sampler takes O(n³) for each draw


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

    max_n: int = 100_000
    k: int | str | None = None
    equal: bool = False
    positive: bool = False
    normalised: bool = False
    where: Callable[[Floats, int], bool] | None = None

    def __post_init__(self) -> None:
        inputs.whole(self.max_n, "max_n")
        if self.k not in (None, "n"):
            inputs.whole(self.k, 'k, unless it is "n",')

    def adapt(self, case: Case, entry: Entry, rng: np.random.Generator) -> Case | None:
        """The nearest input that the sampler and the claim accept, if there is one."""
        weights, k = case.weights, case.k
        if isinstance(self.k, int):
            if not entry.repeats and k < self.k:
                weights = np.resize(weights, len(weights) + 2 * (self.k - k))
            k = self.k
        if case.core:
            weights = weights[: self.max_n]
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
        return self.admit(replace(case, weights=weights, k=k), entry)

    def admit(self, case: Case, entry: Entry) -> Case | None:
        """This input, normalised if that is needed, or None if it is not accepted."""
        weights, k = case.weights, case.k
        if case.n > self.max_n or self.k not in (None, k, "n" if k == case.n else None):
            return None
        if weights.ndim == 1:
            if np.count_nonzero(weights) < (1 if entry.repeats else k):
                return None
            weights = shares(weights) if self.normalised and not case.history else weights
            if (self.positive and not weights.all()) or (entry.avoids and entry.avoids(weights, k)):
                return None
        return None if self.where and not self.where(weights, k) else replace(case, weights=weights)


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


def _candidates(entry: Entry, rng: np.random.Generator, extreme: bool) -> Iterator[Case]:
    """What real programs meet. The core comes first, and the rest grows in size."""

    def case(weights: Any, k: int, core: bool = False) -> Case:
        return Case(np.array(weights, dtype=np.float64), k, core)

    yield case([1, 2, 3, 4, 5], 2, core=True)
    yield case([4, 1, 2, 3], 1, core=True)
    yield case([3, 2, 2, 0, 4, 1], 3, core=True)  # a tie and a zero
    yield case([1, 12, 2, 1, 3], 3, core=True)  # an item that is capped
    yield case(rng.permutation([1, 2, 3, 3, 5, 6]), 4, core=True)
    yield case([1], 1)
    yield case([1, 1], 1)
    yield case([1, 1, 1, 1], 2)
    yield case([2, 1, 3], 3)  # k = n
    yield case([1, 2, 3, 4], 4)
    yield case([3, 1, 2], 7)  # k > n
    yield case([0, 1, 2, 3], 2)
    yield case([3, 2, 1, 0], 2)
    yield case([0, 5, 0, 1, 0], 2)  # as many positive weights as k
    yield case([1, 1, 2], 2)  # an inclusion of exactly 1
    yield case([1, 1, 2, 3], 3)  # an item that is capped only once another is
    yield case([5, 4, 3, 2, 1], 4)
    yield case([1e-6, 2e-6, 3e-6, 4e-6], 2)
    yield case([4e6, 3e6, 2e6, 1e6], 2)
    yield case([1, 1e9, 2, 3], 2)
    yield case([1, 1e-9, 2, 1e-4, 3], 2)
    if extreme:
        yield case(np.arange(1, 6) * 1e-310, 2)
        yield case(np.arange(1, 6) * 3e307, 2)  # the sum overflows
        yield case([1e-300, 1e300, 2e-300, 3e-300], 2)
        yield case([1e-200, 2e-200, 3e-200, 4e-200], 3)  # products underflow
        yield case([1e200, 2e200, 3e200, 4e200], 3)
    for n, k in [(6, 2), (8, 3), (9, 5), (12, 4), (17, 3)]:
        yield case(np.ceil(10 * rng.lognormal(size=n)) / 10, k)
    yield case(np.ceil(10 * rng.lognormal(size=33)) * (rng.random(33) < 0.8), 5)
    yield case(rng.pareto(1, size=100) + 0.01, 10)
    yield case(np.ones(1024), 32)
    yield case(np.repeat([1, 1e-3], 50_000), 2048 if entry.repeats else 64)


def searched(entry: Entry, accepted: Inputs, options: Options) -> list[Case]:
    rng = np.random.default_rng(options.seed)
    cases: dict[tuple[int, ...], Case] = {}
    for candidate in _candidates(entry, rng, options.extreme):
        if case := accepted.adapt(candidate, entry, rng):
            cases.setdefault(case.identity, case)
    if not cases:
        raise InputError("`inputs` rules out every input of the search. List some (weights, k).")
    found = list(cases.values())
    if not found[0].core:
        found[:3] = [replace(case, core=True) for case in found[:3]]
    return found + (_extremes(entry, found[0], accepted) if options.extreme else [])


def _extremes(entry: Entry, usual: Case, accepted: Inputs) -> list[Case]:
    """Inputs that must be refused and, for a matrix, extreme scales."""
    weights, k, n = usual.weights, usual.k, usual.n

    def with_first(value: float) -> Floats:
        return np.where(np.arange(weights.size).reshape(weights.shape) == 0, value, weights)

    cases = []
    if not entry.repeats and accepted.k is None:
        cases.append(Case(weights, n + 1, invalid="k is above the number of items"))
    if entry.given == "ones" or accepted.equal:
        return cases
    cases += [Case(with_first(bad), k, invalid=f"an entry is {bad}") for bad in (np.nan, np.inf)]
    if entry.given != "matrix":
        cases.append(Case(with_first(-weights.max()), k, invalid="an entry is negative"))
    cases.append(Case(0 * weights, k, invalid="every entry is 0"))
    if weights.ndim == 2:
        cases += [Case(weights * scale, k) for scale in (1e-150, 1e150)]
    elif not entry.repeats and k > 1:
        few = weights * (np.arange(n) < k - 1)
        cases.append(Case(few, k, invalid="fewer than k weights are positive"))
    return cases


def fixed(entry: Entry, pairs: Iterable[Any], options: Options) -> list[Case]:
    """The user's own inputs, all of which are core."""
    try:
        listed = [pair if isinstance(pair, Case) else Case(*pair) for pair in pairs]
    except (TypeError, ValueError):
        listed = []
    if not listed:
        raise InputError("inputs must be an Inputs(...), or a list of (weights, k) pairs.")
    return [
        replace(_own(entry, case.weights, inputs.whole(case.k, "k"), options), history=case.history)
        for case in listed
    ]


def _own(entry: Entry, weights: Any, k: int, options: Options) -> Case:
    if options.extreme:
        values = floats(read(weights, "weights", 2 if entry.given in ("kernel", "matrix") else 1))
        try:
            entry.build(given(entry, values), k)
        except InputError as error:
            return Case(values, k, invalid=str(error).partition(". ")[0].rstrip("."))
    return Case(given(entry, weights), k, core=True)


def given(entry: Entry, values: Any) -> Floats:
    if entry.given == "anything":
        return floats(inputs.finite(values, "weights", np.ndim(values)))
    if entry.given in ("kernel", "matrix"):
        return floats(inputs.finite(values, entry.given, 2))
    weights = floats(inputs.weights(values))
    return np.ones(len(weights)) if entry.given == "ones" else weights


def at_each_size(entry: Entry, values: Any) -> list[Case]:
    """One set of weights, at a few batch sizes from 1 to the largest."""
    weights = given(entry, values)
    most = int(np.linalg.matrix_rank(weights) if weights.ndim == 2 else np.count_nonzero(weights))
    least, most = (most, weights.shape[1]) if entry.given == "matrix" else (1, most)
    sizes = {max(min(k, most), least) for k in (1, 2, 3, min(most // 2 + 1, 32), 32)}
    return [Case(weights, k, core=True) for k in sorted(sizes)]
