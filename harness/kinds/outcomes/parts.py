"""Numbering outcomes, and their parts: sizes, elements, values at places, and neighbours."""

import math
from collections.abc import Hashable, Iterable, Iterator
from enum import Enum
from itertools import pairwise
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from batchproof.checks.observations import Batches
from batchproof.oracle.values import Array, Floats, Indices

from .values import Record, written

MAX_PARTS = 1 << 18  # that are told apart. All later ones count as one.
UNLISTED = 1 << 40  # stands for the number of outcomes, which is not known
WHOLE_NUMBERS = {int, bool}  # whose sets list alike in every process, as those of text do not
NESTED = {tuple, frozenset, Record}


class Aspect(Enum):
    """Each says what it is for an outcome to have such a part."""

    VALUE = "{where} is {what}"
    ELEMENT = "{where} has {what}"  # of a set
    SIZE = "{where} has a size of {what}"
    ENTRY = "{where} has {what} somewhere"  # of a sequence
    DISTINCT = "{where} has {what} distinct entries"
    NEIGHBOURS = "{where} has the neighbours {what}"
    WITHIN = "an element of {where} has, as (place, value), {what}"


Place: TypeAlias = tuple[Hashable, ...]  # the keys that lead to it


def _split(value: Any, place: Place) -> Iterator[tuple[Aspect, Place, Iterable[Hashable]]]:
    if isinstance(value, Record):
        yield Aspect.ELEMENT, place, [key for key, _ in value]
        for key, part in sorted(value, key=repr):
            yield from _split(part, (*place, key))
    elif isinstance(value, frozenset):
        yield Aspect.SIZE, place, [len(value)]
        members = (
            value if WHOLE_NUMBERS.issuperset(map(type, value)) else sorted(value, key=written)
        )
        yield Aspect.ELEMENT, place, members
        inner = (pair for one in members if type(one) is tuple for pair in enumerate(one))
        yield Aspect.WITHIN, place, dict.fromkeys(inner)
    elif isinstance(value, tuple):
        entries = dict.fromkeys(value)
        yield Aspect.SIZE, place, [len(value)]
        yield Aspect.DISTINCT, place, [len(entries)]
        yield Aspect.ENTRY, place, entries
        yield Aspect.NEIGHBOURS, place, dict.fromkeys(pairwise(value))
        if NESTED.isdisjoint(map(type, value)):
            yield Aspect.VALUE, (*place, ...), enumerate(value)
        else:
            for index, part in enumerate(value):
                yield from _split(part, (*place, index))
    else:
        yield Aspect.VALUE, place, [value]


def magnitude(value: Any) -> float:
    """The sum of its numbers, which shows a wrong range even where no number comes twice."""
    if isinstance(value, tuple | frozenset):
        return (
            sum(value) if WHOLE_NUMBERS.issuperset(map(type, value)) else sum(map(magnitude, value))
        )
    return float(value) if isinstance(value, Real) and abs(float(value)) < 1e150 else 0


class Numbering(dict[Hashable, int]):
    """Gives each new key the next number among those of a list, which several may share."""

    def __init__(self, listed: list[Any], label: Any = None, most: float = math.inf) -> None:
        self.listed, self.label, self.most = listed, label, most

    def __missing__(self, key: Hashable) -> int:
        if len(self.listed) >= self.most:
            return 0
        self[key] = len(self.listed)
        self.listed.append(key if self.label is None else (*self.label, key))
        return self[key]


class Catalogue:
    """The outcomes of one input, and their parts, in the order in which they first came."""

    def __init__(self) -> None:
        self.outcomes: list[Any] = []
        self.numbers = Numbering(self.outcomes)
        self.parts: list[Any] = [(Aspect.SIZE, (), "any rarer one")]
        self.of_parts: dict[tuple[Aspect, Place], Numbering] = {}
        self.split: dict[int, tuple[Indices, float]] = {}  # the parts and magnitude of an outcome

    def numbered(self, outcomes: Iterable[Hashable]) -> Batches:
        numbers = np.fromiter(map(self.numbers.__getitem__, outcomes), np.int64)
        return Batches(numbers[:, None], UNLISTED)

    def matrix(self, batches: Batches) -> tuple[Any, Floats]:
        """A sparse row for each draw with a 1 for each of its parts, and each draw's magnitude."""
        from scipy.sparse import csr_array

        distinct, rows = np.unique(batches.rows[:, 0], return_inverse=True)
        parts, magnitudes = zip(*map(self._split, distinct.tolist()), strict=True)
        ends, columns = np.cumsum([0, *map(len, parts)]), np.concatenate(parts)
        ones = np.ones(len(columns), dtype=np.float32)
        matrix = csr_array((ones, columns, ends), (len(distinct), MAX_PARTS))
        return matrix[rows], np.array(magnitudes, dtype=float)[rows]

    def _split(self, number: int) -> tuple[Indices, float]:
        if number not in self.split:
            parts, outcome = list[int](), self.outcomes[number]
            for aspect, place, keys in _split(outcome, ()):
                if (numbers := self.of_parts.get((aspect, place))) is None:
                    numbers = Numbering(self.parts, (aspect, place), MAX_PARTS)
                    self.of_parts[aspect, place] = numbers
                parts += map(numbers.__getitem__, keys)
            self.split[number] = np.array(sorted(set(parts)), dtype=np.int32), magnitude(outcome)
        return self.split[number]

    def is_bounded(self, start: int) -> Array:
        """For the parts from this number on: whether it is a value at a place, or an element."""
        aspects = (aspect for aspect, _, _ in self.parts[start:])
        return np.fromiter((one in (Aspect.VALUE, Aspect.ELEMENT) for one in aspects), bool)

    def describe(self, part: int) -> str:
        aspect, place, what = self.parts[part]
        if place[-1:] == (...,):
            place, what = (*place[:-1], what[0]), what[1]
        steps = "".join(f"[{written(key)}]" for key in place)
        return aspect.value.format(
            where=f"outcome{steps}" if steps else "the outcome", what=written(what)
        )
