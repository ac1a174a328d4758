"""What a sampler calls in place of the real functions. Outside a traced call, they are real."""

import math
import os
import pkgutil
import random
from collections.abc import Callable
from functools import partial
from numbers import Real as Number
from typing import Any, TypeAlias

import numpy as np

from . import draws
from .paths import CURRENT, TracedCall
from .reals import Real, unit

Laws: TypeAlias = dict[str, Callable[..., Any]]

ENTROPY = "it reads the system's entropy"
STATE = "it seeds a generator, or handles its state"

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
    law: Callable[..., Any],
    spare: Callable[..., Any],
    /,
    *arguments: Any,
    **keywords: Any,
) -> Any:
    """What `law` gives. If the real function raises for these arguments, so does this."""
    gap = f"it calls {spare.__name__} in a way that is not traced"
    real = partial(spare, *arguments, **keywords)
    if law is draws.shuffle:
        return call.follow(lambda: law(call, *arguments, **keywords), real, gap)
    answer = real()
    return call.follow(lambda: law(call, answer, *arguments, **keywords), lambda: answer, gap)


class BranchingGenerator(np.random.Generator):
    """Its own bit generator moves only if it is used out of a trace's sight, which is noticed."""

    @property
    def bit_generator(self) -> np.random.BitGenerator:
        if call := CURRENT.get():
            call.give_up("it uses the bit generator, as compiled code does")
        return super().bit_generator


def _generator_method(name: str) -> Callable[..., Any]:
    def method(self: BranchingGenerator, /, *arguments: Any, **keywords: Any) -> Any:
        call = CURRENT.get()
        if call and name in GENERATOR_LAWS:
            spare = getattr(call.spares.generator, name)
            return _draw(call, GENERATOR_LAWS[name], spare, *arguments, **keywords)
        if call and name.startswith("__"):
            call.give_up("it copies its generator")
        elif call:
            call.give_up(f"it calls {name}, which is not traced")
        return getattr(np.random.Generator, name)(self, *arguments, **keywords)

    return method


for _name in dir(np.random.Generator):
    if not _name.startswith("_") and _name != "bit_generator":
        setattr(BranchingGenerator, _name, _generator_method(_name))
for _name in "__reduce__", "__getstate__", "__setstate__":
    setattr(BranchingGenerator, _name, _generator_method(_name))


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
    return _draw(call, LEGACY_LAWS[name], spare, *arguments, **keywords)


def _python_random(call: TracedCall, _: Any, /, *arguments: Any, **keywords: Any) -> Any:
    answer = call.spares.python.random(*arguments, **keywords)
    return call.follow(lambda: unit(call), lambda: answer, "it calls random")


def _python_below(call: TracedCall, _: Any, n: int) -> int:
    real = partial(call.spares.python.randrange, n)
    return call.follow(lambda: draws.below(call, n), real, "it calls randrange")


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
# These cannot be followed, so they are replaced in every module that has imported them.
REFUSING: list[StandIn] = [
    *ENTROPY_STAND_INS,
    *(
        StandIn(f"random:{name}", partial(_refused, STATE))
        for name in ("seed", "getstate", "setstate")
    ),
    *(
        StandIn(f"numpy.random:{name}", partial(_refused, STATE))
        for name in ("seed", "get_state", "set_state", "get_bit_generator", "set_bit_generator")
    ),
]
BRANCHING = [
    StandIn("random:random", _python_random),
    *(StandIn(f"numpy.random:{name}", partial(_legacy, name)) for name in LEGACY_LAWS),
    *(
        StandIn(f"math:{name}", partial(_lifted, name))
        for name in ("exp", "log", "log1p", "pow", "sqrt")
    ),
]
MODULES = [math, os, random, np.random]

# The other functions of `random` are methods of one hidden instance, and are built on these two.
HIDDEN_INSTANCE = random.shuffle.__self__  # type: ignore[attr-defined]
HIDDEN_METHODS = {
    "random": StandIn("random:random", _python_random),
    "_randbelow": StandIn("random:_inst._randbelow", _python_below),
}

REAL_SEED = random.Random.seed


def watched_seed(self: random.Random, a: Any = None, version: int = 2) -> None:
    """Replaces Random.seed, which reads entropy in C when it has no seed."""
    if a is None:
        EntropyStandIn.reads += 1
        if call := CURRENT.get():
            call.give_up(ENTROPY)
    REAL_SEED(self, a, version)
