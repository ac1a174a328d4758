"""Putting the stand-ins in place while any thread traces, and the originals back afterwards."""

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from batchproof.sharing import Shared

from . import seeding, stand_ins
from .paths import CURRENT

type Namespace = dict[str, Any]

# These are replaced in every module that has imported one, and those of `math` beside them.
EVERYWHERE = stand_ins.REFUSING + stand_ins.BRANCHING + seeding.STAND_INS
BY_ORIGINAL = {id(each.original): each for each in EVERYWHERE + stand_ins.LIFTED}
DEFINERS = ("numpy.random", "batchproof.tracing.")  # modules that need the real classes

# A deadline may strike between any two lines. So a step is listed before the change that it
# undoes, leaves the list only once it has run, and does no harm if it runs twice.
_undo: list[Callable[[], object]] = []


class NumPyRandom(ModuleType):
    """Gives other threads the real classes, since numba cannot be imported without them."""

    # Properties would not do: Python 3.14 caches a module's attributes, and passes them by.
    def __getattribute__(self, name: str) -> Any:
        # Not super(): another thread may give the module its own class back at any moment.
        real = ModuleType.__getattribute__(self, name)
        return BY_ORIGINAL.get(id(real), real) if CURRENT.get() else real


def importers() -> list[Namespace]:
    """The modules with a line such as `from random import random`."""
    wanted = {id(each.original) for each in EVERYWHERE}
    wanted |= set(map(id, EVERYWHERE))  # as another thread may be tracing
    modules = [vars(each) for each in list(sys.modules.values()) if type(each) is ModuleType]
    return [names for names in modules if not wanted.isdisjoint(map(id, list(names.values())))]


def with_stand_ins[T](namespaces: list[Namespace], work: Callable[[], T]) -> T:
    """work(), with the stand-ins in their own modules and in these."""
    try:
        with _in_use:
            with _in_use.lock:
                _replace([*map(vars, stand_ins.MODULES), *namespaces])
            return work()
    finally:
        _restore()  # again, in case a deadline cut it short


def _replace(namespaces: list[Namespace]) -> None:
    for names in namespaces:
        for name, value in list(names.items()):
            if (stand_in := BY_ORIGINAL.get(id(value))) and not _is_needed(value, names):
                _undo.append(partial(_put_back, names, name, stand_in))
                names[name] = stand_in
    _undo.append(partial(setattr, np.random, "__class__", ModuleType))
    np.random.__class__ = NumPyRandom
    hidden = vars(stand_ins.HIDDEN_INSTANCE)
    for name, stand_in in stand_ins.HIDDEN_METHODS.items():
        if name not in hidden:
            _undo.append(partial(hidden.pop, name, None))
            hidden[name] = stand_in
    if random.Random.seed is seeding.REAL_SEED:
        _undo.append(partial(setattr, random.Random, "seed", seeding.REAL_SEED))
        random.Random.seed = seeding.watched_seed  # type: ignore[method-assign]


def _is_needed(value: Any, names: Namespace) -> bool:
    return isinstance(value, type) and names.get("__name__", "").startswith(DEFINERS)


def _put_back(names: Namespace, name: str, stand_in: stand_ins.StandIn) -> None:
    if names.get(name) is stand_in:  # unless its owner has given the name a new value
        names[name] = stand_in.original


def _restore() -> None:
    with _in_use.lock:
        while _undo and not _in_use.users:
            _undo[-1]()
            _undo.pop()


@contextmanager
def _restoring() -> Iterator[None]:
    yield
    _restore()


_in_use = Shared(_restoring)
