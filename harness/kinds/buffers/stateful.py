"""Samplers that are built once, draw many times, and may be updated."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from batchproof.calling.called import Called, CalledSource
from batchproof.calling.conventions import Caller, accepts
from batchproof.calling.randomness import Stream
from batchproof.calling.subject import Misuse, Results, Source, Traceable
from batchproof.findings import Unsupported
from batchproof.kinds.batches.reading import kept, restored, snapshot
from batchproof.kinds.batches.search.scenario import Scenario
from batchproof.kinds.batches.search.space import InputSpace
from batchproof.kinds.batches.subject import OfIndices
from batchproof.oracle import InputError
from batchproof.oracle.values import Array, Floats
from batchproof.rare import OutOfReach
from batchproof.tracing import Untraceable, unfollowed

from . import histories
from .history import History, Operation, items_in
from .lived import Lived
from .routes import Abilities

MAX_TRACED_CALLS = 60  # in a history, which is gone through again for each path


class Stateful(Called, OfIndices):
    """build(weights, k, rng) gives a state, and draw(state) one batch.

    With update(state, indices, weights), the search also reaches its weights through histories of
    updates and draws. `rng` is as for `Sampler`.
    """

    has_state = True
    caller: Caller

    def __init__(
        self,
        build: Callable[..., Any],
        draw: Callable[[Any], Any],
        update: Callable[[Any, Array, Floats], Any] | None = None,
        *,
        rng: str | None = None,
    ) -> None:
        if not accepts(draw, 1) or not (update is None or accepts(update, 3)):
            raise InputError("draw(state) and update(state, indices, weights) must be functions.")
        self.caller, self.draw, self.update = Caller(build, rng), draw, update
        self.abilities = Abilities("built", can_update=update is not None)

    def source(self, scenario: Scenario, stream: Stream) -> Source:
        scenario = Lived.of(scenario)
        if scenario.history and scenario.history.entering != "built":
            raise InputError("This input has a history of additions, which only a Buffer takes.")
        return State(self, scenario, stream)

    def planned(self, space: InputSpace, seed: int) -> list[Scenario]:
        if self.update and space.entry.given == "weights":
            return [*histories.with_updates(space, self.abilities, seed)]
        return space.scenarios

    def reached(self, scenario: Scenario, space: InputSpace, seed: int) -> Scenario | None:
        lived = Lived.of(scenario)
        if lived.route or self.abilities.entering != "built":
            return histories.routed(lived, self.abilities, space, seed)
        return lived


class Life:
    """One object of the user's, as it is taken through a history."""

    def __init__(self, subject: Stateful, scenario: Lived) -> None:
        self.subject, self.k = subject, scenario.k
        built = Operation("add", np.arange(scenario.n), scenario.weights)
        self.history = scenario.history or History("built", scenario.n, (built,))
        self.state: Any = None
        self.added = self.calls = self.updates = 0
        self.is_in_place = False  # whether a state that is an array has been written to

    def begin(self, rng: Any) -> None:
        weights = self.history.operations[0].values.copy()
        self.state = self.subject.caller.function(weights, self.k, rng)
        self.added = self.history.capacity
        self.go_through(self.history.operations[1:])

    def draw(self) -> Array:
        """A draw that is checked."""
        self.go_through(self.history.loop)
        self.subject.meter.take(1)
        return self.read(snapshot(self.subject.draw(self.state)))

    def read(self, results: Array) -> Array:
        """One result or many, as indices of the claim's weights."""
        return results

    def go_through(self, operations: tuple[Operation, ...]) -> None:
        for operation in operations:
            self.calls += 1
            self.do(operation)

    def do(self, operation: Operation) -> None:
        if operation.kind == "draw":
            self.subject.meter.take(1)
            with suppress(Unsupported), unfollowed():
                self.read(snapshot(self.subject.draw(self.state)))
            return
        if not self.subject.update:
            raise Misuse("This input has a history of updates, but the sampler has no update.")
        items = items_in(operation.slots, self.added, self.history.capacity)
        self.change(self.subject.update, items, operation.values.copy())
        self.updates += 1

    def change(self, function: Callable[..., Any], *arguments: Any) -> None:
        """Functional code returns the next state. Other code may return anything else."""
        state = self.state
        # One array looks much like another, so there it counts whether the state was written to.
        before = state.copy() if type(state) is np.ndarray and not self.is_in_place else None
        returned = function(state, *arguments)
        if before is not None:
            self.is_in_place = before.tobytes() != state.tobytes()
        is_alike = type(returned) is type(state) and _layout(returned) == _layout(state)
        if is_alike and not self.is_in_place:
            self.state = returned


def _layout(state: Any) -> list[Any] | None:
    """What tells a state from another plain container."""
    if type(state) in (tuple, list):
        return [type(part) for part in state[:8]]
    if type(state) is np.ndarray:
        return [state.dtype.kind, state.ndim]
    return list(state) if type(state) is dict else None


class State(CalledSource):
    subject: Stateful
    kind_of_life = Life

    @cached_property
    def life(self) -> Life:
        return self.kind_of_life(self.subject, self.scenario)

    @property
    def progress(self) -> int:
        return len(self.chunk) + self.life.calls

    def longest_runs(self) -> dict[str, int]:
        return {"update": self.life.updates}

    def results(self, count: int) -> Iterator[Array | bytes]:
        life = self.life
        if not life.added:
            life.begin(*self.caller.randomness(self.stream, 1))
        if life.history.loop:
            return (life.draw() for _ in range(count))
        return kept(map(self.subject.draw, repeat(life.state, self.meter.take(count))))

    def gathered(self, results: list[Any]) -> Results:
        return restored(results)

    def traceable(self) -> Traceable:
        if self.life.history.calls > MAX_TRACED_CALLS:
            raise Untraceable("its history is too long to go through for each path")
        return self.traced()

    def as_code(self) -> str:
        return "# Now build it with rng, take it through any history, and draw once."

    def afresh(self, rng: Any) -> Array:
        if self.life.history.calls > MAX_TRACED_CALLS:
            raise OutOfReach("its history is too long to go through for each word")
        life = self.kind_of_life(self.subject, self.scenario)
        life.begin(rng)
        return life.draw()
