"""The one loop that draws: for validating, for measuring and for comparing."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from typing import Any

import numpy as np

from batchproof import effort
from batchproof.calling.randomness import Stream
from batchproof.calling.remote import Remote
from batchproof.calling.subject import Results, Source, Subject
from batchproof.calling.watch import MAX_STEPS, SourceWatch
from batchproof.clock import Clock, OutOfTime
from batchproof.input import Input
from batchproof.meter import Meter, OutOfCalls
from batchproof.options import Options

from .session import Doing, Session, Step


class Feed:
    """A sampler's results at one input. Their randomness follows from the input and the seed."""

    def __init__(
        self, session: Session, subject: Subject, at: Input, rng: np.random.Generator | None = None
    ) -> None:
        self.session, self.subject, self.input = session, subject, at
        self.stream = Stream(rng or at.rng(session.options.seed), session.used_seeds)
        self.for_globals = self.stream.aside()
        self.early: list[Any] = []  # results that were drawn while watching, and are not yet used
        self.cost = 0.0  # seconds for one result, at its quickest, once one has been drawn
        self.source: Source
        if session.executor:
            self.source = Remote(session.executor, subject, at, self.stream)
        else:
            self.source = subject.source(at, self.stream)

    @property
    def patience(self) -> float:
        seconds = self.session.options.seconds
        return math.inf if self.input.may_take_long else seconds * effort.STEP_TIME

    @contextmanager
    def watched(self, doing: Doing, progress: Callable[[], int] = int) -> Iterator[None]:
        self.session.observer(Step(self.input, doing))
        is_queued = doing == "drawing" and self.session.executor  # which is no stuck call
        try:
            with self.session.clock.watching(math.inf if is_queued else self.patience, progress):
                yield
        finally:
            if doing == "drawing":  # should the process die from here on, the sampler is not why
                self.session.observer(Step(self.input, "checking"))

    def results(self, count: int) -> Results:
        results = self.up_to(count)
        self.subject.meter.check()
        return results

    def up_to(self, count: int) -> Results:
        """So many results, or fewer if the calls run out among them."""
        early, self.early = self.early[:count], self.early[count:]
        if not early:
            return self._drawn(count, nullcontext())
        if len(early) < count:
            with suppress(OutOfCalls):
                early.extend(self._drawn(count - len(early), nullcontext()))
        return early

    def peek(self) -> None:
        """Draw one result ahead, so that the source has met the sampler."""
        self.early = list(self.results(1)) + self.early

    def _drawn(self, count: int, watch: AbstractContextManager[None]) -> Results:
        session = self.session
        self.subject.meter.check()
        # With an executor the workers take the turns, and may be threads of this process.
        with nullcontext() if session.executor else session.globals.turn(self.source.owns_globals):
            session.globals.seed(self.for_globals)
            with self.watched("drawing", lambda: self.source.progress), watch:
                before = session.clock.elapsed
                results = self.source.draw(count, session.clock)
        cost = (session.clock.elapsed - before) / max(len(results), 1)
        self.cost = min(cost, self.cost or cost)
        return results

    def results_within(self, seconds: float) -> float:
        return seconds / self.cost if self.cost else math.inf

    def measure_cost(self) -> None:
        """Draw two results ahead, since the first call may import or compile."""
        for _ in range(2):
            self.early += list(self._drawn(1, nullcontext()))

    def lines_of_a_call(self, calls: int) -> int:
        """Watch the first calls, which also shows their constants and the lines that they reach."""
        watch = self.session.watch
        if self.session.executor:
            return effort.UNWATCHED_LINES
        if not self.subject.is_python:
            self.measure_cost()
            return effort.UNWATCHED_LINES
        # The first call may import, compile or build, so only the later ones are counted.
        first = self._drawn(1, self.source.watching(watch, is_new_input=True))
        self.early = [*first, *self._drawn(calls, self.source.watching(watch, is_new_input=False))]
        return watch.steps // calls

    def lines_afresh(self) -> tuple[int, int]:
        """The lines of Python in a fresh sampler's first draw, with its build, and in its next."""
        session, watch, steps = self.session, SourceWatch(), []
        source = self.subject.source(self.input, self.stream.aside())
        with session.globals.turn(source.owns_globals), self.watched("tracing"):
            for _ in range(2):
                with watch.watching(is_new_input=True):
                    source.draw(1, session.clock)
                steps.append(watch.steps)
        # In powers of two, so that a stray line changes nothing.
        first, second = (1 << max(count, 1).bit_length() - 1 for count in steps)
        if steps[0] >= MAX_STEPS:  # where the watch ends, so it may be far more
            first *= 100
        return first, second


def unjudged(
    subject: Subject, at: Input, clock: Clock, rng: np.random.Generator, wanted: Callable[[], int]
) -> Iterator[Results]:
    """Chunks of results, until the time is out or `wanted` gives 0 more."""
    session, drawn = Session(options=Options(), clock=clock), 0
    with closing(subject.metered(Meter())) as metered, session.globals, suppress(OutOfTime):
        feed = Feed(session, metered, at, rng)
        while (count := wanted()) > 0:
            # A chunk that the deadline cuts short is lost, so each is a small part of the whole.
            yield (results := feed.results(min(count, 1 + drawn // 8)))
            drawn += len(results)
