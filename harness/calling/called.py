"""A sampler whose code is entered through one function, which takes some kind of randomness."""

from abc import abstractmethod
from copy import copy
from itertools import islice
from typing import Any, Self

from batchproof.clock import Clock
from batchproof.findings import Remark
from batchproof.meter import Meter
from batchproof.rare import Probe
from batchproof.tracing import TRACED_KINDS, Untraceable, as_kind

from .conventions import Convention
from .randomness import Stream
from .subject import Results, Running, Subject, Traceable


class Called(Subject):
    caller: Convention

    @property
    def takes_seeds(self) -> bool:
        return self.caller.kind == "seed"

    @property
    def function(self) -> Any:
        return self.caller.original

    def metered(self, meter: Meter) -> Self:
        subject = super().metered(meter)
        # Finding its kind of randomness takes calls, which must not depend on who found it before.
        subject.caller = copy(self.caller)
        return subject


class CalledSource(Running):
    """Finds the kind of randomness that the function takes, before its first draw."""

    def __init__(self, subject: Called, scenario: Any, stream: Stream) -> None:
        super().__init__(scenario, stream, subject.meter)
        self.subject, self.caller = subject, subject.caller

    def draw(self, count: int, clock: Clock) -> Results:
        with self.blaming():
            self.settle()
        return super().draw(count, clock)

    def settle(self) -> None:
        self.caller.settle(self._attempt)

    @property
    def doubt(self) -> str:
        return self.caller.doubt

    def remarks(self) -> list[Remark]:
        doubt = self.caller.doubt
        return [Remark("Randomness", doubt, is_caveat=True)] if doubt else []

    def _attempt(self, count: int) -> None:
        source = type(self)(self.subject, self.scenario, self.stream.aside())
        self.chunk.extend(islice(source.results(count), count))

    @abstractmethod
    def afresh(self, rng: Any) -> Any:
        """A copy of one result with this randomness. It keeps nothing for the next."""

    def as_code(self) -> str:
        """What `afresh` does, with `rng`."""
        return "# Now call it with rng."

    def probe(self) -> Probe:
        def call(rng: Any) -> Any:
            with self.blaming():
                return self.afresh(rng)

        with self.blaming():
            self.settle()
        return Probe(self.caller.kind, call, self.as_code)

    def traced(self) -> Traceable:
        if (kind := self.caller.kind) not in TRACED_KINDS:
            raise Untraceable(f"randomness of the kind {kind!r} is not traced")
        names = getattr(self.caller.original, "__globals__", {})
        return Traceable(lambda rng: self.afresh(as_kind(kind, rng)), names)

    def mistake(self, error: BaseException) -> str:
        return "" if self.scenario.invalid else self.caller.mistake(error)
