"""Whether real batches hold the examples that their indices name.

Nothing is known of a batch's layout. So each field of the examples is looked for in each column of
the batch: stacked, listed, joined, packed or padded, in any order. The field that tells the most
examples apart is the witness, and must then be whole in every batch.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import compress, islice
from numbers import Real
from typing import Any

import numpy as np

from batchproof.oracle.values import Floats

MAX_DEPTH = 4  # of the containers within an example or a batch
MAX_KEYS, MAX_ENTRIES = 64, 8  # that are looked into, of a mapping and of a sequence
CHANGING = 0.1  # a field that differs on a second load, for this part of the items, is augmented
LEAST_VARIED = 16  # distinct examples, below which they may well be labels


def _nodes(value: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """The value and all that it holds, each with the code that reaches it."""
    yield path, value
    is_mapping = hasattr(value, "keys") and hasattr(value, "items")  # as a table or its row is
    is_leaf = hasattr(value, "__array__") or isinstance(value, Real | str | bytes)
    if depth == MAX_DEPTH or (is_leaf and not is_mapping):
        return
    if is_mapping:
        parts = [(f"[{key!r}]", part) for key, part in islice(value.items(), MAX_KEYS)]
    elif isinstance(value, list | tuple):
        parts = [(f"[{place}]", part) for place, part in enumerate(value[:MAX_ENTRIES])]
    else:
        attributes = getattr(value, "__dict__", {}).items()
        parts = [(f".{name}", part) for name, part in islice(attributes, MAX_KEYS)]
    for step, part in parts:
        yield from _nodes(part, path + step, depth + 1)


def _numbers(value: Any) -> Floats | None:
    """A number, text, array or list of numbers. Floats are rounded as collating may round them."""
    if isinstance(value, str | bytes):
        value = np.frombuffer(value if isinstance(value, bytes) else ascii(value).encode(), "u1")
    elif isinstance(value, sys.modules["torch"].Tensor):
        value = value.detach().cpu().to_dense()
        value = (value.float() if value.is_floating_point() else value).numpy()
    elif isinstance(value, list | tuple):
        if not all(isinstance(entry, Real) for entry in value):
            return None
    elif not isinstance(value, Real) and not _is_array(value):
        return None
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        return None
    return (array.astype(np.float32) if array.dtype.kind == "f" else array).astype(np.float64)


def _is_array(value: Any) -> bool:
    return hasattr(value, "__array__") or hasattr(value, "__array_interface__")  # as an image has


def fields_of(examples: list[Any] | tuple[Any, ...]) -> dict[str, list[Floats]]:
    """Each field that all the examples have, with its value in each."""
    fields = defaultdict(list)
    for example in examples:
        for path, value in _nodes(example):
            if (numbers := _numbers(value)) is not None:
                fields[path].append(numbers.ravel())
    return {path: values for path, values in fields.items() if len(values) == len(examples)}


def _columns(batch: Any, size: int) -> Iterator[tuple[str, list[Floats]]]:
    """Every part of a batch that could have a row for each example."""
    for path, value in _nodes(batch):
        if (array := _numbers(value)) is None or isinstance(value, str | bytes):
            if isinstance(value, list | tuple):
                yield from ((f"{path}[:]{name}", rows) for name, rows in fields_of(value).items())
        elif array.ndim and array.size:
            is_joined = len(array) > 2 * size
            yield path, [array.ravel()] if is_joined else list(array.reshape(len(array), -1))
            if array.shape[1:2] == (size,):  # as where time comes first
                yield f"{path}.T", list(array.swapaxes(0, 1).reshape(size, -1))


def _keys(rows: list[Floats]) -> list[int]:
    return [hash(row.tobytes()) for row in rows]


class Values:
    """A field of some examples, or a column of a batch."""

    def __init__(self, rows: list[Floats]) -> None:
        self.rows, self.joined, self.keys = rows, np.concatenate(rows), _keys(rows)

    def keys_beside(self, column: Values) -> tuple[list[int], list[int]]:
        """Keys for both, which are equal where a row of the column is one of this field's."""
        if np.array_equal(self.joined, column.joined, equal_nan=True):
            return self.keys, self.keys
        spare = len(column.joined) - len(self.joined)
        is_rearranged = not spare and set(self.keys).isdisjoint(column.keys)
        if is_rearranged and np.array_equal(np.sort(self.joined), np.sort(column.joined)):
            return self.keys, self.keys[::-1]  # as packing has them
        if spare <= 0 or len(column.rows) != len(self.rows) or len(self.joined) == len(self.rows):
            return self.keys, column.keys
        # If the rest is padding, its value is the mean of the rest, and some row ends in it.
        ends = np.concatenate([np.append(row[:1], row[-1:]) for row in column.rows])
        padding = ends[abs(ends - (column.joined.sum() - self.joined.sum()) / spare).argmin()]
        ours, theirs = ([row[row != padding] for row in one.rows] for one in (self, column))
        return _keys(ours), _keys(theirs)


@dataclass
class Match:
    """How one field of the examples has shown in one column of the batches."""

    values: set[int] = field(default_factory=set)  # of the field, which the column has had
    partly: int = 0  # batches
    wholly: int = 0
    in_order: int = 0


class Agreement:
    """Takes real batches, each with the examples that it should hold."""

    def __init__(self) -> None:
        self.batches = self.examples = self.bytes = 0
        self.matches: dict[tuple[str, str], Match] = defaultdict(Match)
        self.known: dict[str, dict[int, int]] = defaultdict(dict)  # by field, each item's value
        self.augmented: set[str] = set()

    def add(self, batch: Any, items: list[int], examples: list[Any]) -> None:
        if not items:
            return
        self.batches, self.examples = self.batches + 1, self.examples + len(items)
        columns = {path: Values(rows) for path, rows in _columns(batch, len(items))}
        for name, values in fields_of(examples).items():
            rows = Values(values)
            self.bytes += rows.joined.nbytes
            for item, key in zip(items, rows.keys, strict=True):
                self.known[name].setdefault(item, key)
            for path, column in columns.items():
                ours, theirs = rows.keys_beside(column)
                if shared := set(ours) & set(theirs):
                    match = self.matches[name, path]
                    match.values.update(compress(rows.keys, (key in shared for key in ours)))
                    match.partly += 1
                    match.wholly += Counter(ours) == Counter(theirs)
                    match.in_order += ours == theirs

    def reload(self, items: list[int], examples: list[Any]) -> None:
        """A field that its item does not decide is no witness."""
        again = fields_of(examples)
        for name, known in self.known.items():
            keys = dict(zip(items, _keys(again.get(name, [])), strict=False))
            changed = sum(known.get(item) != keys.get(item) for item in items)
            if changed > CHANGING * len(items):
                self.augmented.add(name)

    def witness(self) -> Match | None:
        varied = {name for name, known in self.known.items() if len(set(known.values())) > 1}
        # A field that is the same in all examples says enough only if they are all alike.
        telling = (varied or set(self.known)) - self.augmented
        found = [
            match
            for (name, _), match in self.matches.items()
            if name in telling and 2 * match.partly >= self.batches
        ]
        return max(found, key=lambda one: (len(one.values), one.wholly, one.in_order), default=None)

    def alike(self) -> tuple[int, int] | None:
        """Two items with one example, unless the examples could well be labels."""
        if self.augmented:  # what is left, such as a label, may well be shared
            return None
        items = set().union(*self.known.values())
        holders = defaultdict(list)
        for item in sorted(items):
            holders[tuple(known.get(item) for known in self.known.values())].append(item)
        if 1 < len(holders) < max(len(items) / 4, LEAST_VARIED):
            return None
        return next(((same[0], same[1]) for same in holders.values() if len(same) > 1), None)
