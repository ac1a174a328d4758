"""Samplers that are functions."""

from collections.abc import Callable, Iterator
from itertools import chain, repeat
from typing import Any

from batchproof.findings import Fault, Finding
from batchproof.oracle.values import Array
from batchproof.search.scenario import Scenario

from .called import Called, CalledSource
from .conventions import Caller
from .randomness import Stream
from .reading import kept, snapshots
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
    def results(self, count: int) -> Iterator[Array | bytes]:
        count = self.meter.take(count)
        weights, k = _copies(self.scenario.weights, count), repeat(self.scenario.k)
        return kept(
            map(self.caller.function, weights, k, self.caller.randomness(self.stream, count))
        )

    def traceable(self) -> Traceable:
        return self.traced(self._one)

    def _one(self, rng: Any) -> Any:
        self.meter.take(1)
        return self.caller.function(self.scenario.weights.copy(), self.scenario.k, rng)


def _copies(weights: Array, count: int) -> Iterator[Array]:
    """An array for each call to keep. Making many at once is quicker."""
    size = min(count, 1 + (1 << 12) // weights.size)
    return chain.from_iterable(weights[None].repeat(size, axis=0) for _ in range(0, count, size))


class BulkCalls(CalledSource):
    def results(self, count: int) -> Iterator[Array]:
        count = self.meter.take(count)
        batches = snapshots(
            self.subject.call(self.scenario.weights, self.scenario.k, self.stream, count)
        )
        if len(batches) != count:
            raise Fault(Finding("malformed", f"A call for {count} batches gave {len(batches)}."))
        return iter(batches)
