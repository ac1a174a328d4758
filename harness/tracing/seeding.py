"""The generators that a traced call is given, makes or seeds."""

import random
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from . import pytorch, stand_ins
from .paths import CURRENT, TracedCall
from .stand_ins import (
    ENTROPY,
    GLOBAL_LEGACY,
    HIDDEN_INSTANCE,
    BranchingGenerator,
    BranchingRandomState,
    ClassStandIn,
    EntropyStandIn,
    StandIn,
)
from .watching import UNSEEN, state_of

REAL_SEED = random.Random.seed


def begin(call: TracedCall, generator: Generator) -> None:
    """Give a call its Generator, and the global ones."""
    for given in generator, GLOBAL_LEGACY, HIDDEN_INSTANCE:
        call.streams.give(given)
    if torch := pytorch.loaded():
        pytorch.give(call, torch.default_generator)


def as_kind(kind: str, rng: Generator) -> Any:
    """Within a traced call, its randomness as one of `TRACED_KINDS`."""
    call = CURRENT.get()
    assert call
    return TRACED_KINDS[kind](call, rng)


def _given(call: TracedCall, generator: Any) -> Any:
    call.streams.give(generator)
    return generator


def _given_torch(call: TracedCall, rng: Generator) -> Any:
    seed = call.spares.python.getrandbits(32)  # which the sampler may read, so it must vary
    return pytorch.give(call, pytorch.loaded().Generator().manual_seed(seed))


TRACED_KINDS: dict[str, Callable[[TracedCall, Any], Any]] = {
    "generator": lambda call, rng: rng,
    "random_state": lambda call, rng: _given(call, BranchingRandomState(rng._bit_generator)),
    "python": lambda call, rng: _given(call, random.Random(0)),
    "seed": lambda call, rng: rng.integers(2**31),
    "torch": _given_torch,
    "global": lambda call, rng: None,
}


def _hold_still(call: TracedCall, generator: Any) -> None:
    """Traced draws leave its real state alone, so that moves only out of the trace's sight."""
    before = state_of(generator)

    def check() -> None:
        if state_of(generator) != before:
            call.give_up(UNSEEN)

    call.streams.closers.append(check)


def _branching(call: TracedCall, generator: Generator) -> Generator:
    """In place of a real Generator, which is a fresh stream if it stands where its seed put it."""
    if isinstance(generator, BranchingGenerator):
        return generator
    bits: Any = generator.bit_generator
    sequence, key = bits.seed_seq, None
    if type(sequence) is np.random.SeedSequence:
        key = call.streams.key(sequence.entropy, sequence.spawn_key)
    if key and state_of(bits) != state_of(type(bits)(sequence)):
        key = None
    branching = BranchingGenerator(bits)
    call.streams.seeded(branching, key)
    _hold_still(call, branching)
    return branching


def _new_generator(call: TracedCall, original: Any, /, *arguments: Any, **keywords: Any) -> Any:
    return _branching(call, original(*arguments, **keywords))


def _spawn(self: Any, n_children: int) -> list[Generator]:
    if not (call := CURRENT.get()):
        return Generator.spawn(self, n_children)
    if id(self) in call.streams.given:  # whose children differ from call to call
        children = np.random.PCG64(self.integers(2**63)).spawn(n_children)
    else:
        children = self._bit_generator.spawn(n_children)
    return [_branching(call, Generator(bits)) for bits in children]


def _new_random_state(call: TracedCall, original: Any, /, seed: Any = None) -> Any:
    if seed is None or isinstance(seed, np.random.BitGenerator):
        call.give_up(ENTROPY if seed is None else "it builds a RandomState on a bit generator")
        return original(seed)
    state = BranchingRandomState(np.random.MT19937(0))  # RandomState(seed) reads entropy first
    original.seed(state, seed)
    call.streams.seeded(state, call.streams.key(seed))
    _hold_still(call, state)
    return state


def _seed_random_state(self: Any, seed: Any = None) -> None:
    if call := CURRENT.get():
        call.streams.seeded(self, call.streams.key(seed))
    else:
        super(BranchingRandomState, self).seed(seed)


BranchingGenerator.spawn = _spawn  # type: ignore[method-assign, assignment]
BranchingRandomState.seed = _seed_random_state  # type: ignore[method-assign]


def _seed_numpy(call: TracedCall, _: Any, /, seed: Any = None) -> None:
    call.streams.seeded(GLOBAL_LEGACY, call.streams.key(seed))


def _seed_python(call: TracedCall, _: Any, /, a: Any = None, version: int = 2) -> None:
    call.streams.seeded(HIDDEN_INSTANCE, call.streams.key(a))


def watched_seed(self: random.Random, a: Any = None, version: int = 2) -> None:
    """Replaces Random.seed, which every new Random calls. With no seed it reads entropy in C."""
    call = CURRENT.get()
    if a is None:
        EntropyStandIn.reads += 1
        if call:
            call.give_up(ENTROPY)
    if not call or id(self) not in call.streams.generators:
        REAL_SEED(self, a, version)
    if not call:
        return
    if type(self) is not random.Random:
        call.give_up("it seeds a subclass of random.Random")
    elif id(self) not in call.streams.generators:
        _hold_still(call, self)
        for name in stand_ins.PYTHON_METHODS:
            call.streams.closers.append(partial(_forget, self, name))
            vars(self)[name] = partial(stand_ins.python_method, self, name)
    call.streams.seeded(self, call.streams.key(a))


def _forget(instance: random.Random, name: str) -> None:
    vars(instance).pop(name, None)


STAND_INS = [
    StandIn("numpy.random:default_rng", _new_generator),
    ClassStandIn("numpy.random:Generator", _new_generator),
    ClassStandIn("numpy.random:RandomState", _new_random_state),
    StandIn("numpy.random:seed", _seed_numpy),
    StandIn("random:seed", _seed_python),
]
