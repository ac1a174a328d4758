"""Samplers that are built once, draw many times, and may be updated."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from batchproof.catalog import Entry
from batchproof.oracle import InputError
from batchproof.oracle.values import Array, Floats
from batchproof.validation.batches import snapshot
from batchproof.validation.cases import Case, History, Update
from batchproof.validation.randomness import Stream
from batchproof.validation.subject import Admit, Source, Subject, blaming_the_sampler
from batchproof.validation.watchdog import OutOfTime

from .conventions import Caller

DRIFT_STEPS = 600


class Stateful(Subject):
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
        if not callable(draw) or not (update is None or callable(update)):
            raise InputError("draw(state) and update(state, indices, weights) must be functions.")
        self.builder, self.draw, self.update = Caller(build, rng), draw, update

    @property
    def takes_seeds(self) -> bool:
        return self.builder.kinds[0] == "seed"

    def source(self, case: Case, stream: Stream) -> Source:
        return State(self, case, stream)

    def cases(self, cases: list[Case], entry: Entry, seed: int, admit: Admit | None) -> list[Case]:
        bases = [case for case in cases if case.core and case.n > 1 and not case.history]
        if not self.update or entry.given != "weights" or not bases:
            return cases
        rng, allows_zeros = np.random.default_rng(seed), any(not c.weights.all() for c in cases)
        updated = [
            replace(base, history=history, core=False)
            for base in bases[:4]
            for history in _histories(base, rng, allows_zeros)
            if not admit or _is_admitted(history, base.k, admit)
        ]
        if not updated:
            return cases
        # One of them is core, so that a pass bounds what updates do too.
        return [
            *cases[: len(bases)],
            replace(updated[0], core=True),
            *updated[1:],
            *cases[len(bases) :],
        ]

    def simpler(self, case: Case) -> Iterator[Case]:
        if not case.history:
            yield from super().simpler(case)
            return
        start, updates = case.history.start, case.history.updates
        length = len(updates)
        while length:
            for first in range(0, len(updates), length)[:4]:
                history = History(start, updates[:first] + updates[first + length :])
                if np.count_nonzero(weights := history.final()) >= min(case.k, case.n):
                    yield Case(weights, case.k, history=history if history.updates else None)
            length //= 2
        yield replace(case, k=1)


def _is_admitted(history: History, k: int, admit: Admit) -> bool:
    """Whether the sampler accepts, as they are, all the weights that it has on the way."""
    weights = history.start.copy()
    for items, values in (Update(np.arange(0), np.empty(0)), *history.updates):
        weights[items] = values
        case = admit(Case(weights.copy(), k))
        if not case or not np.allclose(case.weights, weights, rtol=1e-12, atol=0):
            return False
    return True


def _histories(case: Case, rng: np.random.Generator, allows_zeros: bool) -> Iterator[History]:
    """Ways to arrive at the case's weights."""
    weights, everything = case.weights, np.arange(case.n)
    heaviest, unit = np.array([weights.argmax()]), weights.max()

    def restoring(items: Array) -> Update:
        return Update(items, weights[items])

    yield History(np.full(case.n, weights.mean()), (restoring(everything),))
    # A repeated index has one value, so it does not matter which of its writes wins.
    yield History(
        np.where(everything == heaviest, unit / 8, weights), (restoring(heaviest.repeat(3)),)
    )
    if allows_zeros and np.count_nonzero(weights) > case.k:
        yield History(weights, (Update(heaviest, np.zeros(1)), restoring(heaviest)))
    if weights.all():
        items = rng.integers(case.n, size=(DRIFT_STEPS, 1))
        values = unit * 10 ** rng.uniform(0, 8, size=items.shape)
        yield History(weights, (*map(Update, items, values), restoring(everything)))


@dataclass
class State(Source):
    sampler: Stateful
    case: Case
    stream: Stream

    @cached_property
    def state(self) -> Any:
        sampler, history = self.sampler, self.case.history or History(self.case.weights, ())
        if history.updates and not sampler.update:
            raise InputError("This input has a history of updates, but the sampler has no update.")

        def build(rng: Any) -> Any:
            return sampler.builder.function(history.start.copy(), self.case.k, rng)

        state = build(*sampler.builder.arguments(self.stream, 1, build))
        for items, values in history.updates:
            assert sampler.update
            sampler.draw(state)  # so that whatever a draw caches can go stale
            updated = sampler.update(state, items.copy(), values.copy())
            state = updated if type(updated) is type(state) else state  # as in functional code
        return state

    def draw(self, count: int, into: list[Array], deadline: float) -> None:
        with blaming_the_sampler():
            draw, state = self.sampler.draw, self.state
            for _ in range(count):
                into.append(snapshot(draw(state)))
                if time.monotonic() > deadline:
                    raise OutOfTime
