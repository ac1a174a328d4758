"""Tests that whole batches do not come again."""

import numpy as np

from batchproof.findings import Finding, Flaw
from batchproof.oracle.values import Floats

from .betting import Tally
from .check import SEEDS, Statistic, surprise
from .likeness import References
from .observations import Batches

ADVICE = "Batches are not independent."


class Lags(Statistic):
    """Is a batch repeated a few draws later more often, or less, than far away?

    For disjoint triples (a, a few later, far away), 1 + [a = later] − [a = far] has mean 1 for
    independent draws from any law at all. So `allow` has no part in this test.
    """

    kind, share = Flaw.DEPENDENCE, 0.5
    LAGS = np.arange(1, 41)
    FRAME = 241  # draws that are cut into triples together; a prime, to fall in step with no cycle
    # Pairs fill the first two thirds of a frame, in blocks of twice the lag.
    PAIRS = np.arange(FRAME // 3)
    FIRST = PAIRS // LAGS[:, None] * 2 * LAGS[:, None] + PAIRS % LAGS[:, None]
    LATER = FIRST + LAGS[:, None]
    USABLE = 2 * len(PAIRS) > LATER
    FAR = 2 * len(PAIRS) + PAIRS

    def __init__(self) -> None:
        self.draws = 0
        self.triples, self.near, self.far, self.both = np.zeros((4, len(self.LAGS)))
        self.waiting = np.empty(0, dtype=np.uint8)

    def add(self, batches: Batches) -> None:
        self.draws += len(batches)
        # A byte of each key is enough. Chance matches are as likely near as far.
        keys = np.append(self.waiting, batches.keys.astype(np.uint8))
        whole = len(keys) // self.FRAME * self.FRAME
        frames, self.waiting = keys[:whole].reshape(-1, self.FRAME).T, keys[whole:]
        if not whole:
            return
        first, usable = frames[self.FIRST], self.USABLE[..., None]
        near = (first == frames[self.LATER]) & usable
        far = (first == frames[self.FAR]) & usable
        self.triples += self.USABLE.sum(axis=1) * frames.shape[1]
        for total, hits in (self.near, near), (self.far, far), (self.both, near & far):
            total += [np.count_nonzero(at_lag) for at_lag in hits]

    def evidence(self) -> Floats:
        sums = self.triples + self.near - self.far
        squares = self.triples + 3 * self.near - self.far - 2 * self.both
        ones = np.ones(len(sums))
        tally = Tally(self.triples, sums, squares, 2 * ones)
        return np.maximum(tally.against_at_most(ones), tally.against_at_least(ones)) - np.log(2)

    def suspicion(self) -> float:
        return surprise(abs(self.near - self.far), self.near + self.far - 2 * self.both + 1)

    def finding(self, index: int) -> Finding:
        near, far = (float(hits[index] / self.triples[index]) for hits in (self.near, self.far))
        what = f"The rate at which a batch comes again {self.LAGS[index]} later"
        origin = "the rate at which it comes again far later"
        return Finding(self.kind, what, near, far, self.draws, origin, advice=ADVICE)


class Reruns(Statistic):
    """Is a batch a copy of any earlier one, more often than a reference from the claimed design is?

    Given the past, both are as likely to be, but for what a right sampler is allowed.
    """

    kind = Flaw.DEPENDENCE
    STAKES = np.array([[0.95], [0.3]])
    REMEMBERED = 1 << 20

    def __init__(self, references: References, allow: float) -> None:
        self.references, self.allow, self.given = references, allow, set[int]()
        self.draws = self.copies = self.reference_copies = 0
        self.wealth, self.peak = np.zeros(len(self.STAKES)), np.zeros(len(self.STAKES))

    def add(self, batches: Batches) -> None:
        given, ours, theirs = self.given, [], []
        for key, reference in zip(
            batches.keys.tolist(), self.references.of(batches).keys.tolist(), strict=True
        ):
            ours.append(key in given)
            theirs.append(reference in given)
            if len(given) < self.REMEMBERED:
                given.add(key)
        allowed = self.allow + SEEDS * (self.draws + np.arange(len(batches)))
        gains = (np.subtract(ours, theirs, dtype=float) - allowed) / (1 + allowed)
        wealths = self.wealth[:, None] + np.log1p(self.STAKES * gains).cumsum(axis=1)
        self.wealth, self.peak = wealths[:, -1], wealths.max(axis=1)
        self.draws += len(batches)
        self.copies, self.reference_copies = (
            self.copies + sum(ours),
            self.reference_copies + sum(theirs),
        )

    def evidence(self) -> Floats:
        """What is allowed grows with the draws, so a chunk counts by the wealth's peak in it."""
        return self.peak

    def finding(self, index: int) -> Finding:
        what = "The rate at which a batch is a copy of an earlier one"
        seen, due = self.copies / self.draws, self.reference_copies / self.draws
        return Finding(self.kind, what, seen, due, self.draws, self.references.origin)


class Echoes(Statistic):
    """Does a whole stretch of batches come twice?

    If no outcome has a probability above q, two given stretches of length L agree with probability
    at most q^L. L is long enough that no two ever should.
    """

    kind, share = Flaw.DEPENDENCE, 0.1
    REMEMBERED = 1 << 21
    BASE = np.uint64(0x9E3779B97F4A7C15)

    def __init__(self, likeliest: float, wanted: float) -> None:
        """`wanted` is the log e-value that an echo must give."""
        self.wanted = wanted
        self.expect(likeliest)
        self.keys = np.empty(0, dtype=np.uint64)
        self.searched = 0  # how many keys there were at the last search
        self.echo: tuple[int, int] | None = None

    def expect(self, likeliest: float) -> None:
        self.surprise = max(-np.log(likeliest), 1e-9)
        self.length = int((self.wanted + 2 * np.log(self.REMEMBERED)) / self.surprise) + 1

    def add(self, batches: Batches) -> None:
        if len(self.keys) >= self.REMEMBERED:
            return
        keys = self.keys = np.append(self.keys, batches.keys)[: self.REMEMBERED]
        if len(keys) <= max(self.length, 1.4 * self.searched):
            return
        self.searched = len(keys)
        # A rolling hash of every stretch, in arithmetic modulo 2^64.
        powers = np.full(len(keys), self.BASE).cumprod()
        sums = (keys * powers).cumsum()
        hashes = (sums[self.length :] - sums[: -self.length]) * powers[: self.length - 1 : -1]
        ordered = np.sort(hashes)
        for twice in ordered[1:][ordered[1:] == ordered[:-1]][:1]:
            first, second = np.flatnonzero(hashes == twice)[:2] + 1
            if (keys[first : first + self.length] == keys[second : second + self.length]).all():
                self.echo = first, second

    def evidence(self) -> Floats:
        evidence = self.length * self.surprise - 2 * np.log(self.REMEMBERED)
        return np.array([evidence if self.echo else -np.inf])

    def finding(self, index: int) -> Finding:
        assert self.echo
        first, second = self.echo
        what = f"The {self.length} batches from draw {first} on come again from {second}."
        return Finding(self.kind, what, advice=ADVICE)
