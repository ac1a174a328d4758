"""Samplers that are functions."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from batchproof.findings import Fault, Finding
from batchproof.oracle.values import Array
from batchproof.search.scenario import Scenario

from .called import Called, CalledSource
from .conventions import Caller
from .randomness import Stream
from .reading import snapshot, snapshots
from .subject import Source, Traceable


class Sampler(Called):
    """A function sample(weights, k, rng). Wrap it in this only to set an option.

    rng:  the randomness that it takes: "generator", "random_state", "python", "seed", "torch",
          "jax" or "global". By default the name of its third parameter tells.
    bulk: it is sample(weights, k, rng, size), and returns `size` batches.
    """

    def __init__(self, sample: Callable[..., Any], *, rng: str | None = None, bulk: bool = False):
        self.caller, self.bulk = Caller(sample, rng, extra=bulk), bulk

    def source(self, scenario: Scenario, stream: Stream) -> Source:
        return (BulkCalls if self.bulk else Calls)(self, scenario, stream)


class Calls(CalledSource):
    def results(self, count: int) -> Iterator[Array]:
        # This loop is much of what validation itself costs for each draw.
        sample, fresh, k = self.caller.function, self.scenario.weights.copy, self.scenario.k
        array = np.ndarray
        for rng in self.caller.randomness(self.stream, count):
            batch = sample(fresh(), k, rng)
            yield batch.copy() if type(batch) is array else snapshot(batch)

    def traceable(self) -> Traceable:
        if self.caller.kind not in ("generator", "global"):
            return super().traceable()
        sample, weights, k = self.caller.function, self.scenario.weights, self.scenario.k
        names = getattr(self.caller.original, "__globals__", {})
        return Traceable(lambda rng: snapshot(sample(weights.copy(), k, rng)), names)


class BulkCalls(CalledSource):
    def results(self, count: int) -> Iterator[Array]:
        batches = snapshots(self.call(self.scenario.weights, count))
        if len(batches) != count:
            raise Fault(Finding("malformed", f"A call for {count} batches gave {len(batches)}."))
        return iter(batches)
