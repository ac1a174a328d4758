"""Numbering outcomes, and their parts: sizes, elements, values at places, and neighbours."""

from collections.abc import Hashable, Iterable, Iterator
from enum import Enum
from itertools import pairwise, repeat
from numbers import Real
from typing import Any

import numpy as np

from batchproof.checks.observations import Batches
from batchproof.oracle.values import Floats, Indices

from .values import Record, written

MAX_PARTS = 1 << 18  # that are told apart, of those that a pass bounds and of the others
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
    COLUMN = "{where} has the column {what}"  # as an edge is in an array of two rows
    IN_A_COLUMN = "{where} has a column with {what} distinct entries"
    IN_AN_ELEMENT = "{where} has an element with {what} distinct entries"
    LETTER = "{where} has, as (place, letter), {what}"
    LATE = "{where} has a part that came too late to be told apart"


BOUNDED = (Aspect.VALUE, Aspect.ELEMENT)


type Place = tuple[Hashable, ...]  # the keys that lead to it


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
        rows = [one for one in members if type(one) is tuple]
        yield Aspect.WITHIN, place, (pair for row in rows for pair in enumerate(row))
        yield Aspect.IN_AN_ELEMENT, place, (len(set(row)) for row in rows)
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
            if all(type(row) is tuple for row in value):
                columns = list(zip(*value, strict=False))
                yield Aspect.COLUMN, place, columns
                yield Aspect.IN_A_COLUMN, place, (len(set(column)) for column in columns)
    else:
        yield Aspect.VALUE, place, [value]
        if isinstance(value, str | bytes):
            yield Aspect.SIZE, place, [len(value)]
            yield Aspect.LETTER, place, enumerate(value)


def magnitude(value: Any) -> float:
    """The sum of its numbers, which shows a wrong range even where no number comes twice."""
    if isinstance(value, tuple | frozenset):
        return (
            sum(value) if WHOLE_NUMBERS.issuperset(map(type, value)) else sum(map(magnitude, value))
        )
    return float(value) if isinstance(value, Real) and abs(float(value)) < 1e150 else 0


class Numbering(dict[Hashable, int]):
    """Gives each new key the next number among those of a list, which several may share."""

    def __init__(self, listed: list[Any], label: Any = None) -> None:
        self.listed, self.label = listed, label

    def __missing__(self, key: Hashable) -> int:
        self[key] = len(self.listed)
        self.listed.append(key if self.label is None else (*self.label, key))
        return self[key]


class Catalogue:
    """The outcomes of one input, and their parts, in the order in which they first came."""

    def __init__(self) -> None:
        self.outcomes: list[Any] = []
        self.numbers = Numbering(self.outcomes)
        self.parts: list[Any] = [(Aspect.LATE, (), None)] * 2  # a bounded one, and any other
        self.listed = [0, 0]  # parts, likewise
        self.is_bounded = np.zeros(0, dtype=bool)  # for each part
        self.of_parts: dict[tuple[Aspect, Place], dict[Hashable, int]] = {}
        self.split: dict[int, tuple[Indices, float]] = {}  # the parts and magnitude of an outcome

    def numbered(self, outcomes: Iterable[Hashable]) -> Batches:
        numbers = np.fromiter(map(self.numbers.__getitem__, outcomes), np.int64)
        return Batches(numbers[:, None], UNLISTED)

    def matrix(self, pairs: Indices) -> tuple[Any, Floats]:
        """A sparse row for each of these outcomes with a 1 for each part, and each one's magnitude.

        The room for new parts ends between two pairs, so that it favours neither side of one.
        """
        from scipy.sparse import csr_array

        distinct, first, rows = np.unique(pairs.ravel(), return_index=True, return_inverse=True)
        for pair in pairs[np.unique(first // 2)].tolist():
            has_room = [count < MAX_PARTS for count in self.listed]
            for number in pair:
                if number not in self.split:
                    outcome = self.outcomes[number]
                    self.split[number] = self._parts_of(outcome, has_room), magnitude(outcome)
        new = [aspect in BOUNDED for aspect, _, _ in self.parts[len(self.is_bounded) :]]
        self.is_bounded = np.append(self.is_bounded, np.array(new, dtype=bool))
        parts, magnitudes = zip(*map(self.split.__getitem__, distinct.tolist()), strict=True)
        ends, columns = np.cumsum([0, *map(len, parts)]), np.concatenate(parts)
        ones = np.ones(len(columns), dtype=np.float32)
        matrix = csr_array((ones, columns, ends), (len(distinct), len(self.parts)))
        return matrix[rows], np.array(magnitudes, dtype=float)[rows]

    def _parts_of(self, outcome: Hashable, has_room: list[bool]) -> Indices:
        parts = set[int]()
        for aspect, place, keys in _split(outcome, ()):
            sort, before = int(aspect not in BOUNDED), len(self.parts)
            numbers = self.of_parts.get((aspect, place), {})
            if has_room[sort]:
                if not numbers:
                    numbers = self.of_parts[aspect, place] = Numbering(self.parts, (aspect, place))
                parts.update(map(numbers.__getitem__, keys))
                self.listed[sort] += len(self.parts) - before
            else:
                parts.update(map(numbers.get, keys, repeat(sort)))
        return np.array(sorted(parts), dtype=np.int32)

    def describe(self, part: int) -> str:
        aspect, place, what = self.parts[part]
        if place[-1:] == (...,):
            place, what = (*place[:-1], what[0]), what[1]
        steps = "".join(f"[{written(key)}]" for key in place)
        return aspect.value.format(
            where=f"outcome{steps}" if steps else "the outcome", what=written(what)
        )
