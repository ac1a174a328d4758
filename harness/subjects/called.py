"""What functions, states and loaders share: each starts from a call with (weights, k, rng)."""

from collections.abc import Callable
from copy import copy
from itertools import islice
from typing import Any, Self

from batchproof.clock import Clock
from batchproof.meter import Meter
from batchproof.oracle.values import Floats
from batchproof.search.scenario import Scenario
from batchproof.tracing import TRACED_KINDS, Untraceable, as_kind

from .conventions import Caller
from .randomness import Stream
from .reading import Results, snapshot
from .subject import Running, Subject, Traceable


class Called(Subject):
    """A subject whose code is entered through one function of (weights, k, rng)."""

    caller: Caller

    @property
    def takes_seeds(self) -> bool:
        return self.caller.kind == "seed"

    @property
    def files(self) -> list[str]:
        code = getattr(self.caller.original, "__code__", None)
        return [code.co_filename] if code else []

    def metered(self, meter: Meter) -> Self:
        subject = super().metered(meter)
        # Finding its kind of randomness takes calls, which must not depend on who found it before.
        subject.caller = copy(self.caller)
        return subject

    def call(self, weights: Floats, k: int, stream: Stream, *rest: Any, **named: Any) -> Any:
        (rng,) = self.caller.randomness(stream, 1)
        return self.caller.function(weights.copy(), k, rng, *rest, **named)


class CalledSource(Running):
    """Finds the kind of randomness that the function takes, before its first draw."""

    def __init__(self, subject: Called, scenario: Scenario, stream: Stream) -> None:
        super().__init__(scenario, stream, subject.meter)
        self.subject, self.caller = subject, subject.caller

    def draw(self, count: int, clock: Clock) -> Results:
        with self.blaming():
            self.caller.settle(self._attempt)
        return super().draw(count, clock)

    def _attempt(self, count: int) -> None:
        source = type(self)(self.subject, self.scenario, self.stream.aside())
        self.lot.extend(islice(source.results(count), count))

    def traced(self, afresh: Callable[[Any], Any]) -> Traceable:
        """`afresh(randomness)` gives one result, and keeps nothing for the next."""
        return self.traced_as_it_is(lambda randomness: snapshot(afresh(randomness)))

    def traced_as_it_is(self, afresh: Callable[[Any], Any]) -> Traceable:
        """The same, for a result that is a copy already."""
        if (kind := self.caller.kind) not in TRACED_KINDS:
            raise Untraceable(f"randomness of the kind {kind!r} is not traced")
        names = getattr(self.caller.original, "__globals__", {})
        return Traceable(lambda rng: afresh(as_kind(kind, rng)), names)

    def mistake(self, error: BaseException) -> str:
        return "" if self.scenario.invalid else self.caller.mistake(error)
