"""Histories that arrive at given weights.

The last write to each slot has that slot's weight. Earlier ones have weights far from it,
so that anything which is left over from them shows.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from batchproof.oracle.values import Floats, Indices

from .history import DRAW, Entering, History, Operation

type OldWeights = Callable[[Floats, np.random.Generator], Floats]  # rows of other weights
SINGLY = 16  # items, up to which anything may come between any two additions
MAX_EVICTED = 20_000
PAST_A_MARK, AT_A_MARK = 2, 20  # additions past one, and draws that are then made
DRIFT_STEPS = 2500  # updates, with a draw before every tenth


class Abilities(NamedTuple):
    """What can be done to a sampler."""

    entering: Entering
    can_update: bool


def tilted(weights: Floats, rng: np.random.Generator) -> Floats:
    """One half is heavier, since the top of a tree sees no difference that averages out."""
    factors = np.where(np.arange(len(weights)) < len(weights) / 2, 4, 0.25)
    factors = factors if rng.random() < 0.5 else 1 / factors
    return np.array([weights * factors, weights[::-1] * factors])


def huge(weights: Floats, rng: np.random.Generator) -> Floats:
    """Running sums keep the rounding errors of these."""
    return weights.mean() * 10 ** rng.uniform(7, 8.5, size=(64, len(weights)))


def without_the_heaviest(weights: Floats, rng: np.random.Generator) -> Floats:
    return np.where(np.arange(len(weights)) == weights.argmax(), 0, weights)[None]


def lighter(weights: Floats, rng: np.random.Generator) -> Floats:
    """Updates then pass the largest weight so far."""
    return weights[None, ::-1] / 8


def heavier(weights: Floats, rng: np.random.Generator) -> Floats:
    """The largest weight so far is then far above all that are held."""
    return weights[None, ::-1] * 8


def reordered(weights: Floats, rng: np.random.Generator) -> Floats:
    return weights[None, ::-1]


@dataclass(frozen=True, kw_only=True)
class Route:
    """
    spare: slots that are still empty at the end.
    laps:  times that all the items have been replaced by then, give or take `more` items.
    last:  the operation that it ends in, if the sampler has that.
    plan:  "mixed" interleaves at random, as training does. "whole" updates every item at once,
           and "drift" one at a time for long before that. "half" leaves every second item alone,
           and "long" does so for long. "loop" changes the weights before each draw.
           "marks" only adds, and draws just past each of these numbers of additions.
    """

    spare: int = 0
    laps: float = 0
    more: int = 0
    last: Literal["add", "update"] = "add"
    plan: Literal["mixed", "whole", "drift", "half", "long", "loop", "marks"] = "mixed"
    marks: tuple[int, ...] = ()
    old_weights: OldWeights = tilted
    is_spiked: bool = False  # whether the items at the ends may be made heavy
    is_loose: bool = False  # whether it may end at other weights, even outside a search

    def evicted(self, n: int) -> int:
        """How many items have gone, once the buffer holds its last n."""
        if self.marks:
            return max(self.marks[-1] + PAST_A_MARK - n, 0)
        return min(int(self.laps * n), max(MAX_EVICTED, n)) + self.more


class Planner:
    """Lays out one route: first which slots are written when, and then with what."""

    def __init__(self, route: Route, abilities: Abilities, n: int, rng: np.random.Generator):
        self.route, self.n, self.rng = route, n, rng
        self.entering, self.can_update = abilities
        self.capacity = n + route.spare
        self.ends_in_update = self.can_update and (route.last == "update" or self.is_built)
        self.added = 0
        self.at_the_largest = np.zeros(n, dtype=bool)

    @property
    def is_built(self) -> bool:
        return self.entering == "built"

    def history(self, weights: Floats, old_weights: Floats) -> History:
        if self.route.plan != "loop":
            operations = self._valued(list(self._outline()), weights, old_weights)
            return History(self.entering, self.capacity, operations)
        (fill,) = self._valued([self._adding(self.n)], weights, old_weights)
        loop = self._valued(list(self._loop()), weights, old_weights)
        # One turn comes first, after which the largest weight stays as it is.
        return History(self.entering, self.capacity, (fill, *loop), loop)

    def _outline(self) -> Iterator[Operation]:
        total, plan = self.n + self.route.evicted(self.n), self.route.plan
        before_the_last = total if self.is_built else total - 1
        if plan == "marks":
            for mark in self.route.marks[:-1]:
                yield self._adding(mark + PAST_A_MARK - self.added)
                yield from [DRAW] * AT_A_MARK
            yield self._adding(total - self.added)
            return
        if plan == "mixed":
            yield from self._mixed(before_the_last)
        else:
            yield self._adding(before_the_last)
        if plan != "mixed" and self.can_update and self.added:
            yield from self._updates()
        if not self.is_built:
            yield from self._last_addition()
        if self.ends_in_update and (plan == "mixed" or not self.is_built):
            yield from self._perhaps_a_draw(0.75)
            yield self._updating_any(self._some_size(), also=np.flatnonzero(self.at_the_largest))

    def _updates(self) -> Iterator[Operation]:
        plan, slots = self.route.plan, np.arange(min(self.added, self.n))
        is_long = plan in ("drift", "long")
        # With old weights first, the largest weight ever is no longer held at the end.
        if is_long or self.entering == "largest":
            yield self._updating(slots)
        if plan in ("half", "long"):  # a wrong factor cancels if every item has it
            slots = slots[::-2]
        for _ in range(DRIFT_STEPS // 10 if is_long else 0):
            yield from (DRAW, *map(self._updating, self.rng.choice(slots, (10, 1))))
        yield from (DRAW, self._updating(slots))

    def _mixed(self, total: int) -> Iterator[Operation]:
        if self.is_built:
            ends = [total] * 3
        elif total <= SINGLY:
            ends = list(range(1, total + 1))
        else:
            ends = sorted({min(self.n, total), total, *self.rng.integers(1, total, 4).tolist()})
        for end in ends:
            yield self._adding(end - self.added)
            yield from self._perhaps_a_draw(0.6)
            if self.can_update and self.rng.random() < 0.7:
                yield self._updating_any(self._some_size())
                yield from self._perhaps_a_draw(0.3)

    def _last_addition(self) -> Iterator[Operation]:
        # Among many at the largest weight, neither the new item nor the updated ones would tell.
        if self.can_update and (self.n > SINGLY or self.rng.random() < 0.5):
            yield self._updating(np.flatnonzero(self.at_the_largest))
        yield from self._perhaps_a_draw(0.5)
        yield self._adding(1)

    def _loop(self) -> Iterator[Operation]:
        everything = np.arange(self.n)
        if self.ends_in_update and self.n > SINGLY:
            ends = everything[[0, -1]]
            yield from (self._updating(ends), DRAW, self._updating(ends))
            return
        if self.ends_in_update:
            yield self._updating(everything) if self.is_built else self._adding(self.n)
            yield from (DRAW, self._updating(everything))
            return
        yield self._adding(2 * self.n - 1)
        if self.can_update:
            yield self._updating(everything)
        yield from (DRAW, self._adding(1))

    def _perhaps_a_draw(self, chance: float) -> Iterator[Operation]:
        """A draw lets a cache go stale. Without one, work that is put off can pile up."""
        if self.rng.random() < chance:
            yield DRAW

    def _some_size(self) -> int:
        held = min(self.added, self.n)
        return int(self.rng.choice([1, held // 3 + 2, 2 * held]))

    def _adding(self, count: int) -> Operation:
        slots = (self.added + np.arange(count)) % self.capacity
        self.added += count
        self.at_the_largest[slots] = self.entering == "largest"
        return Operation("add", slots)

    def _updating(self, slots: Indices) -> Operation:
        self.at_the_largest[slots] = False
        return Operation("update", slots)

    def _updating_any(self, count: int, also: Indices | None = None) -> Operation:
        """In no order and with repeats, as the items of a batch come."""
        slots = self.rng.integers(min(self.added, self.n), size=count)
        return self._updating(slots if also is None else np.r_[also, slots])

    def _valued(
        self, outline: list[Operation], weights: Floats, old_weights: Floats
    ) -> tuple[Operation, ...]:
        is_written_later = np.zeros(self.n, dtype=bool)
        is_capped = self.entering == "largest" and self.route.plan == "whole"
        valued = []
        for one in reversed(outline):
            last_write = np.zeros(self.n, dtype=np.int64)
            last_write[one.slots] = np.arange(len(one.slots))
            wins = last_write[one.slots] == np.arange(len(one.slots))
            others = old_weights[
                self.rng.integers(len(old_weights), size=len(one.slots)), one.slots
            ]
            values = np.where(wins & ~is_written_later[one.slots], weights[one.slots], others)
            if is_capped:  # up to the last update, so that the largest weight came earlier
                values = np.minimum(values, weights[one.slots])
                is_capped = one.kind != "update" or not len(one.slots)
            if self.is_built:  # `Stateful` does not say which of two writes wins
                values = values[last_write[one.slots]]
            elif one.kind == "update":  # nor `Buffer` whether one that loses may be the largest
                values = np.minimum(values, values[wins].max(initial=0))
            is_written_later[one.slots] = True
            valued.append(replace(one, values=values))
        return tuple(reversed(valued))
