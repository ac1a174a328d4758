"""Checks of each outcome beside one from the reference.

If the two have one law, then whatever only one of them has is as likely to be in either: a fair
coin. That still holds for the parts that get a number by coming first, in either.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from batchproof import effort
from batchproof.checks.check import Statistic, surprise
from batchproof.checks.likeness import Matched, References, fair_coins
from batchproof.checks.observations import Batches
from batchproof.findings import Finding, Flaw
from batchproof.oracle.values import Array, Floats, Indices

from .parts import Catalogue
from .values import written

FEW_OUTCOMES = 16  # up to which each comes so often that its parts say no more
MAX_PAIRED = 192  # of the commonest parts, each two of which are tested


@dataclass(frozen=True)
class Sides:
    """Some draws of the sampler and of the reference, as numbers and, if split, as parts."""

    ours: Indices
    theirs: Indices
    our_parts: Any = None
    their_parts: Any = None
    magnitudes: Floats | None = None  # a row for each side


class Pairing:
    """Draws from the reference and splits both sides, once for all the checks that ask."""

    def __init__(
        self, catalogue: Catalogue, references: References, rival: str, most: float
    ) -> None:
        """The `rival` is the claim's name. After the `most` draws, it pairs no more."""
        self.catalogue, self.references = catalogue, references
        self.rival, self.most = rival, most
        self.latest: tuple[Batches, Sides | None] | None = None
        self.draws = 0

    def of(self, batches: Batches) -> Sides | None:
        if not self.latest or self.latest[0] is not batches:
            self.latest = batches, self._paired(batches) if self.draws < self.most else None
            self.draws += batches.count
        return self.latest[1]

    def _paired(self, batches: Batches) -> Sides:
        others = self.references.of(batches)
        ours, theirs = batches.rows[:, 0], others.rows[:, 0]
        if len(self.catalogue.outcomes) <= FEW_OUTCOMES:
            return Sides(ours, theirs)
        parts, magnitudes = self.catalogue.matrix(np.column_stack([ours, theirs]))
        return Sides(ours, theirs, parts[0::2], parts[1::2], magnitudes.reshape(-1, 2).T)


def grown(counts: Array, length: int) -> Array:
    """With zeros at the end of its last axis."""
    return np.pad(counts, [(0, 0)] * (counts.ndim - 1) + [(0, length - counts.shape[-1])])


def totals(matrix: Any) -> Indices:
    return np.bincount(matrix.indices, minlength=matrix.shape[1])


class Events(Statistic):
    """Does each of many events come as often in the sampler as in the reference?"""

    def __init__(self, pairing: Pairing, allow: float) -> None:
        self.pairing, self.catalogue, self.allow, self.draws = pairing, pairing.catalogue, allow, 0
        self.counts = np.zeros((3, 1))  # in the sampler, in the reference, and in both at once

    @abstractmethod
    def counted(self, sides: Sides) -> list[Array] | None:
        """Those three counts in these draws, if it has anything to count."""

    @abstractmethod
    def describe(self, index: int) -> str: ...

    def add(self, batches: Batches) -> None:
        if (sides := self.pairing.of(batches)) and (counts := self.counted(sides)):
            self.counts = grown(self.counts, len(counts[0])) + counts
            self.draws += batches.count

    def evidence(self) -> Floats:
        wins, losses = self.counts[:2] - self.counts[2]
        # There may be any number of events. These shares of alpha sum to less than 1.
        ranks = np.arange(1, len(wins) + 1)
        shares = 1 / (2 * ranks * (1 + np.log(ranks)) ** 2)
        return fair_coins(wins, losses, self.allow, self.draws) + np.log(shares * len(wins))

    def suspicion(self) -> float:
        return surprise(*self._deviations)

    @property
    def _deviations(self) -> tuple[Floats, Floats]:
        ours, theirs, both = self.counts
        return abs(ours - theirs) - 2 * self.allow * self.draws, ours + theirs - 2 * both + 1

    def worst(self) -> Finding:
        deviations, variances = self._deviations
        return self.finding(int((deviations / np.sqrt(variances)).argmax()))

    def suspected(self) -> str:
        return self.worst().text

    def finding(self, index: int) -> Finding:
        seen, due = (self.counts[:2, index] / self.draws).tolist()
        what, origin = f"The probability {self.describe(index)}", self.pairing.references.origin
        return Finding(self.kind, what, seen, due, self.draws, origin, rival=self.pairing.rival)


class SameOutcomes(Events):
    kind = Flaw.OUTCOME

    def counted(self, sides: Sides) -> list[Array]:
        length = len(self.catalogue.outcomes)
        drawn = sides.ours, sides.theirs, sides.ours[sides.ours == sides.theirs]
        return [np.bincount(numbers, minlength=length) for numbers in drawn]

    def describe(self, index: int) -> str:
        return f"of {written(self.catalogue.outcomes[index])}"


class SameParts(Events):
    kind = Flaw.PART

    def counted(self, sides: Sides) -> list[Array] | None:
        ours, theirs = sides.our_parts, sides.their_parts
        return None if ours is None else list(map(totals, (ours, theirs, ours.multiply(theirs))))

    def describe(self, index: int) -> str:
        return f"that {self.catalogue.describe(index)}"


class SamePairs(Events):
    kind = Flaw.PAIR
    chosen: Indices | None = None

    def counted(self, sides: Sides) -> list[Array] | None:
        if sides.our_parts is None:
            return None
        if self.chosen is None:  # those nearest to a chance of a half say the most
            counts = totals(sides.our_parts) + totals(sides.their_parts)
            self.chosen = np.argsort(abs(counts - len(sides.ours)), kind="stable")[:MAX_PAIRED]
        ours, theirs = (
            one[:, self.chosen].toarray() for one in (sides.our_parts, sides.their_parts)
        )
        upper = np.triu_indices(len(self.chosen), 1)
        return [(one.T @ one)[upper] for one in (ours, theirs, ours * theirs)]

    def describe(self, index: int) -> str:
        assert self.chosen is not None
        one, other = (self.chosen[ends[index]] for ends in np.triu_indices(len(self.chosen), 1))
        return f"that {self.catalogue.describe(one)} and {self.catalogue.describe(other)}"


class Features(Matched):
    """Numbers that sum an outcome up, some of them in the light of the sampler's earlier ones."""

    NAMES = (
        (Flaw.DEPENDENCE, "number of earlier calls that gave the same outcome"),
        (Flaw.DEPENDENCE, "number of parts that an outcome shares with that of the last call"),
        (Flaw.SIZE, "number of elements and values in an outcome"),
        (Flaw.PART, "sum of the numbers in an outcome"),
        (Flaw.SCATTER, "score of an outcome by how much too often its parts have come so far"),
        (Flaw.SCATTER, "score of an outcome by how much too often it has come so far"),
    )
    kind = Flaw.LAW

    def __init__(self, pairing: Pairing, allow: float, events: list[Events]) -> None:
        """The `events` serve only to put a finding more plainly."""
        super().__init__(pairing.references, len(self.NAMES), allow)
        self.pairing, self.events = pairing, events
        self.outcomes, self.parts = np.zeros((2, 2, 0))  # how often each side has had each

    def add(self, batches: Batches) -> None:
        if self.pairing.of(batches):
            super().add(batches)

    def both(self, batches: Batches) -> tuple[Array, Array]:
        sides = self.pairing.of(batches)
        assert sides
        numbers, length = np.array([sides.ours, sides.theirs]), len(self.pairing.catalogue.outcomes)
        features = np.zeros((2, len(batches), len(self.NAMES)))
        self.outcomes = grown(self.outcomes, length)
        features[..., 0] = self.outcomes[0, numbers] + _earlier(sides.ours, numbers)
        features[..., 5] = _scores(self.outcomes)[numbers]
        self.outcomes += [np.bincount(side, minlength=length) for side in numbers]
        if sides.our_parts is not None:
            self.parts = grown(self.parts, sides.our_parts.shape[1])
            last, scores = sides.our_parts[:-1], _scores(self.parts)
            for side, parts in enumerate((sides.our_parts, sides.their_parts)):
                features[side, 1:, 1] = np.diff(parts[1:].multiply(last).indptr)
                features[side, :, 2] = parts @ self.pairing.catalogue.is_bounded
                features[side, :, 4] = parts @ scores
                self.parts[side] += totals(parts)
            features[..., 3] = sides.magnitudes
        return features[0], features[1]

    def describe(self, feature: int) -> str:
        return self.NAMES[feature][1]

    def finding(self, index: int) -> Finding:
        kind = self.NAMES[index % self.features][0]
        found = replace(super().finding(index), kind=kind, rival=self.pairing.rival)
        if kind is Flaw.DEPENDENCE:
            found = replace(found, advice="Calls depend on each other, or favour some outcomes.")
        plainest = max(
            (one for one in self.events if one.draws), key=Events.suspicion, default=None
        )
        if plainest and (kind is Flaw.SCATTER or plainest.suspicion() > effort.LINGERING):
            worst = plainest.worst()
            return replace(worst, what=f"The law as a whole is off. {worst.what}")
        return found


def _scores(counts: Floats) -> Floats:
    return (counts[0] - counts[1]) / (counts[0] + counts[1] + 2)


def _earlier(drawn: Indices, asked: Indices) -> Indices:
    """For each outcome that is asked about at each time, how often `drawn` had it before then."""
    times = np.arange(len(drawn))
    stamps = np.sort(drawn * len(drawn) + times)
    return stamps.searchsorted(asked * len(drawn) + times) - stamps.searchsorted(asked * len(drawn))
