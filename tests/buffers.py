"""A right prioritised replay buffer, and subclasses that each have one fault."""

import numpy as np

import batchproof as bp


def tempered(weights, k):
    return bp.Multinomial(weights**0.6, k)


def as_buffer(kind, draw="draw"):
    return bp.Buffer(kind, kind.add, getattr(kind, draw), kind.update, new=kind.new)


class Ring:
    new = "given"

    def __init__(self, capacity, k, rng):
        self.capacity, self.k, self.rng = capacity, k, rng
        self.items, self.powers = np.full(capacity, -1), np.zeros(capacity)
        self.size = self.place = 0

    def add(self, item, weight):
        self.items[self.place] = item
        self.write(np.array([self.place]), np.array([weight]))
        self.size = min(self.size + 1, self.capacity)
        self.place = (self.place + 1) % self.capacity

    def update(self, items, weights):
        self.write(items % self.capacity, weights)

    def write(self, slots, weights):
        self.powers[slots] = weights**0.6

    def sums(self):
        return self.powers.cumsum()

    def slots(self):
        sums = self.sums()
        return sums.searchsorted(self.rng.random(self.k) * sums[-1], side="right")

    def draw(self):
        return self.items[self.slots()]

    def with_probabilities(self):
        slots = self.slots()
        return self.items[slots], self.powers[slots] / self.powers.sum()

    def smallest(self):
        return self.powers[self.powers > 0].min()

    def with_weights_over_the_buffer(self):
        slots = self.slots()
        return self.items[slots], (self.powers[slots] / self.smallest()) ** -0.4

    def with_weights_over_the_batch(self):
        items, weights = self.with_weights_over_the_buffer()
        return items, weights / weights.max()


class Optimistic(Ring):
    """A new item takes the largest weight so far."""

    new, largest = "largest", 1.0

    def add(self, item, weight):
        super().add(item, self.first_weight())

    def first_weight(self):
        return self.largest

    def update(self, items, weights):
        self.largest = max(self.largest, weights.max())
        super().update(items, weights)


class ExponentTwiceForNewItems(Optimistic):
    def first_weight(self):
        return self.largest**0.6


class LargestOfThoseHeld(Optimistic):
    def first_weight(self):
        return max(self.powers.max() ** (1 / 0.6), 1)


class LargestOfTheLastUpdate(Optimistic):
    def update(self, items, weights):
        self.largest = 1.0
        super().update(items, weights)


class KeepsTheEvictedWeight(Ring):
    def add(self, item, weight):
        old = self.powers[self.place] ** (1 / 0.6)
        super().add(item, weight if self.size < self.capacity else old)


class NeverDrawsTheLastSlotWhenFull(Ring):
    def sums(self):
        return self.powers[: max(self.capacity - 1, 1)].cumsum()


class DrawsUnwrittenSlots(Ring):
    def sums(self):
        return np.where(self.items < 0, 0.01, self.powers).cumsum()


class SkipsTheFirstSlotOnWrapping(Ring):
    def add(self, item, weight):
        super().add(item, weight)
        self.place = self.place or min(1, self.capacity - 1)


class FirstOfRepeatedUpdatesWins(Ring):
    def update(self, items, weights):
        super().update(items[::-1], weights[::-1])


class CacheOutlivesAdditionsOnceFull(Ring):
    cache = None

    def add(self, item, weight):
        self.cache = self.cache if self.size == self.capacity else None
        super().add(item, weight)

    def update(self, items, weights):
        self.cache = None
        super().update(items, weights)

    def sums(self):
        self.cache = super().sums() if self.cache is None else self.cache
        return self.cache


class PrefetchesABatch(Ring):
    """Only the first draw after an addition can hold an evicted item."""

    ready = None

    def draw(self):
        batch, self.ready = self.ready, super().draw()
        return super().draw() if batch is None else batch


class AppliesUpdatesAfterTheNextDraw(Ring):
    """Only the first draw after an update is wrong. In training, that is every draw."""

    waiting = ()

    def add(self, item, weight):
        self.flush()
        super().add(item, weight)

    def update(self, items, weights):
        self.flush()
        self.waiting = items, weights

    def flush(self):
        if self.waiting:
            super().update(*self.waiting)
        self.waiting = ()

    def draw(self):
        batch = super().draw()
        self.flush()
        return batch


class LateUpdatesHitTheNewItem(AppliesUpdatesAfterTheNextDraw):
    add = Ring.add

    def draw(self):
        self.flush()
        return Ring.draw(self)


class RunningTotalInFloat32(Ring):
    total = np.float32(0)

    def write(self, slots, weights):
        before = self.powers.sum()
        super().write(slots, weights)
        self.total += np.float32(self.powers.sum() - before)

    def slots(self):
        points = self.rng.random(self.k) * float(self.total)
        held = np.flatnonzero(self.powers)
        return self.sums().searchsorted(points, side="right").clip(held[0], held[-1])


class ReseedsAtEachUpdate(Ring):
    def update(self, items, weights):
        self.rng = np.random.default_rng(0)
        super().update(items, weights)


class SlotsOfOneByte(Ring):
    def update(self, items, weights):
        self.write((items % self.capacity).astype(np.uint8), weights)


class LastSlotOfALargeRingKeepsItsWeight(Ring):
    def write(self, slots, weights):
        is_lost = (slots == self.size - 1) & (self.size == self.capacity) & (self.size**0.5 > 45)
        super().write(slots[~is_lost], weights[~is_lost])


class KeepsTheSmallestWeightEver(Ring):
    least = np.inf

    def write(self, slots, weights):
        super().write(slots, weights)
        self.least = min(self.least, self.powers[self.powers > 0].min(initial=np.inf))

    def smallest(self):
        return self.least


class RebuildsWronglyNowAndThen(Ring):
    """Later updates repair the items that they touch."""

    updates = 0

    def update(self, items, weights):
        self.updates += 1
        if self.updates % 1000 == 0:
            self.powers **= 0.6
        super().update(items, weights)
