"""Comparing each batch with one that the claimed design draws beside it.

No closed form gives the law of, say, the number of distinct gaps in a Sampford sample. But if two
batches have the same law, any feature is as likely to be larger in one as in the other. That is a
fair coin to bet on, whatever the feature and the law.
"""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from batchproof.findings import Finding, Flaw
from batchproof.oracle.values import Array, Floats

from .betting import Tally
from .check import Statistic, surprise
from .observations import Batches, counted, scrambled
from .pools import BINS, Pools

FAR = 5  # standard deviations, beyond which a feature is a rarity to be counted apart
RARITIES = ("", "far above its usual range", "far below its usual range")


class References:
    """One reference observation for each that is seen. Several checks share them."""

    def __init__(self, draw: Callable[[Batches], Batches], origin: str) -> None:
        self.draw, self.origin = draw, origin
        self.last: tuple[Batches, Batches] | None = None

    def of(self, batches: Batches) -> Batches:
        if not self.last or self.last[0] is not batches:
            self.last = batches, self.draw(batches)
        return self.last[1]


def fair_coins(wins: Floats, losses: Floats, allow: float, draws: int) -> Floats:
    """Ties are passed over, but each draw pays for what a law within `allow` could win.

    That law may turn so many losses into wins, which tilts a coin by twice `allow`.
    """
    half = np.full(len(wins), 0.5)
    tally = Tally(wins + losses, wins, wins, 2 * half)
    fair = np.maximum(tally.against_at_most(half), tally.against_at_least(half))
    return fair - np.log(2) - np.log1p(2 * allow) * draws


class Matched(Statistic):
    """Is a feature larger, or far from its usual range, more often than in the references?"""

    def __init__(
        self, references: References, features: int, allow: float, rarities: bool = True
    ) -> None:
        self.references, self.allow, self.features = references, allow, features
        self.draws = 0
        self.quantities = features * (len(RARITIES) if rarities else 1)
        self.wins, self.losses, self.seen, self.expected = np.zeros((4, self.quantities))
        self.mean, self.spread = np.zeros((2, features))  # of the references; Σ squared deviations
        self.width = 4 * self.quantities

    @abstractmethod
    def both(self, batches: Batches) -> tuple[Array, Array]:
        """A row of features for each batch, and one for its reference."""

    @abstractmethod
    def describe(self, feature: int) -> str:
        """The feature in words, in lower case."""

    def add(self, batches: Batches) -> None:
        seen, reference = self.both(batches)
        weights = batches.masses if len(seen) > batches.count else None
        weights = np.ones(len(seen)) if weights is None else weights
        ours, theirs = self._with_rarities(seen), self._with_rarities(reference)
        self.wins += weights @ (ours > theirs)
        self.losses += weights @ (ours < theirs)
        self.seen += weights @ ours
        self.expected += weights @ theirs
        self.draws += batches.count
        before, self.mean = self.mean, self.expected[: self.features] / self.draws
        self.spread += weights @ ((reference - before) * (reference - self.mean))

    def _with_rarities(self, features: Array) -> Array:
        """The usual range is that of the earlier references, so it favours neither side."""
        if self.quantities == self.features:
            return features
        margin = FAR * np.sqrt(abs(self.spread) / self.draws) if self.draws > 8 else np.inf
        return np.hstack([features, features > self.mean + margin, features < self.mean - margin])

    def evidence(self) -> Floats:
        return fair_coins(self.wins, self.losses, self.allow, self.draws)

    def suspicion(self) -> float:
        slack = 2 * self.allow * self.draws
        by_sign = surprise(abs(self.wins - self.losses) - slack, self.wins + self.losses + 1)
        # A few large batches cannot show much by their signs, but can by how far they are off.
        shift = abs(self.seen - self.expected)[: self.features]
        by_size = surprise(shift, 4 * abs(self.spread) + self.draws) if self.draws < 64 else -np.inf
        return max(by_sign, by_size)

    def finding(self, index: int) -> Finding:
        rarity, feature = divmod(index, self.features)
        what = f"The mean {self.describe(feature)}"
        if rarity:
            what = f"The rate at which the {self.describe(feature)} is {RARITIES[rarity]}"
        seen, due = self.seen[index] / self.draws, self.expected[index] / self.draws
        return Finding(self.kind, what, float(seen), float(due), self.draws, self.references.origin)


class Likeness(Matched):
    """Both sides are measured alike, each by itself."""

    @abstractmethod
    def measure(self, batches: Batches) -> Array:
        """A row of features for each batch."""

    def both(self, batches: Batches) -> tuple[Array, Array]:
        return self.measure(batches), self.measure(self.references.of(batches))


class LikePools(Likeness):
    """The counts in some pools.

    A mean alone allows all of it to come from rare, large counts, so a shortfall takes thousands of
    batches to show. Beside a reference it takes dozens.
    """

    kind = Flaw.POOL

    def __init__(self, pools: Pools, references: References) -> None:
        super().__init__(references, len(pools.expected), pools.allow, rarities=False)
        self.pools = pools

    def measure(self, batches: Batches) -> Array:
        return self.pools.counts(batches)

    def both(self, batches: Batches) -> tuple[Array, Array]:
        return self.pools.shared_counts(batches), self.measure(self.references.of(batches))

    def describe(self, feature: int) -> str:
        return f"count in a batch of {self.pools.name(feature)}"


class Balance(Likeness):
    """Whether the counts in some pools vary more than the law allows, or less."""

    kind = Flaw.GROUP

    def __init__(self, pools: Pools, references: References) -> None:
        super().__init__(references, 1, pools.allow)
        self.pools = pools

    def measure(self, batches: Batches) -> Array:
        return _chi_squares(self.pools.counts(batches), self.pools.expected)[:, None]

    def describe(self, feature: int) -> str:
        return "χ² of a batch's counts by group, which is 0 if each has exactly its share,"


class Companions(Likeness):
    """Do items that once came together do so again? That shows pairs too many to test one by one.

    A batch is compared with an early one that holds the same anchor: its item of the least hash.
    """

    kind = Flaw.PAIR

    def __init__(self, n: int, references: References, allow: float) -> None:
        super().__init__(references, 1, allow)
        self.hashes = np.append(scrambled(np.arange(n)), ~np.uint64(0))
        self.early = np.full((1, 1), n)  # batches, after one that is empty
        self.holders = np.zeros(n + 1, dtype=np.int64)  # for each item, the row of one with it

    def add(self, batches: Batches) -> None:
        super().add(batches)
        n, width = batches.n, max(self.early.shape[1], batches.rows.shape[1])
        if (room := (4 * n - self.early.size) // width + 1) > 0:
            rows = batches.rows[:room]
            self.holders[rows] = len(self.early) + np.arange(len(rows))[:, None]
            parts = (
                np.pad(p, [(0, 0), (0, width - p.shape[1])], constant_values=n)
                for p in (self.early, rows)
            )
            self.early = np.vstack(list(parts))

    def measure(self, batches: Batches) -> Array:
        rows = batches.rows
        if not rows.size:
            return np.zeros((len(rows), 1))
        anchors = rows[np.arange(len(rows)), self.hashes[rows].argmin(axis=1)]
        together = np.sort(np.hstack([rows, self.early[self.holders[anchors]]]).astype(np.int32))
        return _equal_neighbours(together, batches.n)[:, None]

    def describe(self, feature: int) -> str:
        return "number of items that a batch shares with an earlier one that has one of them"


class Copies(Likeness):
    """How many of a batch's items repeat another."""

    kind = Flaw.REPEAT

    def __init__(self, references: References, allow: float) -> None:
        super().__init__(references, 1, allow)

    def measure(self, batches: Batches) -> Array:
        return _equal_neighbours(batches.sorted_rows, batches.n)[:, None]

    def describe(self, feature: int) -> str:
        return "number of repeats in a batch"


class Clumping(Likeness):
    """Whether a batch's items lie closer together, or more evenly apart, than the law has them."""

    kind, share = Flaw.SPREAD, 2
    ORDERS = ("position", "weight", "remainder")

    def __init__(
        self, inclusion: Floats, bins: Array, references: References, allow: float
    ) -> None:
        self.bins, n = bins, len(inclusion)
        self.means = [np.bincount(way[:-1], inclusion, BINS) for way in self.bins]
        # Each stratum of `stretch` items in a row has about one item of a batch, or far fewer.
        stretch = max(round(n / max(inclusion.sum(), 2)), 2)
        self.widths = sorted({2, max(stretch // 8, 2), stretch})
        self.strata = np.append(inclusion.cumsum() - inclusion / 2, 2.0**40).astype(np.int64)
        super().__init__(references, len(self.ORDERS) + len(self.widths) + 2, allow)

    def measure(self, batches: Batches) -> Array:
        rows, n = batches.sorted_rows, batches.n
        dispersions = [
            _chi_squares(counted(way[rows], BINS + 1)[:, :BINS], means)
            for way, means in zip(self.bins, self.means, strict=True)
        ]
        is_padding = rows == n
        neighbours = [_equal_neighbours(np.where(is_padding, n, rows // w), n) for w in self.widths]
        gaps = np.sort(np.where(is_padding[:, 1:], n, np.diff(rows)), axis=1)
        in_strata = _equal_neighbours(self.strata[rows], 2**40)
        return np.column_stack([*dispersions, *neighbours, in_strata, _equal_neighbours(gaps, n)])

    def describe(self, feature: int) -> str:
        return [
            *(f"χ² of a batch's counts in {BINS} pools by {order}" for order in self.ORDERS),
            *(f"number of items that share a block of {w} with another" for w in self.widths),
            "number of items that share a stratum of the total weight with another",
            "number of gaps between a batch's items that equal another gap",
        ][feature]


def _chi_squares(counts: Array, means: Array) -> Floats:
    return ((counts - means) ** 2 / (means + 0.1)).sum(axis=1)


def _equal_neighbours(ordered: Array, padding: int) -> Array:
    return np.count_nonzero(
        (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] < padding), axis=1
    )
