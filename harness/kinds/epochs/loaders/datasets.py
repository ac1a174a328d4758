"""Which item each place of a map-style data set holds."""

import sys
from numbers import Integral
from typing import Any

import numpy as np

from batchproof.oracle.values import Indices


def _is_plain(data: Any, name: str) -> bool:
    """Whether it is PyTorch's class of this name, and finds its examples as that does."""
    kind = getattr(sys.modules["torch.utils.data"], name)
    return isinstance(data, kind) and type(data).__getitem__ is kind.__getitem__


def listed(data: Any, sources: dict[int, tuple[Any, int]]) -> Indices:
    """The example at each place, numbered through the `sources` that hold the examples.

    Those are what lies under any Subset and ConcatDataset. Each is noted with its first number.
    """
    if _is_plain(data, "Subset"):
        return listed(data.dataset, sources)[np.asarray(data.indices, dtype=np.int64)]
    if _is_plain(data, "ConcatDataset"):
        return np.concatenate([listed(part, sources) for part in data.datasets])
    _, first = sources.setdefault(id(data), (data, _total(sources)))
    return first + np.arange(len(data))


def _total(sources: dict[int, tuple[Any, int]]) -> int:
    return sum(len(data) for data, _ in sources.values())


def in_order_of_listing(data: Any) -> Indices:
    """The distinct examples, numbered as they first come. With no repeat, those are the places."""
    examples = listed(data, {})
    if (np.diff(examples) > 0).all():  # as is usual, and then no sort is needed
        return np.arange(len(examples))
    _, firsts, numbers, _ = np.unique_all(examples)
    return np.argsort(np.argsort(firsts))[numbers]


def items_of(data: Any, n: int) -> Indices | None:
    """The item at each place, if the data set lists some or all of n items."""
    sources: dict[int, tuple[Any, int]] = {}
    examples = listed(data, sources)
    if _total(sources) == n:
        return examples
    if _is_plain(data, "Subset") and (inner := items_of(data.dataset, n)) is not None:
        return inner[np.asarray(data.indices, dtype=np.int64)]
    items = in_order_of_listing(data)
    return items if n in (len(items), items.max(initial=-1) + 1) else None


def unsharded(data: Any, n: int) -> Any:
    """The data set of all n items, if this one is a Subset of that."""
    while _is_plain(data, "Subset") and len(data) != n and items_of(data.dataset, n) is not None:
        data = data.dataset
    return data


def as_numbers(data: Any) -> Indices | None:
    """The examples, if every one is a whole number."""
    if isinstance(data, range):
        return np.arange(data.start, data.stop, data.step)
    numbers = []
    for place in range(len(data)):
        example = data[place]
        if isinstance(example, tuple) and len(example) == 1:  # as a TensorDataset gives one column
            example = example[0]
        number = example.item() if getattr(example, "ndim", 1) == 0 else example
        if not isinstance(number, Integral) or abs(int(number)) >= 2**63:
            return None
        numbers.append(number)
    return np.array(numbers, dtype=np.int64)
