"""Drawing on the workers of an executor."""

import time
from concurrent.futures import BrokenExecutor, Executor
from functools import partial

from batchproof.clock import Clock
from batchproof.findings import Fault, Unchecked, Unsupported
from batchproof.oracle import InputError
from batchproof.oracle.parallel import in_order
from batchproof.search.scenario import Scenario

from .randomness import Globals, Stream, seed_globals
from .reading import Results
from .subject import Source, Subject, Traceable

PIECES, LEAST = 64, 100  # how a lot is cut. The workers have no say, so they cannot change a run.


class Remote(Source):
    """Each piece of a lot is drawn from a copy of the subject, with a stream of its own."""

    def __init__(self, executor: Executor, subject: Subject, scenario: Scenario, stream: Stream):
        super().__init__(scenario, stream)
        self.executor, self.subject = executor, subject

    def draw(self, count: int, clock: Clock) -> Results:
        size = max(-(-count // PIECES), LEAST)
        sizes = [min(size, count - done) for done in range(0, count, size)]
        seeds = 4 + (size if self.subject.takes_seeds or self.subject.in_epochs else 0)
        pieces = [(self.stream.exported(seeds), size) for size in sizes]
        work = partial(_piece, self.subject, self.scenario, clock.calendar_deadline)
        try:
            return [one for lot in in_order(work, pieces, self.executor, PIECES) for one in lot]
        except (Fault, Unsupported, InputError, MemoryError):
            raise
        except Exception as error:
            if isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":
                raise Unchecked(
                    f"a worker died ({error}). The command line tells if the sampler kills it"
                ) from None
            raise InputError(
                f"The sampler cannot be sent to the workers: {error!r}. Define it at the top of a "
                "module that they can import, or leave out executor=."
            ) from None

    def traceable(self) -> Traceable:
        return self.subject.source(self.scenario, self.stream).traceable()


def _piece(
    subject: Subject, scenario: Scenario, deadline: float, piece: tuple[Stream, int]
) -> Results:
    (stream, count), clock = piece, Clock(deadline - time.time())
    source = subject.source(scenario, stream)
    with Globals.turn(source.owns_globals), clock.watching():
        seed_globals(*stream.seeds(1))
        return source.draw(count, clock)
