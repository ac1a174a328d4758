"""Samplers that are functions."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import repeat
from typing import Any

from batchproof.calling.called import Called, CalledSource
from batchproof.calling.conventions import Caller
from batchproof.calling.randomness import Stream
from batchproof.calling.subject import Results, Source, Traceable
from batchproof.findings import Fault, Finding, Flaw
from batchproof.kinds.batches.search.scenario import Scenario
from batchproof.oracle.values import Array

from .copies import copies
from .reading import kept, restored, snapshot, snapshots
from .subject import OfIndices


class Sampler(Called, OfIndices):
    """A function sample(weights, k, rng). Wrap it in this only to set an option.

    rng:  the randomness that it takes: "generator", "random_state", "python", "seed", "torch",
          "jax" or "global". By default the name of its third parameter tells.
    bulk: it is sample(weights, k, rng, size), and returns `size` batches.
    """

    def __init__(self, sample: Callable[..., Any], *, rng: str | None = None, bulk: bool = False):
        self.sample, self.rng, self.bulk = sample, rng, bulk

    @cached_property
    def caller(self) -> Caller:  # type: ignore[override]
        """Against a reference it takes other arguments, so this waits until it is needed."""
        return Caller(self.sample, self.rng, extra=self.bulk)

    def source(self, scenario: Scenario, stream: Stream) -> Source:
        return (BulkCalls if self.bulk else Calls)(self, scenario, stream)


class Calls(CalledSource):
    subject: Sampler
    caller: Caller

    def results(self, count: int) -> Iterator[Array | bytes]:
        count = self.meter.take(count)
        weights, k = copies(self.scenario.weights, count), repeat(self.scenario.k)
        return kept(
            map(
                self.caller.function,
                weights,
                k,
                self.caller.randomness(self.stream, count),
                strict=False,
            )
        )

    def gathered(self, results: list[Any]) -> Results:
        return restored(results)

    def traceable(self) -> Traceable:
        return self.traced()

    def as_code(self) -> str:
        at, caller = self.scenario, self.caller
        weights = f"np.array({at.weights.tolist()})" if at.is_small else "weights"
        rng = (
            "" if caller.kind == "global" else f", {caller.keyword}{'=' * bool(caller.keyword)}rng"
        )
        return "sample()" if self.subject.is_live else f"sample({weights}, {at.k}{rng})"

    def afresh(self, rng: Any) -> Any:
        self.meter.take(1)
        return snapshot(self.caller.function(self.scenario.weights.copy(), self.scenario.k, rng))


class BulkCalls(CalledSource):
    caller: Caller

    def results(self, count: int) -> Iterator[Array]:
        count = self.meter.take(count)
        batches = snapshots(
            self.caller.call(self.scenario.weights, self.scenario.k, self.stream, count)
        )
        if len(batches) != count:
            raise Fault(Finding(Flaw.MALFORMED, f"A call for {count} batches gave {len(batches)}."))
        return iter(batches)

    def afresh(self, rng: Any) -> Array:
        self.meter.take(1)
        at = self.scenario
        return snapshots(self.caller.function(at.weights.copy(), at.k, rng, 1))[0]
