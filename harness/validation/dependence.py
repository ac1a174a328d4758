"""Tests that batches are independent of each other."""

import numpy as np

from batchproof.claim import Claim
from batchproof.oracle.values import Array

from .batches import Batches
from .measures import Measures
from .report import Finding


class Lags(Measures):
    """Is a batch repeated a few draws later more often, or less, than far away?

    For disjoint triples (a, a few later, far away), 1 + [a = later] − [a = far] has mean 1 for
    independent draws from any law at all. So `allow` has no part in this test.
    """

    kind, share = "dependence", 0.5
    LAGS = np.arange(1, 41)
    FRAME = 241  # draws that are cut into triples together; a prime, to fall in step with no cycle

    def __init__(self) -> None:
        super().__init__(np.ones(len(self.LAGS)), 2)
        self.triples, self.near = np.zeros(len(self.LAGS)), np.zeros(len(self.LAGS))
        self.waiting = np.empty(0, dtype=np.uint64)
        # Pairs fill the first two thirds of a frame, in blocks of twice the lag.
        lags, pairs = self.LAGS[:, None], np.arange(self.FRAME // 3)
        self.first = pairs // lags * 2 * lags + pairs % lags
        self.later = self.first + lags
        self.usable = self.later < 2 * len(pairs)
        self.far = 2 * len(pairs) + pairs

    def add(self, batches: Batches) -> None:
        keys = np.append(self.waiting, batches.keys)
        whole = len(keys) // self.FRAME * self.FRAME
        # A byte of each key is enough. Chance matches are as likely near as far.
        frames, self.waiting = keys[:whole].astype(np.uint8).reshape(-1, self.FRAME).T, keys[whole:]
        first, usable = frames[self.first], self.usable[..., None]
        near, far = (first == frames[self.later]) & usable, (first == frames[self.far]) & usable
        in_near, in_far, in_both = (
            np.array([np.count_nonzero(lag) for lag in hits]) for hits in (near, far, near & far)
        )
        triples = self.usable.sum(axis=1) * frames.shape[1]
        self.triples += triples
        self.near += in_near
        self.sums += triples + in_near - in_far
        self.squares += triples + 3 * in_near - in_far - 2 * in_both

    @property
    def trials(self) -> Array:
        return self.triples

    def strongest(self, allow: float) -> tuple[float, int]:
        return super().strongest(0)

    def describe(self, index: int) -> str:
        return f"The rate at which a batch comes again {self.LAGS[index]} later"

    def finding(self, index: int) -> Finding:
        near = self.near[index] / self.triples[index]
        far = near + 1 - self.sums[index] / self.triples[index]
        text = f"{self.describe(index)} is {near:.3g}, but far later it is {far:.3g}. {_ADVICE}"
        return Finding(self.kind, text, float(near), float(far))


class Echoes(Measures):
    """Does a whole stretch of batches come twice?

    If no outcome has a probability above q, two given stretches of length L agree with probability
    at most q^L. L is long enough that no two ever should.
    """

    kind, share = "dependence", 0.1
    REMEMBERED = 1 << 21
    BASE = np.uint64(0x9E3779B97F4A7C15)

    def __init__(self, claim: Claim, allow: float, log_threshold: float) -> None:
        super().__init__(np.zeros(1), 1)
        if claim.outcomes is not None and not claim.lists_orders:
            likeliest = claim.outcomes.probabilities.max()
        elif claim.size:
            # A batch is no likelier than the least likely of its items.
            likeliest = np.sort(claim.inclusion)[-claim.size if claim.distinct else -1]
        else:
            likeliest = np.maximum(claim.inclusion, 1 - claim.inclusion).min()
        self.surprise = max(-np.log(likeliest + allow), 1e-9)
        self.length = int((log_threshold + 2 * np.log(self.REMEMBERED)) / self.surprise) + 1
        self.keys = np.empty(0, dtype=np.uint64)
        self.echo: tuple[int, int] | None = None

    def add(self, batches: Batches) -> None:
        if len(self.keys) >= self.REMEMBERED:
            return
        keys = self.keys = np.append(self.keys, batches.keys)[: self.REMEMBERED]
        if len(keys) <= self.length:
            return
        # A rolling hash of every stretch, in arithmetic modulo 2^64.
        powers = np.full(len(keys), self.BASE).cumprod()
        sums = (keys * powers).cumsum()
        hashes = (sums[self.length :] - sums[: -self.length]) * powers[: self.length - 1 : -1]
        ordered = np.sort(hashes)
        for twice in ordered[1:][ordered[1:] == ordered[:-1]][:1]:
            first, second = np.flatnonzero(hashes == twice)[:2] + 1
            if (keys[first : first + self.length] == keys[second : second + self.length]).all():
                self.echo = first, second

    def strongest(self, allow: float) -> tuple[float, int]:
        evidence = self.length * self.surprise - 2 * np.log(self.REMEMBERED)
        return (evidence if self.echo else -np.inf), 0

    def describe(self, index: int) -> str:
        assert self.echo
        return (
            f"The {self.length} batches from draw {self.echo[0]} on come again from {self.echo[1]}."
        )

    def finding(self, index: int) -> Finding:
        return Finding(self.kind, f"{self.describe(index)} {_ADVICE}")


_ADVICE = "Batches are not independent: do workers share a seed, or is a state carried over?"
