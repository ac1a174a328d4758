"""Samplers that are built once, draw many times, and may be updated."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from batchproof.oracle import InputError
from batchproof.oracle.values import Array, Floats
from batchproof.search.scenario import History, Scenario, Update
from batchproof.search.space import InputSpace

from .called import Called, CalledSource
from .conventions import Caller, accepts
from .randomness import Stream
from .reading import kept
from .subject import Misuse, Source

DRIFT_STEPS = 600


class Stateful(Called):
    """build(weights, k, rng) gives a state, and draw(state) one batch.

    With update(state, indices, weights), the search also reaches its weights through histories of
    updates, with a draw before each. `rng` is as for `Sampler`.
    """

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

    def source(self, scenario: Scenario, stream: Stream) -> Source:
        return State(self, scenario, stream)

    def scenarios(self, space: InputSpace, seed: int) -> list[Scenario]:
        scenarios = space.scenarios
        bases = [
            scenario
            for scenario in scenarios
            if scenario.core and scenario.n > 1 and not scenario.history
        ]
        if not self.update or space.entry.given != "weights" or not bases:
            return scenarios
        rng, allows_zeros = np.random.default_rng(seed), any(not c.weights.all() for c in scenarios)
        updated = [
            replace(base, history=history, core=False)
            for base in bases[:4]
            for history in _histories(base, rng, allows_zeros)
            if not space.is_searched or _is_admitted(history, base.k, space)
        ]
        if not updated:
            return scenarios
        # One of them is core, so that a pass bounds what updates do too.
        return [
            *scenarios[: len(bases)],
            replace(updated[0], core=True),
            *updated[1:],
            *scenarios[len(bases) :],
        ]


def _is_admitted(history: History, k: int, space: InputSpace) -> bool:
    """Whether the sampler accepts, as they are, all the weights that it has on the way."""
    weights = history.start.copy()
    for items, values in (Update(np.arange(0), np.empty(0)), *history.updates):
        weights[items] = values
        scenario = space.admit(Scenario(weights.copy(), k))
        if not scenario or not np.allclose(scenario.weights, weights, rtol=1e-12, atol=0):
            return False
    return True


def _histories(
    scenario: Scenario, rng: np.random.Generator, allows_zeros: bool
) -> Iterator[History]:
    """Ways to arrive at the scenario's weights."""
    weights, everything = scenario.weights, np.arange(scenario.n)
    heaviest, unit = np.array([weights.argmax()]), weights.max()

    def restoring(items: Array) -> Update:
        return Update(items, weights[items])

    yield History(np.full(scenario.n, weights.mean()), (restoring(everything),))
    # A repeated index has one value, so it does not matter which of its writes wins.
    yield History(
        np.where(everything == heaviest, unit / 8, weights), (restoring(heaviest.repeat(3)),)
    )
    if allows_zeros and np.count_nonzero(weights) > scenario.k:
        yield History(weights, (Update(heaviest, np.zeros(1)), restoring(heaviest)))
    if weights.all():
        items = rng.integers(scenario.n, size=(DRIFT_STEPS, 1))
        values = unit * 10 ** rng.uniform(0, 8, size=items.shape)
        yield History(weights, (*map(Update, items, values), restoring(everything)))


class State(CalledSource):
    subject: Stateful

    @cached_property
    def state(self) -> Any:
        sampler, history = self.subject, self.scenario.history or History(self.scenario.weights, ())
        state = sampler.call(history.start, self.scenario.k, self.stream)
        for items, values in history.updates:
            if not sampler.update:
                raise Misuse("This input has a history of updates, but the sampler has no update.")
            sampler.draw(state)  # so that whatever a draw caches can go stale
            updated = sampler.update(state, items.copy(), values.copy())
            state = updated if type(updated) is type(state) else state  # as in functional code
        return state

    def results(self, count: int) -> Iterator[Array | bytes]:
        return kept(map(self.subject.draw, repeat(self.state, count)))
