"""Running the user's code at one input, under the clock."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cached_property
from typing import Any

from batchproof.checks.observations import Batches
from batchproof.claims.claim import PAIR_LIMIT, Claim
from batchproof.findings import Fault
from batchproof.meter import OutOfCalls
from batchproof.oracle import InputError
from batchproof.search.effort import screening_draws, screening_epochs
from batchproof.search.scenario import Scenario
from batchproof.search.source import MAX_STEPS, SourceWatch
from batchproof.sharing import one_blas_thread
from batchproof.subjects.called import Called
from batchproof.subjects.randomness import Stream
from batchproof.subjects.reading import Results
from batchproof.subjects.remote import Remote
from batchproof.subjects.subject import Misuse, Source, blaming_the_user

from .session import Session, Step

SCREENED_PAIRS = 64  # items up to which pairs are tested outside the core
WATCHED = 16  # calls at a small input, so that rare branches are seen too
UNSEEN_STEPS = 100  # that a call is taken to cost, where it cannot be watched
STEPS = 20  # a step outside the core may take `seconds` / STEPS


class Feed:
    """The claim and the draws of one input. Its randomness follows from the input and the seed."""

    def __init__(self, session: Session, scenario: Scenario) -> None:
        self.session, self.scenario = session, scenario
        self.stream = Stream(scenario.rng(session.options.seed), session.used_seeds)
        self.for_globals = self.stream.aside()
        self.early: list[Any] = []  # results that were drawn while watching, and are not yet used
        self.source: Source
        if session.executor and isinstance(session.subject, Called):
            self.source = Remote(session.executor, session.subject, scenario, self.stream)
        else:
            self.source = session.subject.source(scenario, self.stream)

    @property
    def patience(self) -> float:
        """A core input may take all the time, since no verdict is possible without it."""
        return math.inf if self.scenario.core else self.session.options.seconds / STEPS

    @contextmanager
    def watched(self, doing: str, progress: Callable[[], int] = int) -> Iterator[None]:
        self.session.observer(Step(self.scenario, doing))
        is_queued = doing == "drawing" and self.session.executor  # which is no stuck call
        try:
            with self.session.clock.watching(math.inf if is_queued else self.patience, progress):
                yield
        finally:
            if doing == "drawing":  # should the process die from here on, the sampler is not why
                self.session.observer(Step(self.scenario, "checking"))

    @cached_property
    def claim(self) -> Claim:
        entry, weights, k = self.session.entry, self.scenario.weights, self.scenario.k
        with one_blas_thread, self.watched("claiming"):
            entry.require_unambiguous(weights, k)
            claim = entry.claim(weights, k, PAIR_LIMIT if self.scenario.core else SCREENED_PAIRS)
            return claim.in_order() if self.session.options.ordered else claim

    def results(self, count: int) -> Results:
        results = self.up_to(count)
        self.session.meter.check()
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

    def _drawn(self, count: int, watch: AbstractContextManager[None]) -> Results:
        session = self.session
        session.meter.check()
        # With an executor the workers take the turns, and may be threads of this process.
        with nullcontext() if session.executor else session.globals.turn(self.source.owns_globals):
            session.globals.seed(self.for_globals)
            with self.watched("drawing", lambda: self.source.progress), watch:
                return self.source.draw(count, session.clock)

    def first_break(self, batches: Batches) -> int | None:
        """The first row that breaks the user's own rule."""
        require, sizes = self.session.require, batches.sizes.tolist()
        assert require
        try:
            with self.session.clock.watching(), blaming_the_user("rule"):
                for row, size in enumerate(sizes):
                    if (is_kept := require(batches.rows[row, :size].copy())) is None:
                        raise Misuse("require gave None. It must return whether a batch is right.")
                    if not is_kept:
                        return row
                return None
        except Fault as fault:
            raise InputError(f"{fault.finding.what} It is given an array of indices.") from None

    def plan(self) -> int:
        """How many draws to screen with. In a search, the first few are watched to find out."""
        session, steps = self.session, 0
        if self.source.supply:
            return self.source.supply
        if session.space.is_searched and session.subject.is_python and not session.executor:
            # The first call may import, compile or build, so only the later ones are counted.
            count = WATCHED if self.scenario.n <= 12 and not session.subject.in_epochs else 1
            first = self._drawn(1, session.watch.watching(is_new_input=True))
            self.early = [*first, *self._drawn(count, session.watch.watching(is_new_input=False))]
            steps = session.watch.steps // count
        elif session.space.is_searched:
            steps = UNSEEN_STEPS
        if session.entry.of_epochs:
            return screening_epochs(self.scenario, steps, session.space.is_searched)
        items = self.scenario.n if session.subject.in_epochs else self.scenario.k
        return screening_draws(self.scenario, steps, items)

    def steps_of_a_draw(self) -> tuple[int, int]:
        """The lines of Python in a fresh sampler's first draw, with its build, and in its next."""
        session, watch, steps = self.session, SourceWatch(), []
        source = session.subject.source(self.scenario, self.stream.aside())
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

    def read(self, results: Results) -> Batches:
        return self.session.subject.read(results, self.session.reader, self.claim)

    def read_traced(self, result: Any) -> Batches:
        return self.session.subject.read([result], self.session.reader.settled(), self.claim)
