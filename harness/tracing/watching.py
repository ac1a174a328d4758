"""Noticing randomness that a sampler takes from anywhere but the stand-ins."""

import gc
import random
import sys
from collections.abc import Callable, Iterable
from itertools import compress
from types import FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

from . import pytorch
from .errors import Untraceable
from .paths import SpareBits, SpareRandom
from .stand_ins import ENTROPY, ENTROPY_STAND_INS, GLOBAL_LEGACY, HIDDEN_INSTANCE, EntropyStandIn

MAX_NEARBY = 5000  # objects that are looked at around the sampler
SCALARS = (int, float, str)  # a union would be built anew for each object
UNSEEN = "a generator moved out of the trace's sight"


def generators_in_process() -> list[Any]:
    """This is slow once a large library is loaded."""
    return _generators_among(gc.get_objects())


def _generators_near(roots: list[Any]) -> list[Any]:
    """Those that a sampler keeps, which may be newer than the last search of the process."""
    found = {id(root): root for root in roots}
    queue = list(roots)
    for holder in queue:
        for each in _held_by(holder)[: MAX_NEARBY - len(queue)]:
            if id(each) not in found and not issubclass(type(each), SCALARS):
                found[id(each)] = each
                queue.append(each)
        if len(queue) >= MAX_NEARBY:
            break
    return _generators_among(queue)


def _held_by(holder: Any) -> list[Any]:
    if type(holder) is FunctionType:
        return [holder.__closure__, holder.__defaults__, holder.__kwdefaults__]
    if issubclass(type(holder), (ModuleType, type, FrameType)):  # these lead to everything
        return []
    return gc.get_referents(holder)


def _generators_among(objects: list[Any]) -> list[Any]:
    bases: tuple[type, ...] = (
        np.random.Generator,
        np.random.RandomState,
        np.random.BitGenerator,
        np.random.SeedSequence,
        random.Random,
    )
    if torch_generator := getattr(sys.modules.get("torch"), "Generator", None):
        bases += (torch_generator,)
    types = list(map(type, objects))
    kinds = {kind for kind in set(types) if issubclass(kind, bases)}
    return list(compress(objects, map(kinds.__contains__, types)))


def state_of(generator: Any) -> Any:
    """A value that changes whenever the generator is used, or None for one that does not count."""
    if isinstance(generator, SpareRandom):
        return None
    if isinstance(generator, random.Random):
        return super(random.Random, generator).getstate()  # a subclass may refuse to give it
    if isinstance(generator, np.random.SeedSequence):
        return generator.n_children_spawned or None
    if isinstance(generator, np.random.Generator | np.random.RandomState):
        return _bit_state(generator._bit_generator)  # type: ignore[union-attr]
    if isinstance(generator, np.random.BitGenerator):
        # One without its seed may be half built, and then reading its state would crash.
        return _bit_state(generator) if generator.seed_seq else None
    if generator is pytorch.loaded().default_generator:  # each traced call looks after it
        return None
    return generator.get_state().numpy().tobytes()


def _bit_state(bits: np.random.BitGenerator | None) -> Any:
    if bits is None or isinstance(bits, SpareBits):
        return None
    try:
        return _comparable(bits.state)
    except NotImplementedError:
        return None


def _comparable(state: Any) -> Any:
    if isinstance(state, dict):
        return list(map(_comparable, state.values()))
    return state.tobytes() if isinstance(state, np.ndarray) else state


def _states(generators: Iterable[Any]) -> dict[int, Any]:
    states = {id(each): state_of(each) for each in generators}
    return {key: state for key, state in states.items() if state is not None}


def _global_states(generator: np.random.Generator) -> list[Any]:
    states = [state_of(each) for each in (generator, GLOBAL_LEGACY, HIDDEN_INSTANCE)]
    if numba := sys.modules.get("numba._helperlib"):
        pointers = numba.rnd_get_np_state_ptr(), numba.rnd_get_py_state_ptr()
        states += map(numba.rnd_get_state, pointers)
    return states


def _libraries() -> tuple[bool, bool]:
    """If a traced call imports one of these, its draws are neither followed nor watched."""
    return bool(pytorch.loaded()), "numba._helperlib" in sys.modules


class GeneratorWatch:
    """Remembers where the sampler's generator stands, and all others: `known`, or near `roots`."""

    def __init__(self, generator: np.random.Generator, known: list[Any], roots: list[Any]) -> None:
        self.generator = generator
        self.roots = roots
        self.others = known + _generators_near(roots)
        self.libraries = _libraries()
        self.global_states = _global_states(generator)
        self.other_states = _states(self.others)
        self.entropy_reads = EntropyStandIn.reads

    def check(self) -> None:
        if EntropyStandIn.reads != self.entropy_reads:
            raise Untraceable("the system's entropy was read during the trace")
        if _libraries() != self.libraries:
            raise Untraceable("PyTorch or numba was first imported during the trace")
        if _global_states(self.generator) != self.global_states:
            raise Untraceable(UNSEEN)
        if _states(self.others + _generators_near(self.roots)) != self.other_states:
            raise Untraceable("a generator that is not traced was made, used or dropped meanwhile")


def without_entropy[T](work: Callable[[], T]) -> T:
    """work(), unless it reads entropy through a name that was not replaced, as in a closure.

    This slows every function call, and would displace a profiler that is already at work.
    """
    if sys.getprofile():
        return work()
    readers = {id(each.original) for each in ENTROPY_STAND_INS}
    called: set[int] = set()
    try:
        sys.setprofile(lambda frame, event, function: called.add(id(function)))
        result = work()
    finally:
        sys.setprofile(None)
    if called & readers:
        raise Untraceable(ENTROPY)
    return result
