"""Drawing on the workers of an executor."""

import time
from concurrent.futures import BrokenExecutor, Executor
from functools import partial
from typing import NamedTuple

from batchproof.clock import Clock
from batchproof.findings import Fault, Unchecked, Unsupported
from batchproof.input import Input
from batchproof.meter import Meter, OutOfCalls
from batchproof.oracle import InputError
from batchproof.oracle.parallel import in_order
from batchproof.rare import Probe

from .fingerprints import fingerprint
from .randomness import Globals, Stream, seed_globals
from .subject import Results, Source, Subject, Traceable

PIECES, LEAST = 64, 100  # how a chunk is cut. The workers have no say, so they cannot change a run.


class KeepsState(Exception):
    """The sampler's calls change it. Copies on workers would each see only a short run."""


class Piece(NamedTuple):
    """A part of a chunk, with its own share of the run's randomness and of its calls."""

    size: int
    stream: Stream
    meter: Meter
    is_watched: bool  # for changes to the sampler


class Delivery(NamedTuple):
    """What came of a piece. An error is not raised, so that the calls before it are counted."""

    results: Results
    meter: Meter
    error: Exception | None = None


class Remote(Source):
    """Each piece of a chunk is drawn from a copy of the subject, with a stream of its own."""

    def __init__(self, executor: Executor, subject: Subject, scenario: Input, stream: Stream):
        super().__init__(scenario, stream)
        self.executor, self.subject = executor, subject
        self.longest = 0

    def longest_runs(self) -> dict[str, int]:
        return {"draw": self.longest}

    def draw(self, count: int, clock: Clock) -> Results:
        size = max(-(-count // PIECES), LEAST)
        sizes = [min(size, count - done) for done in range(0, count, size)]
        seeds = 4 + (size if self.subject.takes_seeds else 0)
        meter, self.longest = self.subject.meter, max(self.longest, sizes[0])
        pieces = [
            Piece(size, self.stream.exported(seeds), share, is_watched=not place)
            for place, (size, share) in enumerate(zip(sizes, meter.divided(sizes), strict=True))
        ]
        deliveries = self._delivered(pieces, clock)
        for delivery in deliveries:
            meter.add(delivery.meter)
        if error := next((one.error for one in deliveries if one.error), None):
            raise error
        results = [one for delivery in deliveries for one in delivery.results]
        if not results:
            meter.check()
        return results

    def _delivered(self, pieces: list[Piece], clock: Clock) -> list[Delivery]:
        work = partial(_drawn, self.subject, self.scenario, clock.calendar_deadline)
        try:
            return list(in_order(work, pieces, self.executor, PIECES))
        except InputError, MemoryError:
            raise
        except Exception as error:
            if isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":
                self.subject.meter.take(sum(piece.size for piece in pieces))  # as they may be spent
                raise Unchecked(
                    f"a worker died ({error}). The command line tells if the sampler kills it"
                ) from None
            raise InputError(
                f"The sampler cannot be sent to the workers: {error!r}. Define it at the top of a "
                "module that they can import, or leave out executor=."
            ) from None

    def probe(self) -> Probe:
        return self.subject.source(self.scenario, self.stream).probe()

    def traceable(self) -> Traceable:
        return self.subject.source(self.scenario, self.stream).traceable()


def _drawn(subject: Subject, scenario: Input, deadline: float, piece: Piece) -> Delivery:
    clock, meter = Clock(deadline - time.time()), piece.meter
    source = subject.metered(meter).source(scenario, piece.stream)
    before = piece.is_watched and fingerprint(subject.function)
    try:
        with Globals.turn(source.owns_globals), clock.watching():
            seed_globals(*piece.stream.seeds(1))
            results = source.draw(piece.size, clock)
    except OutOfCalls:
        return Delivery([], meter)
    except (Fault, Unsupported, MemoryError) as error:
        return Delivery([], meter, error)
    if piece.is_watched and (not before or fingerprint(subject.function) != before):
        return Delivery([], meter, KeepsState())
    return Delivery(results, meter)
