"""What validation needs of a sampler of any kind."""

import math
import reprlib
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from copy import copy
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from batchproof.clock import Clock
from batchproof.findings import Fault, Finding, Flaw, Remark, Unchecked, Unsupported
from batchproof.meter import Meter, OutOfCalls
from batchproof.oracle import InputError
from batchproof.oracle.values import Array
from batchproof.rare import OutOfReach, Probe
from batchproof.sharing import ignoring_warnings
from batchproof.tracing import Untraceable

from .keeping import Snapshot
from .randomness import Stream
from .watch import SourceWatch

type Results = Sequence[Any] | Array
QUITTING = ("bdb", "_pytest.outcomes")  # their exceptions are those of leaving a debugger


class Misuse(InputError):
    """The sampler cannot be called as we call it. That is never held against it."""


class Traceable(NamedTuple):
    """One call of the sampler with a given Generator, and the globals of its module."""

    call: Callable[[np.random.Generator], Any]
    names: dict[str, Any]


class Source(ABC):
    """A sampler at one input."""

    supply: float = math.inf  # how many results there are
    owns_globals = False  # whether it rewinds the global generators
    withheld = ""  # why its results can earn no pass, even if they show no fault

    def __init__(self, scenario: Any, stream: Stream) -> None:
        self.scenario, self.stream = scenario, stream
        self.chunk: list[Any] = []  # the results so far of the draw in progress

    @abstractmethod
    def draw(self, count: int, clock: Clock) -> Results:
        """Copies of `count` results, or of fewer if the calls run out among them."""

    @property
    def progress(self) -> int:
        """A number that changes so long as the sampler is not stuck."""
        return len(self.chunk)

    @property
    def doubt(self) -> str:
        """What to ask, if a fail could come of how we have read the user's code."""
        return ""

    def longest_runs(self) -> dict[str, int]:
        """What one object of the user's has gone through, by unit, if not just the draws."""
        return {}

    def remarks(self) -> list[Remark]:
        return []

    def watching(self, watch: SourceWatch, is_new_input: bool) -> AbstractContextManager[None]:
        """While it draws within this, the watch learns what its code does."""
        return watch.watching(is_new_input)

    def probe(self) -> Probe:
        raise OutOfReach("its randomness is its own")

    def traceable(self) -> Traceable:
        raise Untraceable("" if self.supply < math.inf else "its randomness is its own")


class Running(Source):
    """A source that runs the user's code, and asks the meter before it does."""

    role = "sampler"  # what a finding calls that code

    def __init__(self, scenario: Any, stream: Stream, meter: Meter) -> None:
        super().__init__(scenario, stream)
        self.meter = meter

    @abstractmethod
    def results(self, count: int) -> Iterator[Any]:
        """Copies of at least `count` results, as far as the meter allows."""

    def draw(self, count: int, clock: Clock) -> Results:
        self.chunk = []
        with self.blaming(), suppress(OutOfCalls):
            clock.collect(self.results(count), count, self.chunk)
        if not self.chunk:
            self.meter.check()
        if len(self.chunk) < count and not self.meter.has_run_out:
            # An iterator of ours took it for its own end.
            raise Fault(Finding(Flaw.EXCEPTION, "The sampler raised StopIteration."))
        return self.gathered(self.chunk)

    def gathered(self, results: list[Any]) -> Results:
        return results

    def mistake(self, error: BaseException) -> str:
        """What to do, if this error came of how we call the sampler."""
        return ""

    def blaming(self) -> AbstractContextManager[None]:
        return blaming_the_user(self.role, self.mistake)


class Subject(ABC):
    """A sampler under test."""

    is_python = True  # whether its code can be watched
    is_local = False  # whether it is tied to this process
    has_state = False  # whether a result follows on from the earlier ones
    snapshot: Snapshot | None = None  # of a live object, from before the run

    @property
    def takes_seeds(self) -> bool:
        return False

    @property
    def function(self) -> Any:
        """Where its code is entered, if that is in Python."""
        return None

    @cached_property
    def meter(self) -> Meter:
        return Meter()

    def metered(self, meter: Meter) -> Self:
        """A copy for one run, or for one task of a worker, whose calls are counted there."""
        subject = copy(self)
        subject.meter = meter
        return subject

    @abstractmethod
    def source(self, scenario: Any, stream: Stream) -> Source: ...

    def rewind(self) -> None:
        """Put a live object back as it was."""
        if self.snapshot:
            self.snapshot.restore()

    def close(self) -> None:
        """Release whatever a run has started."""
        self.rewind()


@contextmanager
def blaming_the_user(
    role: str, mistake: Callable[[BaseException], str] = lambda error: ""
) -> Iterator[None]:
    """Turn an exception in the user's code into a Fault. A warning is not one."""
    try:
        with ignoring_warnings:
            yield
    except Unsupported, Unchecked, MemoryError, Fault, Misuse:
        raise
    except (Exception, SystemExit) as error:
        if type(error).__module__ in QUITTING:
            raise
        where = traceback.extract_tb(error.__traceback__)[-1]
        what = f"The {role} raised {error!r} at {where.filename}:{where.lineno}."
        if advice := mistake(error):
            raise Misuse(f"{what} {advice}") from None
        notes = " ".join(getattr(error, "__notes__", []))
        raise Fault(Finding(Flaw.EXCEPTION, what, advice=notes)) from error


def keeps(require: Callable[[Any], object], drawn: Any) -> bool:
    """Whether a draw keeps the user's own rule."""
    try:
        is_kept = require(drawn)
        if is_kept is not None:
            return bool(is_kept)
    except Exception as error:
        raise Misuse(f"The rule raised {error!r} on {reprlib.repr(drawn)}. Mend it.") from None
    raise Misuse("require gave None. It must return whether a draw is right.")
