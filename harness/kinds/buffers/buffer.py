"""Replay buffers, which fill up and then evict their oldest items."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from batchproof import effort
from batchproof.calling.conventions import BY_NAME, accepts
from batchproof.calling.randomness import Stream
from batchproof.calling.subject import Results, Source
from batchproof.checks.rules import shown
from batchproof.claims.entry import Entry
from batchproof.clock import Clock
from batchproof.engine.feed import Feed
from batchproof.engine.protocol import Case
from batchproof.findings import Fault, Finding, Flaw
from batchproof.kinds.batches.case import BatchCase
from batchproof.kinds.batches.kind import BatchKind
from batchproof.kinds.batches.reading import WithValues, flat
from batchproof.kinds.batches.search.scenario import Scenario
from batchproof.kinds.batches.search.space import InputSpace
from batchproof.oracle import InputError
from batchproof.oracle.values import Array, Floats

from . import histories
from .history import Operation
from .lived import Lived
from .routes import Abilities, Route
from .stateful import Life, State, Stateful


class Buffer(Stateful):
    """A replay buffer. The search interleaves additions, updates and draws.

    make(capacity, k, rng):         gives an empty buffer. `rng` is as for `Sampler`.
    add(buffer, item, weight):      stores the next of the items 0, 1, 2 and so on. Once the buffer
                                    is full, that evicts the oldest.
    draw(buffer):                   gives a batch of items, or (items, values).
    update(buffer, items, weights): takes two arrays. For a repeated item the last weight wins.
    new:                            "largest" if an added item takes the largest weight that was
                                    ever given, 1 at first. `add` is then passed that weight.

    The claim gets the weights that the buffer should hold, with item i in slot i mod capacity.
    """

    def __init__(
        self,
        make: Callable[..., Any],
        add: Callable[[Any, int, float], Any],
        draw: Callable[[Any], Any],
        update: Callable[[Any, Array, Floats], Any] | None = None,
        new: Literal["given", "largest"] = "given",
        *,
        rng: str | None = None,
    ) -> None:
        if new not in ("given", "largest"):
            raise InputError(f'new must be "given" or "largest", but is {new!r}.')
        calls = {
            "make(capacity, k, rng)": accepts(make, 3) or accepts(make, 2) or _wants_keyword(make),
            "add(buffer, item, weight)": accepts(add, 3),
            "draw(buffer)": accepts(draw, 1),
            "update(buffer, items, weights)": update is None or accepts(update, 3),
        }
        for call in (call for call, is_possible in calls.items() if not is_possible):
            raise InputError(f"A Buffer must be able to call {call}. Wrap yours in a lambda.")
        super().__init__(make, draw, update, rng=rng)
        self.caller.first = "capacity"  # whatever it is named, it is not mistaken for weights
        self.add, self.abilities = add, Abilities(new, can_update=update is not None)

    def under(self, entry: Entry) -> Buffer:
        if entry.given in ("kernel", "matrix"):
            raise InputError(f"A buffer holds weights, but {entry.name} takes a {entry.given}.")
        return super().under(entry)

    def case(self, kind: BatchKind, feed: Feed) -> Case:
        case = BatchCase(kind, feed)
        history = Lived.of(case.scenario).history
        if history and history.has_wrapped:  # the checks see slots, which then differ from items
            case.noun = "slot"
        return case

    def near(self, constant: float) -> Iterator[Scenario]:
        """A count of additions may overflow there."""
        if constant % 1 == 0 and 4 < constant <= effort.COUNTED_ADDITIONS:
            yield Lived(np.arange(1.0, 8), 2, route=Route(plan="marks", marks=(int(constant),)))

    def fitted(self, scenario: Scenario, space: InputSpace) -> Scenario | None:
        scenario, is_searched = Lived.of(space.affordable(scenario)), space.is_searched
        weights = scenario.weights
        if scenario.history:
            return scenario
        if self.abilities == ("largest", False) and (weights != 1).any():
            if not is_searched:
                raise InputError('With new="largest" and no update, every weight is 1. Give ones.')
            weights = np.ones(scenario.n)
        elif self.abilities.entering == "largest" and is_searched and 0 < weights.max() < 0.01:
            # Beside such weights, a new item would be all that is ever drawn.
            weights = np.array([float(f"{weight:.2g}") for weight in weights / weights.max() / 2])
        is_too_large = is_searched and scenario.n > histories.MAX_HELD
        return None if is_too_large else replace(scenario, weights=weights)

    def planned(self, space: InputSpace, seed: int) -> list[Scenario]:
        if found := histories.with_additions(space, self.abilities, seed):
            return [*found]
        raise InputError("No history leads to an input that is accepted. Widen `inputs`.")

    def source(self, scenario: Scenario, stream: Stream) -> Source:
        scenario = Lived.of(scenario)
        if not scenario.history or scenario.history.entering != self.abilities.entering:
            raise InputError("This input's history is that of another kind of sampler.")
        return BufferState(self, scenario, stream)


def _wants_keyword(make: Callable[..., Any]) -> bool:
    return any(accepts(make, 2, [name]) for name in BY_NAME)


class BufferLife(Life):
    subject: Buffer

    def begin(self, rng: Any) -> None:
        self.state = self.subject.caller.function(self.history.capacity, self.k, rng)
        self.go_through(self.history.operations)

    def do(self, operation: Operation) -> None:
        if operation.kind != "add":
            return super().do(operation)
        for weight in operation.values.tolist():
            self.change(self.subject.add, self.added, weight)
            self.added += 1
            self.calls += 1

    def read(self, results: Array) -> Array:
        """The slots of the items that were drawn. One that is not held is a fault."""
        if isinstance(results, WithValues):
            return np.array([self.slots(flat(results)), results[1]]).view(WithValues)
        return self.slots(flat(results))

    def slots(self, items: Array) -> Array:
        capacity = self.history.capacity
        oldest = max(self.added - capacity, 0)
        if items.dtype == bool or not items.size:
            return items
        if oldest <= items.min() and items.max() < self.added:
            return items % np.int64(capacity)
        place = np.unravel_index(((items >= oldest) & (items < self.added)).argmin(), items.shape)
        item, batch = items[place], items[place[:-1]]
        fate = "was evicted" if 0 <= item < oldest else "was never added"
        newest = self.added - 1
        held = f"items {oldest} to {newest}" if oldest < newest else f"item {oldest}"
        what = (
            f"The batch {shown(batch)} has item {item:.12g}, which {fate}. The buffer holds {held}."
        )
        are_slots = fate == "was evicted" and items.max() < capacity
        advice = "If these are slots, let draw return the items in them." if are_slots else ""
        raise Fault(Finding(Flaw.NOT_HELD, what, advice=advice))


class BufferState(State):
    kind_of_life = BufferLife
    life: BufferLife

    def longest_runs(self) -> dict[str, int]:
        return {"addition": self.life.added} | super().longest_runs()

    def draw(self, count: int, clock: Clock) -> Results:
        results = super().draw(count, clock)
        if self.life.history.loop:  # each was read while its items were held
            return results
        if isinstance(results, np.ndarray):
            return self.life.slots(results)
        return [self.life.read(result) for result in results]
