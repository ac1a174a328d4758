"""One input of a sampler: how it is written out, and which inputs are simpler."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from batchproof.oracle.values import Floats

from .history import History, digest
from .literals import MAX_WRITTEN, literal
from .routes import Route
from .shorter import shorter


@dataclass(frozen=True, eq=False)
class Scenario:
    """One input. A core input is tested to the tolerance, and the others are screened."""

    weights: Floats  # or a kernel
    k: int
    core: bool = False
    invalid: str = ""  # why the sampler must refuse this input
    history: History | None = None  # how the sampler comes to have these weights
    route: Route | None = None  # from which a search made that history, and can make a like one
    ranks: int = 0  # the world size, for a loader that has one
    is_glance: bool = False  # whether a few draws will do, since only a gross fault is looked for
    least_items: int = 0  # that a screen draws here, if it can afford them
    name: str = ""  # to be shown in place of the weights

    @property
    def n(self) -> int:
        return self.weights.shape[-1]

    @property
    def is_small(self) -> bool:
        """Whether to write it out in full."""
        return self.weights.size <= MAX_WRITTEN

    @property
    def is_plain(self) -> bool:
        """Whether it is so small and even that no sampler has an excuse to be slow on it."""
        if self.n > 12 or self.invalid:
            return False
        positive = self.weights[self.weights > 0]
        return bool(len(positive) and positive.max() / 1000 <= positive.min())

    @cached_property
    def identity(self) -> tuple[int, ...]:
        contents = self.weights.tobytes()
        if history := self.history:
            contents += digest(history.operations) + b"%d" % history.capacity + digest(history.loop)
        identity = self.n, self.k, zlib.crc32(contents)
        return (*identity, self.ranks) if self.ranks else identity

    def rng(self, seed: int) -> np.random.Generator:
        """The same for the same input and seed, so that one input can be replayed alone."""
        return np.random.default_rng([seed, *self.identity])

    def simpler(self) -> Iterator["Scenario"]:
        """Each is shorter, smaller or plainer, so shrinking comes to an end."""
        bare = replace(self, core=False, is_glance=False)
        yield from (replace(bare, ranks=ranks) for ranks in (1, 2) if ranks < self.ranks)
        if not self.history:
            yield from (replace(bare, weights=w, k=k) for w, k in _simpler(self.weights, self.k))
            return
        sizes = (1, 2) if self.n <= 12 else (32,)  # among many items, tiny batches say too little
        yield from (replace(bare, k=k) for k in sizes if k < self.k)
        for history in shorter(self.history):
            is_plain = history.entering == "built" and not history.updates
            yield replace(bare, weights=history.final(), history=None if is_plain else history)

    def __str__(self) -> str:
        if self.name:
            return self.name
        low, high = self.weights.min(), self.weights.max()
        if low == high == 1 and self.weights.ndim == 1 and (self.ranks or self.n > 8):
            items = f"{self.n:,} item{'s' if self.n > 1 else ''}"
        elif self.is_small:
            items = f"{'weights' if self.weights.ndim == 1 else 'matrix'} {literal(self.weights)}"
        else:
            values = f"of weight {low:.3g}" if low == high else f"from {low:.3g} to {high:.3g}"
            items = f"{self.n:,} items {values}"
        ranks = f", {self.ranks} rank{'s' if self.ranks > 1 else ''}" if self.ranks else ""
        history = f" ({self.history})" if self.history else ""
        return f"{items}, k = {self.k}{ranks}{history}"


def _simpler(weights: Floats, k: int) -> Iterator[tuple[Floats, int]]:
    n = weights.shape[-1]

    def only(items: slice | list[int]) -> Floats:
        is_kernel = weights.ndim == 2 and len(weights) == n
        return (weights[items] if is_kernel else weights)[..., items]

    if n > 12:
        for items in (
            slice(None, None, n // 4),
            slice(None, None, 4),
            slice(n // 2),
            slice(n // 2, n),
        ):
            yield only(items), min(k, max(only(items).shape[-1] // 2, 1))
    for smaller in sorted(size for size in {1, 2, k // 2, k - 1 if k <= 64 else 1} if 0 < size < k):
        yield weights, smaller
    if weights.ndim == 1 and not np.ptp(weights):  # a fault may go by a remainder
        yield from ((weights[:fewer], k) for fewer in range(1, n if n <= 12 else 0))
    for dropped in reversed(range(n if 1 < n <= 12 else 0)):
        yield only([item for item in range(n) if item != dropped]), k - (k == n)
    if weights.ndim == 1 and np.isfinite(weights).all():
        ranks = np.unique(np.append(weights, 0), return_inverse=True)[1][:-1].astype(float)
        one_digit = np.array([float(f"{weight:.0e}") for weight in weights[:50]])
        for plain in np.sign(weights), np.minimum(ranks, 2), ranks, one_digit:
            if len(plain) == n and _intricacy(plain) < _intricacy(weights):
                yield plain, k


def _intricacy(weights: Floats) -> tuple[int, float]:
    return sum(len(f"{weight:g}") for weight in weights[:50]), float(weights.max())
