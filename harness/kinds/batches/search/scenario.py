"""One input of a sampler: how it is written out, and which inputs are simpler."""

import zlib
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from batchproof import effort
from batchproof.input import BY_REFERENCE, Input
from batchproof.oracle.values import Floats

from .literals import MAX_WRITTEN, listed, literal

if TYPE_CHECKING:
    from .space import InputSpace


@dataclass(frozen=True, eq=False)
class Scenario(Input):
    """An input of weights and k."""

    weights: Floats  # or a kernel
    k: int
    _: KW_ONLY
    ranks: int = 0  # the world size, for a loader that has one
    is_brief: bool = False  # whether a few draws will do, since only a gross fault is looked for
    least_items: int = 0  # that a screen draws here, if it can afford them
    name: str = ""  # to be shown in place of the weights

    history: ClassVar[Any] = None  # only a sampler whose weights change has one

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

    @property
    def items(self) -> int:
        return self.n

    @property
    def cost(self) -> int:
        return 1 + self.n // effort.ITEMS_OF_AN_ATTEMPT

    def is_harder_than(self, other: Self) -> bool:
        """A call's time grows with n and k, and that of a rejection loop with k²/n."""
        is_large = self.n >= other.n > effort.TRACED_ITEMS
        return is_large and self.k**2 * other.n >= other.k**2 * self.n

    @cached_property
    def identity(self) -> tuple[int, ...]:
        identity = self.n, self.k, zlib.crc32(self.contents())
        return (*identity, self.ranks) if self.ranks else identity

    def contents(self) -> bytes:
        return self.weights.tobytes()

    def bare(self) -> Self:
        """Without what would no longer fit if its weights were changed."""
        return self

    def permitted(self, space: InputSpace) -> Self | None:
        """Less any part that the sampler does not accept."""
        return self

    def simpler(self) -> Iterator[Scenario]:
        """Each is shorter, smaller or plainer, so shrinking comes to an end."""
        plain = replace(self, core=False, is_brief=False)
        yield from (replace(plain, ranks=ranks) for ranks in (1, 2) if ranks < self.ranks)
        yield from (replace(plain, weights=w, k=k) for w, k in _simpler(self.weights, self.k))

    def as_keywords(self) -> str:
        if self.ranks:
            return BY_REFERENCE
        weights = literal(self.weights) if self.is_small else "report.counterexample.weights"
        return f"weights={weights}, k={self.k}"

    def as_json(self) -> dict[str, Any]:
        ranks = {"ranks": self.ranks} if self.ranks else {}
        return {"weights": listed(self.weights), "k": self.k, **ranks}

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
        return f"{items}, k = {self.k}{ranks}"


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
