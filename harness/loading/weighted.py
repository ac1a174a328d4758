"""Weights that travel with their indices, since a worker's copy of a data set is never updated."""

import os
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any

from batchproof.oracle import InputError
from batchproof.oracle.values import Floats, Indices


class Batch(list[int]):
    """Item indices. Σ weights[j]·loss(batch[j]) is an unbiased estimate of the mean loss."""

    weights: Floats


class WeightedIndex(int):
    """An index that keeps its weight when a batch is sliced, sorted or sent to a worker."""

    weight: float
    n: int  # the number of items that it was drawn from


def with_weights(items: Indices, weights: Floats, n: int) -> list[WeightedIndex]:
    indices = list(map(WeightedIndex, items.tolist()))
    for index, weight in zip(indices, weights.tolist(), strict=True):
        index.weight = weight
        index.n = n
    return indices


class Weighted:
    """A data set whose examples come as (example, weight), with the weight that the index has."""

    def __init__(self, dataset: Any, current_weights: Callable[[], Floats]) -> None:
        self.dataset = dataset
        # A worker's copy of the sampler is never updated, so these serve only this process.
        self._current_weights = {os.getpid(): current_weights}
        # A loader saves a data set's state if it has both of these.
        self._has_state = hasattr(dataset, "state_dict") and hasattr(dataset, "load_state_dict")
        if self._has_state:
            self.state_dict, self.load_state_dict = dataset.state_dict, dataset.load_state_dict

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_current_weights": {}}

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, index: int) -> tuple[Any, float]:
        current_weights = self._current_weights.get(os.getpid())
        if current_weights and not isinstance(index, WeightedIndex):  # a look at one example
            return self.dataset[index], float(current_weights()[index])
        (weight,) = self._weights([index])
        return self.dataset[int(index)], weight

    def __getitems__(self, indices: Sequence[int]) -> list[tuple[Any, float]]:
        weights = self._weights(indices)
        return list(zip(self._examples(list(map(int, indices))), weights, strict=True))

    def _examples(self, items: list[int]) -> list[Any]:
        if not self._loads_rows:
            return [self.dataset[item] for item in items]
        examples = list(self.dataset.__getitems__(items))
        if len(examples) != len(items):
            raise InputError(
                f"__getitems__ gave {len(examples)} examples for {len(items)} indices, so they "
                "cannot be paired with their weights. Return one example for each index."
            )
        return examples

    @cached_property
    def _loads_rows(self) -> bool:
        """Whether `__getitems__` gives an entry for each example, rather than for each column.

        One batch cannot tell, since it may have as many columns as examples. Two sizes can.
        """
        if not callable(load := getattr(self.dataset, "__getitems__", None)):
            return False
        state = deepcopy(self.state_dict()) if self._has_state else None
        try:
            return all(len(list(load(items))) == len(items) for items in ([0], [0, 1 % len(self)]))
        except Exception:  # it may take only whole batches, or give what cannot be iterated
            return False
        finally:
            if self._has_state:  # or a resumed run, which asks again, would differ from the first
                self.load_state_dict(state)

    def _weights(self, indices: Sequence[int]) -> list[float]:
        n, weights = len(self), []
        for index in indices:
            if not isinstance(index, WeightedIndex):
                raise InputError(
                    f"The index {index!r} has no weight: the sampler that made this data set did "
                    "not draw it. Use DataLoader(sampler.weighted(data), batch_sampler=sampler). "
                    "For another sampler, take the plain data."
                )
            if index.n != n:
                raise InputError(
                    f"This batch was drawn from {index.n} items, but the data set has {n}. "
                    "Build a sampler for this data set, and use its weighted(data)."
                )
            weights.append(index.weight)
        return weights
