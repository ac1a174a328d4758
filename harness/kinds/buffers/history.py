"""The additions, updates and draws by which a sampler comes to hold its weights."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from batchproof.findings import counted
from batchproof.kinds.batches.search.literals import literal
from batchproof.oracle.values import Array, Floats, Indices

# How items get their first weights: all at once from `build`, each as it is given to `add`, or each
# as the largest so far.
type Entering = Literal["built", "given", "largest"]


@dataclass(frozen=True, eq=False)
class Operation:
    """A draw that is thrown away, or writes of `values` to `slots`. The last write wins."""

    kind: Literal["add", "update", "draw"]
    slots: Indices = field(default_factory=lambda: np.arange(0))
    values: Floats = field(default_factory=lambda: np.empty(0))

    def only(self, chosen: Array) -> Operation:
        return Operation(self.kind, self.slots[chosen], self.values[chosen])


DRAW = Operation("draw")
# Whether an operation may be done, given the weights that it leaves.
type Permit = Callable[[Operation, Floats], bool]


def items_in(slots: Indices, added: int, capacity: int) -> Indices:
    """The items that these slots hold, once so many have been added."""
    return slots + (added - 1 - slots) // capacity * capacity


@dataclass(frozen=True, eq=False)
class History:
    """Item i is in slot i mod capacity. For a sampler that is "built", the one addition is that.

    The `loop` runs before each draw that is counted, and leaves the same weights every time. So
    each such draw is the first after an operation, as in training.
    """

    entering: Entering
    capacity: int
    operations: tuple[Operation, ...]
    loop: tuple[Operation, ...] = ()

    @property
    def everything(self) -> tuple[Operation, ...]:
        return self.operations + self.loop

    @property
    def updates(self) -> list[Operation]:
        return [one for one in self.everything if one.kind == "update"]

    @property
    def added(self) -> int:
        return additions(self.everything)

    @property
    def has_wrapped(self) -> bool:
        return self.added > self.capacity

    @property
    def calls(self) -> int:
        """Of the user's functions, up to the first draw that is counted."""
        others = sum(one.kind != "add" for one in self.everything)
        return others + (1 if self.entering == "built" else self.added)

    def final(self) -> Floats:
        """The weights that the sampler should then hold, in the order of its slots."""
        weights = np.zeros(min(self.added, self.capacity))
        for one in self.everything:
            weights[one.slots] = one.values
        return weights

    def tidied(self, permit: Permit = lambda operation, weights: True) -> History | None:
        """The history without what is impossible or not permitted, if that leaves one."""
        if self.entering == "built" and additions(self.operations[:1]) != self.capacity:
            return None
        contents = Contents(self.entering, self.capacity, permit)
        operations, loop = contents.after(self.operations), contents.after(self.loop)
        if not contents.added or digest(contents.after(loop)) != digest(loop):
            return None
        if self.entering == "built" and not permit(operations[0], operations[0].values):
            return None
        return replace(self, operations=operations, loop=loop)

    def __str__(self) -> str:
        parts = []
        if self.entering != "built":
            parts += [f"capacity {self.capacity:,}", f"{self.added:,} added"]
        if len(updates := self.updates) == 1 and len(updates[0].slots) <= 6:
            place = "" if self.entering == "built" else "slots "
            parts.append(f"{place}{updates[0].slots.tolist()} set to {literal(updates[0].values)}")
        elif updates:
            parts.append(counted(len(updates), "update"))
        if self.loop:
            parts.append("changed before each draw")
        return ", ".join(parts)


def additions(operations: Iterable[Operation]) -> int:
    return sum(len(one.slots) for one in operations if one.kind == "add")


def digest(operations: Iterable[Operation]) -> bytes:
    parts = ((one.kind.encode(), one.slots.tobytes(), one.values.tobytes()) for one in operations)
    return b"".join(map(b"".join, parts))


class Contents:
    """What a right buffer holds, as it goes through some operations."""

    def __init__(self, entering: Entering, capacity: int, permit: Permit) -> None:
        self.entering, self.capacity, self.permit = entering, capacity, permit
        self.weights, self.added, self.largest = np.empty(0), 0, 1.0

    def after(self, operations: Iterable[Operation]) -> tuple[Operation, ...]:
        """Those that were done, with the slots and the weights that additions really got."""
        done: list[Operation] = []
        for wanted in operations:
            one = self._done(wanted)
            if one and one.kind == "add" and done and done[-1].kind == "add":
                first = done.pop()
                slots, values = np.r_[first.slots, one.slots], np.r_[first.values, one.values]
                done.append(Operation("add", slots, values))
            elif one:
                done.append(one)
        return tuple(done)

    def _done(self, one: Operation) -> Operation | None:
        if one.kind == "draw":
            return one if self.added and self.permit(one, self.weights) else None
        if one.kind == "add":
            return self._add(one.values) if len(one.values) else None
        one, weights = one.only(one.slots < len(self.weights)), self.weights.copy()
        weights[one.slots] = one.values
        if not len(one.slots) or not self.permit(one, weights):
            return None
        self.weights, self.largest = weights, max(self.largest, one.values.max())
        return one

    def _add(self, values: Floats) -> Operation:
        if self.entering == "largest":
            values = np.full(len(values), self.largest)
        slots = (self.added + np.arange(len(values))) % self.capacity
        self.added += len(values)
        self.weights = np.resize(self.weights, min(self.added, self.capacity))
        self.weights[slots] = values
        return Operation("add", slots, values)
