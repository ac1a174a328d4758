"""An outcome as a value that can be compared, and as text."""

import re
import reprlib
from collections.abc import Hashable, Iterable, Mapping, Set
from enum import Enum
from numbers import Integral, Number
from typing import Any

import numpy as np

from batchproof.calling.subject import Misuse

# Floats are left out, since NaN is not equal to itself.
ATOMS = frozenset({int, str, bool, bytes, type(None)})
NAN = "nan"


class Record(frozenset[tuple[Hashable, Hashable]]):
    """A dictionary, as the set of its items."""

    __slots__ = ()

    def __repr__(self) -> str:
        return repr(dict(sorted(self, key=repr)))


def frozen(value: Any) -> Hashable:
    """Lists, arrays and tensors become tuples, and sets become frozensets."""
    kind = type(value)
    if kind in ATOMS:
        return value
    if kind is np.ndarray and value.ndim == 1 and value.dtype.kind in "iub":
        return tuple(value.tolist())
    if kind is list or kind is tuple:
        return tuple(value if ATOMS.issuperset(map(type, value)) else map(frozen, value))
    if kind is set or (isinstance(value, Set) and kind is not Record):
        return frozenset(value if ATOMS.issuperset(map(type, value)) else map(frozen, value))
    if isinstance(value, Mapping):
        return Record((frozen(key), frozen(part)) for key, part in value.items())
    return _rarer(value)


def _rarer(value: Any) -> Hashable:
    if hasattr(value, "tolist"):
        return frozen(value.tolist())
    if isinstance(value, Number):
        return int(value) if isinstance(value, Integral) else value if value == value else NAN
    if isinstance(value, str | Enum | Record):
        return value
    if isinstance(value, Iterable) and not hasattr(value, "columns"):  # a table yields its headings
        return tuple(map(frozen, value))
    raise Misuse(
        f"An outcome cannot be of the type {type(value).__name__}. Return numbers, strings, or "
        "sequences, sets or dictionaries of those."
    )


def thawed(outcome: Hashable) -> Any:
    """With dictionaries that can be indexed again."""
    if isinstance(outcome, Record):
        return {key: thawed(part) for key, part in outcome}
    return tuple(map(thawed, outcome)) if isinstance(outcome, tuple) else outcome


def has_floats(value: Any) -> bool:
    if isinstance(value, list | tuple | frozenset):
        return any(map(has_floats, value))
    return isinstance(value, float) and not value.is_integer()


def without_address(value: Any) -> str:
    """The address in an object's text differs in each process."""
    return re.sub(r" at 0x\w+", "", repr(value))


class Writer(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxtuple = self.maxlist = self.maxset = self.maxdict = 12
        self.maxstring = self.maxother = 80

    def repr_frozenset(self, members: frozenset[Any], level: int) -> str:
        return self.repr_set(set(members), level)

    def repr_Record(self, record: Record, level: int) -> str:
        return self.repr_dict(dict(record), level)

    def repr_instance(self, value: Any, level: int) -> str:
        return " ".join(without_address(value).split())[: self.maxother]


written = Writer().repr  # on one line, cut short if it is long, and the same in every process
