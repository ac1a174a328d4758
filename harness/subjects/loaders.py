"""PyTorch's loaders and samplers, by what they have. Nothing here imports PyTorch."""

import sys
from collections.abc import Iterator, Sized
from dataclasses import dataclass
from itertools import chain, islice
from numbers import Integral
from typing import Any

import numpy as np

from batchproof.oracle.values import Array

# Where one sampler or loader keeps the next.
INNER = ("batch_sampler", "sampler", "base_dataloader", "numbered_loader")


def is_data_loader(loader: Any) -> bool:
    data = sys.modules.get("torch.utils.data")
    return data is not None and isinstance(loader, data.DataLoader)


def is_map_style(loader: Any) -> bool:
    if not is_data_loader(loader):
        return False
    return not isinstance(loader.dataset, sys.modules["torch.utils.data"].IterableDataset)


def restarts_workers(loader: Any) -> bool:
    return bool(setting(loader, "num_workers")) and setting(loader, "persistent_workers") is False


def parts(loader: Any) -> Iterator[Any]:
    """The loader, and the samplers within it."""
    yield loader
    inner = (getattr(loader, name, None) for name in INNER)
    if (first := next((part for part in inner if part is not None), None)) is not None:
        yield from parts(first)


def setting(loader: Any, *names: str) -> Any:
    """The outermost attribute with one of these names that is set."""
    values = (getattr(part, name, None) for part in parts(loader) for name in names)
    return next((value for value in values if value is not None), None)


def length(sized: Any) -> int | None:
    try:
        return len(sized) if isinstance(sized, Sized) else None
    except TypeError:  # as from a loader whose sampler has no length
        return None


@dataclass(eq=False)
class Numbers:
    """Stands in for a data set. An example is its own number, or that number's entry in `items`."""

    original: Any
    items: Array | None = None

    def __len__(self) -> int:
        return len(self.original)

    def __getitem__(self, index: Any) -> Any:
        return index if self.items is None else self.items[index]

    __getitems__ = __getitem__

    def __getattr__(self, name: str) -> Any:
        if name == "original" or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.original, name)


def numbered(loader: Any, n: int) -> Any:
    """A built loader, with numbers in place of its data unless those are numbers already."""
    if not is_map_style(loader) or isinstance(loader.dataset, Numbers):
        return loader
    data = loader.dataset
    if not length(data) or _is_a_number(data[0]):
        return loader
    if len(data) == n:
        return with_numbers(loader)
    is_shard = hasattr(data, "indices") and length(getattr(data, "dataset", None)) == n
    return with_numbers(loader, np.asarray(data.indices)) if is_shard else loader


def _is_a_number(example: Any) -> bool:
    if isinstance(example, tuple) and len(example) == 1:  # as a TensorDataset gives one column
        example = example[0]
    return isinstance(example.item() if getattr(example, "ndim", 1) == 0 else example, Integral)


class Untouched(np.ndarray[Any, Any]):
    """A batch of numbers. Arithmetic on it, as on examples, gives a plain array."""

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        plain = (np.asarray(one) if isinstance(one, Untouched) else one for one in operands)
        options.pop("out", None)
        return getattr(ufunc, method)(*plain, **options)


def _collated(numbers: Any) -> Array:
    return np.asarray(numbers, dtype=np.int64).view(Untouched)


def with_numbers(loader: Any, items: Array | None = None) -> Any:
    """A twin of the loader that shares its samplers, and loads no data."""
    twin = object.__new__(type(loader))
    for name, value in vars(loader).items():
        vars(twin)[name] = with_numbers(value, items) if is_map_style(value) else value
    if "dataset" in vars(twin):
        vars(twin).update(
            dataset=Numbers(loader.dataset, items),
            collate_fn=_collated,
            pin_memory=False,
            _iterator=None,
        )
    return twin


class Unloaded:
    """A live DataLoader's passes, as numbers, through its own `__iter__` and with its workers.

    An `__iter__` that unpacks or changes examples cannot run on numbers. Its sampler runs instead.
    """

    def __init__(self, loader: Any, items: Array | None) -> None:
        self.numbered_loader, self.items = with_numbers(loader, items), items
        self.takes_numbers: bool | None = None

    def __iter__(self) -> Iterator[Any]:
        loader = self.numbered_loader
        if self.takes_numbers is None:
            try:
                first = list(islice(batches := iter(loader), 1))
                self.takes_numbers = all(isinstance(batch, Untouched) for batch in first)
            except (TypeError, ValueError, AttributeError, LookupError):
                self.takes_numbers = False
            if self.takes_numbers:
                return chain(first, batches)
        if self.takes_numbers:
            return iter(loader)
        sampler = loader.sampler if loader.batch_sampler is None else loader.batch_sampler
        return map(Numbers(loader.dataset, self.items).__getitem__, sampler)
