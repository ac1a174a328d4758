"""What a sampler calls in place of the real functions. Outside a traced call, they are real."""

import math
import os
import pkgutil
import random
from collections.abc import Callable
from functools import partial
from numbers import Real as Number
from typing import Any

import numpy as np
from numpy.random import Generator, RandomState

from . import draws
from .paths import CURRENT, TracedCall
from .reals import Real, unit

type Laws = dict[str, Callable[..., Any]]

ENTROPY = "it reads the system's entropy"
STATE = "it handles a generator's state"

# The global functions are methods of these.
GLOBAL_LEGACY = np.random.mtrand._rand
HIDDEN_INSTANCE = random.shuffle.__self__  # type: ignore[attr-defined]

COMMON_LAWS: Laws = {
    "binomial": draws.binomial,
    "choice": draws.choice,
    "exponential": draws.exponential,
    "gumbel": draws.gumbel,
    "multinomial": draws.multinomial,
    "permutation": draws.permutation,
    "random": draws.random,
    "shuffle": draws.shuffle,
    "standard_exponential": draws.standard_exponential,
    "uniform": draws.uniform,
}
GENERATOR_LAWS: Laws = COMMON_LAWS | {"integers": draws.integers}
LEGACY_LAWS: Laws = COMMON_LAWS | {
    "rand": draws.rand,
    "randint": draws.integers,
    "random_sample": draws.random,
}


def _draw(
    call: TracedCall,
    generator: Any,
    law: Callable[..., Any],
    spare: Callable[..., Any],
    /,
    *arguments: Any,
    **keywords: Any,
) -> Any:
    """What `law` gives. If the real function raises for these arguments, so does this."""
    gap = f"it calls {spare.__name__} in a way that is not traced"
    real = partial(spare, *arguments, **keywords)

    def traced(*answer: Any) -> Any:
        call.streams.draw_from(generator)
        return law(call, *answer, *arguments, **keywords)

    if law is draws.shuffle:
        return call.follow(traced, real, gap)
    return call.follow(traced, lambda answer: answer, gap, real())


class BranchingGenerator(Generator):
    """Its own bit generator moves only if it is used out of a trace's sight, which is noticed."""

    @property
    def bit_generator(self) -> np.random.BitGenerator:
        if call := CURRENT.get():
            call.give_up("it uses the bit generator")
        return super().bit_generator


class BranchingRandomState(RandomState):
    """The same, for NumPy's older methods."""


def _method(base: type, laws: Laws, name: str) -> Callable[..., Any]:
    def method(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        call = CURRENT.get()
        if call and name in laws:
            spare = call.spares.generator if laws is GENERATOR_LAWS else call.spares.legacy
            return _draw(call, self, laws[name], getattr(spare, name), *arguments, **keywords)
        if call and name.startswith("__"):
            call.give_up("it copies or pickles its generator")
        elif call:
            call.give_up(f"it calls {name}, which is not traced")
        return getattr(base, name)(self, *arguments, **keywords)

    return method


def _override_methods(branching: type, laws: Laws) -> None:
    (base,) = branching.__bases__
    public = [name for name in dir(base) if not name.startswith("_") and name != "bit_generator"]
    for name in *public, "__reduce__", "__getstate__", "__setstate__":
        setattr(branching, name, _method(base, laws, name))


_override_methods(BranchingGenerator, GENERATOR_LAWS)
_override_methods(BranchingRandomState, LEGACY_LAWS)


class StandIn:
    """Replaces a global function, for the traced call alone.

    It equals the original, since numba knows functions by that, and may compile during a trace.
    """

    def __init__(self, address: str, traced: Callable[..., Any]) -> None:
        self.address = address
        self.original = pkgutil.resolve_name(address)
        self.traced = traced
        self.__module__ = self.original.__module__

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        if call := CURRENT.get():
            return self.traced(call, self.original, *arguments, **keywords)
        return self.original(*arguments, **keywords)

    def __eq__(self, other: object) -> bool:
        return other is self or other == self.original

    def __hash__(self) -> int:
        return hash(self.original)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.original, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (self.address,)


class ClassStandIn(StandIn):
    """Replaces a compiled class, whose instances cannot be changed. It still serves as a type."""

    def __instancecheck__(self, instance: object) -> bool:
        return isinstance(instance, self.original)

    def __subclasscheck__(self, subclass: type) -> bool:
        return issubclass(subclass, self.original)

    def __mro_entries__(self, bases: object) -> tuple[type]:
        return (self.original,)

    def __or__(self, other: Any) -> Any:
        return self.original | other

    def __ror__(self, other: Any) -> Any:
        return other | self.original


class EntropyStandIn(StandIn):
    """Counts the reads of every thread, since a sampler may hand its work to another."""

    reads = 0

    def __init__(self, address: str) -> None:
        super().__init__(address, partial(_refused, ENTROPY))

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        EntropyStandIn.reads += 1
        return super().__call__(*arguments, **keywords)


def _refused(
    reason: str, call: TracedCall, original: Any, /, *arguments: Any, **keywords: Any
) -> Any:
    call.give_up(reason)
    return original(*arguments, **keywords)


def _legacy(name: str, call: TracedCall, _: Any, /, *arguments: Any, **keywords: Any) -> Any:
    spare = getattr(call.spares.legacy, name)
    return _draw(call, GLOBAL_LEGACY, LEGACY_LAWS[name], spare, *arguments, **keywords)


# The other methods of a Random are built on these.
PYTHON_LAWS: Laws = {
    "random": unit,
    "_randbelow": draws.below,
    "getrandbits": lambda call, bits: draws.below(call, 1 << bits),
}
PYTHON_METHODS = [*PYTHON_LAWS, "getstate", "setstate"]


def python_method(instance: random.Random, name: str, /, *arguments: Any) -> Any:
    call = CURRENT.get()
    if call and name in PYTHON_LAWS:
        return _python(instance, name, call, None, *arguments)
    if call:
        call.give_up(STATE)
    return getattr(random.Random, name)(instance, *arguments)


def _python(instance: Any, name: str, call: TracedCall, _: Any, /, *arguments: Any) -> Any:
    answer = getattr(call.spares.python, name)(*arguments)

    def traced() -> Any:
        call.streams.draw_from(instance)
        return PYTHON_LAWS[name](call, *arguments)

    return call.follow(traced, lambda: answer, f"it calls {name} in a way that is not traced")


def _of_hidden_instance(address: str, name: str) -> StandIn:
    return StandIn(address + name, partial(_python, HIDDEN_INSTANCE, name))


def _lifted(name: str, _: TracedCall, original: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """A function of `math`. Given anything else, the original asks for a float, which gives up."""
    match arguments:
        case [Real() as number] if name != "pow" and not keywords:
            return getattr(number, name)()
        case [Real() as number, Number() as power] if name == "pow" and not keywords:
            return number ** float(power)
    return original(*arguments, **keywords)


ENTROPY_STAND_INS = [
    EntropyStandIn(f"os:{name}") for name in ("urandom", "getrandom") if hasattr(os, name)
]
REFUSING: list[StandIn] = [
    *ENTROPY_STAND_INS,
    *(StandIn(f"random:{name}", partial(_refused, STATE)) for name in ("getstate", "setstate")),
    *(
        StandIn(f"numpy.random:{name}", partial(_refused, STATE))
        for name in ("get_state", "set_state", "get_bit_generator", "set_bit_generator")
    ),
]
BRANCHING = [
    *(_of_hidden_instance("random:", name) for name in ("random", "getrandbits")),
    *(StandIn(f"numpy.random:{name}", partial(_legacy, name)) for name in LEGACY_LAWS),
]
LIFTED = [
    StandIn(f"math:{name}", partial(_lifted, name))
    for name in ("exp", "log", "log1p", "pow", "sqrt")
]
MODULES = [math, os, random, np.random]
HIDDEN_METHODS = {name: _of_hidden_instance("random:_inst.", name) for name in PYTHON_LAWS}
