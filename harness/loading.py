"""Feeding a design's batches to a PyTorch DataLoader. Nothing here needs PyTorch itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from batchproof.impls import Design
from batchproof.oracle import InputError, inputs
from batchproof.oracle.values import Floats, Seed


class Batch(list[int]):
    """Item indices. Σ weights[j]·loss(batch[j]) is an unbiased estimate of the mean loss."""

    weights: Floats


class BatchSampler:
    """For DataLoader(sampler.weighted(dataset), batch_sampler=sampler): `batches` in each epoch."""

    def __init__(self, design: Design, batches: int, rng: Seed = None) -> None:
        if not isinstance(design, Design) or design.k is None:
            raise InputError(
                "Give a design of a fixed size: a DataLoader cannot take an empty batch."
            )
        self.design, self.batches = design, inputs.whole(batches, "batches")
        self.rng, inclusion = inputs.generator(rng), design.inclusion()
        self.weights = np.divide(1 / design.n, inclusion, out=0 * inclusion, where=inclusion > 0)

    def __len__(self) -> int:
        return self.batches

    def __iter__(self) -> Iterator[Batch]:
        for items in self.design.sample(self.batches, self.rng):
            batch = Batch(items.tolist())
            batch.weights = self.weights[items]
            yield batch

    def weighted(self, dataset: Any) -> "Weighted":
        """The dataset, with each example as (example, weight)."""
        if len(dataset) != self.design.n:
            raise InputError(
                f"The dataset has {len(dataset)} examples, but the design has {self.design.n}."
            )
        return Weighted(dataset, self.weights)


@dataclass(frozen=True, eq=False)
class Weighted:
    dataset: Any
    weights: Floats

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, index: int) -> tuple[Any, float]:
        return self.dataset[index], float(self.weights[index])
