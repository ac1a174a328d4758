"""Tests that each epoch is a new, uniformly random order.

Such an order is as likely with any two items swapped, whatever came before, and however it is cut
into ranks and steps or padded. Everything here rests on that alone.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from batchproof.checks.check import SEEDS, Statistic, surprise
from batchproof.checks.observations import Batches
from batchproof.findings import Finding, Flaw, Remark
from batchproof.oracle.values import Array, Floats, Indices

from .epochs import EpochBatches, Seats, seats


def _later(values: Indices) -> Indices:
    """For pairs that lie half the items apart."""
    half = values.shape[1] // 2
    return values[:, values.shape[1] - half :] - values[:, :half]


def _trios(values: Indices) -> tuple[Indices, Indices, Indices]:
    """Items, each with its neighbour and with one far away."""
    third = values.shape[1] // 3
    return (
        values[:, : 2 * third : 2],
        values[:, 1 : 2 * third : 2],
        values[:, 2 * third : 3 * third],
    )


def _nearer(values: Indices) -> Indices:
    item, neighbour, far = _trios(values)
    return abs(item - far) - abs(item - neighbour)


def _alike(values: Indices) -> Indices:
    item, neighbour, far = _trios(values)
    return (item == neighbour).astype(np.int8) - (item == far)


def _in_stride(steps: Indices) -> Indices:
    """Is the third of three neighbours nearer than a far item to where equal strides would land?"""
    quarter, length = steps.shape[1] // 4, steps.max(axis=1, keepdims=True) + 1
    first, second, third = (steps[:, start : 3 * quarter : 3] for start in range(3))
    misses = [
        (other - 2 * second + first) % length
        for other in (steps[:, 3 * quarter : 4 * quarter], third)
    ]
    far, near = (np.minimum(miss, length - miss) for miss in misses)
    return far - near


class Coin(NamedTuple):
    """The signs from `toss` are fair, independent coins: each turns if two items swap."""

    kind: Flaw
    toss: Callable[[Seats], Indices]
    fault: str  # if they are too often positive
    event: str  # what a positive one says. {order} is where the items were neighbours.


# Where several are unfair, the first is the plainest explanation.
COINS = [
    Coin(
        Flaw.REMAINDER,
        lambda seats: _later(seats.is_spare),
        "The same items are always dropped or repeated to fill the last step",
        "an item late in {order} is one of those, rather than an early one",
    ),
    Coin(
        Flaw.BATCHMATES,
        lambda seats: _alike(seats.batch),
        "Batches keep holding the same items",
        "an item shares a batch with its neighbour in {order}, rather than with a far item",
    ),
    Coin(
        Flaw.SHARDS,
        lambda seats: _alike(seats.rank),
        "Ranks keep their own shards",
        "an item shares a rank with its neighbour in {order}, rather than with a far item",
    ),
    Coin(
        Flaw.MIXING,
        lambda seats: _later(seats.step),
        "The order is only locally mixed",
        "an item comes before one that is half the data later in {order}",
    ),
    Coin(
        Flaw.MIXING,
        lambda seats: _nearer(seats.step),
        "Neighbours stay close together",
        "an item comes nearer to its neighbour in {order} than to a far item",
    ),
    Coin(
        Flaw.SHARDS,
        lambda seats: _later(seats.rank),
        "Ranks keep their own shards",
        "an item has a lower rank than one that is half the data later in {order}",
    ),
    Coin(
        Flaw.MIXING,
        lambda seats: _in_stride(seats.step),
        "The order goes in equal strides",
        "three neighbours in {order} come at nearer equal strides than with a far item",
    ),
    Coin(
        Flaw.MIXING,
        lambda seats: _later(seats.step)[:, :1],
        "The first item is not moved at random",
        "the first item in {order} comes before the middle one",
    ),
    Coin(
        Flaw.MIXING,
        lambda seats: _later(seats.step)[:, -1:],
        "The last item is not moved at random",
        "the last item in {order} comes after the middle one",
    ),
    Coin(
        Flaw.ORDER,
        lambda seats: _later(seats.place),
        "The order within a batch is not random",
        "an item has an earlier place in its batch than one that is half the data later in {order}",
    ),
]
ORDERS = ["the data set", "the last epoch", "its rank's last epoch", "the last epoch's places"]


class Mixing(Statistic):
    """Does the order remember that of the data set, or that of the last epoch?

    A large epoch has thousands of coins. But a right loader may have any one epoch with probability
    `allow`, so what one epoch can win is capped.
    """

    kind, share = Flaw.MIXING, 6
    STAKES = np.outer([-1, 1], [1 / 128, 1 / 32, 1 / 8, 0.4, 0.9]).ravel()

    def __init__(self, allow: float, ordered: bool) -> None:
        self.allow, self.ordered, self.draws = max(allow, SEEDS), ordered, 0
        shape = len(COINS), len(ORDERS)
        self.heads, self.tails, self.tosses, self.bold = np.zeros((4, *shape))
        self.steady = np.zeros((*shape, len(self.STAKES)))
        self.last: Seats | None = None

    def add(self, batches: Batches) -> None:
        assert isinstance(batches, EpochBatches)
        now, ranks = seats(batches, self.ordered), batches.lengths.shape[1]
        self._toss(0, now)
        if self.last and self.last.step.shape[1] != batches.n:  # a log shows only some items
            self.last = None
        both = (
            now if self.last is None else Seats(*map(np.vstack, zip(self.last, now, strict=True)))
        )
        self.last, before = (
            Seats(*(each[-1:] for each in now)),
            Seats(*(each[:-1] for each in both)),
        )
        keys = {1: before.batch}  # which sort the items into each of the ORDERS
        if ranks > 1:
            keys[2] = before.rank * (before.step.max(initial=0) + 1) + before.step
        if self.ordered:
            keys[3] = before.place
        for index, key in keys.items():
            order = np.argsort(_narrowed(key), axis=1, kind="stable")
            self._toss(index, Seats(*(np.take_along_axis(each[1:], order, 1) for each in both)))
        self.draws += batches.count

    def _toss(self, order: int, seats: Seats) -> None:
        signs = [coin.toss(seats) for coin in COINS]
        heads = np.array([np.count_nonzero(sign > 0, axis=1) for sign in signs])
        tails = np.array([np.count_nonzero(sign < 0, axis=1) for sign in signs])
        self.heads[:, order] += heads.sum(axis=1)
        self.tails[:, order] += tails.sum(axis=1)
        self.tosses[:, order] += [sign.size for sign in signs]
        gains = heads[..., None] * np.log1p(self.STAKES) + tails[..., None] * np.log1p(-self.STAKES)
        # One bettor can win 1 / allow in an epoch, and the others never more than a little.
        mixed = np.logaddexp.reduce(gains, axis=2) - np.log(len(self.STAKES))
        self.bold[:, order] += self._capped(mixed, 1 / self.allow).sum(axis=1)
        self.steady[:, order] += self._capped(gains, min(100, 1 + 0.3 / self.allow)).sum(axis=1)

    def _capped(self, log_gains: Floats, most: float) -> Floats:
        return np.minimum(log_gains, np.log(most)) - np.log1p(self.allow * most)

    def evidence(self) -> Floats:
        steady = self.steady.max(axis=2) - np.log(len(self.STAKES))
        return np.maximum(self.bold, steady).ravel() - np.log(2)

    def suspicion(self) -> float:
        if self.allow > 100 * SEEDS:  # a few odd epochs would then look like this for ever
            return -np.inf
        return surprise(abs(self.heads - self.tails).ravel(), (self.heads + self.tails + 1).ravel())

    def remarks(self) -> list[Remark]:
        text = "no bias was found, but a slight one can pass"
        return [Remark("Order", text, weight=-1)]

    def finding(self, index: int) -> Finding:
        evidence = self.evidence()
        tosses = np.vstack([(self.heads + self.tails)[:1], self.tosses[1:]])  # few items are spare
        effects = (abs(self.heads - self.tails) / np.maximum(tosses, 1)).ravel()
        effects[evidence < evidence[index] / 2] = 0
        coin_index, order = divmod(int((effects >= 0.6 * effects.max()).argmax()), len(ORDERS))
        coin, heads = COINS[coin_index], self.heads[coin_index, order]
        rate = float(heads / (heads + self.tails[coin_index, order]))
        fault = (
            coin.fault
            if rate > 0.5 or coin.kind in (Flaw.SHARDS, Flaw.REMAINDER, Flaw.ORDER)
            else "The order is not random"
        )
        what = f"{fault}. The rate at which {coin.event.format(order=ORDERS[order])}"
        what += "," if "," in coin.event else ""
        return Finding(coin.kind, what, rate, 0.5, self.draws, "a fair coin", unit="epochs")


def _narrowed(keys: Indices) -> Array:
    """NumPy sorts 16-bit keys in linear time."""
    return keys.astype(np.uint16) if keys.max(initial=0) < 1 << 16 else keys
