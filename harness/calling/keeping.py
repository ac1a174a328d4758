"""Putting a user's object back as it was.

A copy could behave otherwise than the original, as when a closure still points to that. So the
real object runs, and is then restored in place.
"""

import ctypes
import operator
import random
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from io import IOBase
from itertools import islice
from multiprocessing.queues import Queue
from multiprocessing.sharedctypes import SynchronizedBase
from socket import socket
from threading import Thread
from types import FunctionType, MemberDescriptorType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from .installed import is_installed

# These keep the cost apart from the size of a data set, whose bulk no pass changes.
MAX_OBJECTS, MAX_MEMBERS, MAX_BYTES = 20_000, 256, 1 << 28

type Undo = Callable[[], object]


class Snapshot:
    """The state of all that an object's attributes lead to, the nearest first."""

    def __init__(self, root: Any) -> None:
        self.undos: list[Undo] = []
        self.room = MAX_BYTES
        self.is_whole = True  # False if some state cannot be wound back
        found, known = [root], {id(root)}
        for value in islice(found, MAX_OBJECTS):
            for member in islice(self._save(value), MAX_MEMBERS):
                if id(member) not in known and not isinstance(member, int | float | str | bytes):
                    known.add(id(member))
                    found.append(member)

    def restore(self) -> None:
        for undo in self.undos:
            undo()

    def _save(self, value: Any) -> Iterable[Any]:
        """Note how to put this one object back, and give those that it holds."""
        if undo := _of_a_generator(value) or self._of_an_array(value):
            self.undos.append(undo)
            bits = getattr(value, "bit_generator", value)
            return [getattr(bits, "seed_seq", None)]  # which counts the children that it spawns
        if isinstance(value, dict | list | set | deque):
            self.undos.append(partial(_refill, value, _contents(value)))
            members = value.values() if isinstance(value, dict) else value
            return [*islice(members, MAX_MEMBERS - 1), getattr(value, "__dict__", None)]
        if isinstance(value, tuple):
            return value
        if isinstance(value, MethodType):
            return [value.__self__]
        if isinstance(value, partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, SynchronizedBase):
            return [value.get_obj()]
        if isinstance(value, ModuleType):
            return []
        if isinstance(value, type):
            return self._save_a_class(value)
        if _is_out_of_reach(value):
            self.is_whole = False
            return []
        if _is_standard(value):  # such as a logger, which the whole process shares
            return []
        slots = _slots(value)
        self.undos += [partial(object.__setattr__, value, *slot) for slot in slots.items()]
        return [getattr(value, "__dict__", None), *slots.values(), type(value)]

    def _save_a_class(self, kind: type) -> Iterable[Any]:
        """One of the user's own may keep a counter for all its objects."""
        codes = [one.__code__ for one in vars(kind).values() if isinstance(one, FunctionType)]
        if all(map(is_installed, codes)):
            return []
        plain = {name: one for name, one in vars(kind).items() if not name.startswith("__")}
        data = {name: one for name, one in plain.items() if not hasattr(one, "__get__")}
        self.undos += [partial(setattr, kind, *pair) for pair in data.items()]
        return data.values()

    def _of_an_array(self, value: Any) -> Undo | None:
        array = _as_array(value)
        if type(array) is not np.ndarray or not array.flags.writeable or array.nbytes > self.room:
            return None
        self.room -= array.nbytes
        return partial(_overwrite, value, array.copy())


def _as_array(value: Any) -> Any:
    """A view of its memory, to be used at once: a tensor moves when a worker is sent it."""
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        with suppress(TypeError, RuntimeError):  # as on a GPU
            return value.detach().numpy()
    if isinstance(value, ctypes._SimpleCData | ctypes.Array):
        return np.frombuffer(memoryview(value), np.uint8)
    return value


def _overwrite(value: Any, contents: Any) -> None:
    np.copyto(_as_array(value), contents)


def _of_a_generator(value: Any) -> Undo | None:
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Generator):
        return partial(value.set_state, value.get_state())
    if isinstance(value, np.random.RandomState):
        return partial(value.set_state, value.get_state(legacy=False))
    if isinstance(value, random.Random) and not isinstance(value, random.SystemRandom):
        return partial(value.setstate, value.getstate())
    if isinstance(value, np.random.SeedSequence):
        return partial(np.random.SeedSequence.__init__, value, **value.state)
    bits = value.bit_generator if isinstance(value, np.random.Generator) else value
    if isinstance(bits, np.random.BitGenerator):
        return partial(setattr, bits, "state", bits.state)
    return None


def _contents(container: Any) -> Any:
    return dict(container) if isinstance(container, dict) else list(container)


def _refill(container: Any, contents: Any) -> None:
    """One that has not changed is left alone, since it may be frozen or in use."""
    now = _contents(container)
    if isinstance(contents, dict):
        is_same = _are_same(now, contents) and _are_same(now.values(), contents.values())
    else:
        is_same = _are_same(now, contents)
    if is_same:
        return
    container.clear()
    if isinstance(container, list | deque):
        container.extend(contents)
    else:
        container.update(contents)


def _are_same(ours: Any, theirs: Any) -> bool:
    return len(ours) == len(theirs) and all(map(operator.is_, ours, theirs, strict=True))


def _is_standard(value: Any) -> bool:
    package = type(value).__module__.partition(".")[0]
    return package in sys.stdlib_module_names and not isinstance(value, SimpleNamespace)


def _is_out_of_reach(value: Any) -> bool:
    """Whether its place is also kept in a frame, a file or another process.

    To wind back only its attributes would leave it at odds with that.
    """
    if _is_standard(value):
        return isinstance(value, Iterator)
    attributes = getattr(value, "__dict__", {})
    channels = (IOBase, socket, Thread, Queue)
    return any(isinstance(one, channels) for one in attributes.values())


def _slots(value: Any) -> dict[str, Any]:
    members = (member for kind in type(value).__mro__ for member in vars(kind).values())
    slots = {}
    for member in members:
        if isinstance(member, MemberDescriptorType) and "__slots__" in vars(member.__objclass__):
            with suppress(AttributeError):
                slots[member.__name__] = member.__get__(value)
    return slots
