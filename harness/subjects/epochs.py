"""Samplers that run in epochs. The epoch, not the batch, is what is independent."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from batchproof.checks.observations import Batches
from batchproof.claims.claim import Claim
from batchproof.findings import Fault, Finding, Unsupported
from batchproof.oracle.values import Array
from batchproof.search.scenario import Scenario
from batchproof.search.space import InputSpace

from .called import Called, CalledSource
from .conventions import Caller
from .randomness import Stream
from .reading import Reader, Results, snapshot
from .subject import Source


class Epochs(Called):
    """build(weights, k, rng) gives an iterable, each pass over which is one epoch.

    It yields batches, or single items that are then grouped in k. Each full batch must follow the
    claim, and the last may be short. An iterator is built anew for each epoch. `rng` is as for
    `Sampler`.
    """

    in_epochs = True

    def __init__(self, build: Callable[..., Iterable[Any]], *, rng: str | None = None) -> None:
        self.caller = Caller(build, rng)

    def source(self, scenario: Scenario, stream: Stream) -> Source:
        return Passes(self, scenario, stream)

    def scenarios(self, space: InputSpace, seed: int) -> list[Scenario]:
        return [one for one in space.scenarios if one.n <= 500 * one.k or not space.is_searched]

    def read(self, results: Results, reader: Reader, claim: Claim) -> Batches:
        return read_epochs(results, reader, claim)


def read_epochs(epochs: Results, reader: Reader, claim: Claim) -> Batches:
    lengths, size = np.array([len(epoch) for epoch in epochs]), claim.size or 0
    if size > claim.n and (not lengths.all() or epochs[0][0].size < size):
        raise Unsupported("an epoch is shorter than one batch")
    if not lengths.all():
        raise Fault(Finding("malformed", "An epoch has no batch."))
    results = [batch for epoch in epochs for batch in epoch]
    batches = reader.batches(results, claim.n, claim.inclusion.sum())
    is_short, ends = np.zeros(len(batches), dtype=bool), lengths.cumsum() - 1
    is_short[ends] = (batches.sizes[ends] < size) & (lengths > 1)
    return replace(batches, units=np.arange(len(epochs)).repeat(lengths), is_short=is_short)


class Passes(CalledSource):
    loader: Iterable[Any] | None = None

    def results(self, count: int) -> Iterator[list[Array]]:
        n, k = self.scenario.n, self.scenario.k
        while True:
            if self.loader is None or isinstance(self.loader, Iterator):
                self.loader = self.call(self.scenario.weights)
            # An endless loader is cut, well after a full pass over the items.
            batches = [snapshot(batch) for batch in islice(self.loader, 4 * n + 4 * k)]
            if batches and batches[0].ndim == 0:
                items = np.array(batches)
                batches = [items[start : start + k] for start in range(0, len(items), k)]
            yield batches
