"""Running the user's code at one input, under the clock."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property

from batchproof.checks.observations import Batches
from batchproof.claims.claim import PAIR_LIMIT, Claim
from batchproof.search.scenario import Scenario
from batchproof.sharing import one_blas_thread
from batchproof.subjects.randomness import Stream
from batchproof.subjects.reading import Results
from batchproof.subjects.remote import Remote

from .session import Session, Step

SCREENED_PAIRS = 64  # items up to which pairs are tested outside the core
STEPS = 20  # a step outside the core may take `seconds` / STEPS


class Feed:
    """The claim and the draws of one input. Its randomness follows from the input and the seed."""

    def __init__(self, session: Session, scenario: Scenario) -> None:
        self.session, self.scenario = session, scenario
        self.stream = Stream(scenario.rng(session.options.seed), session.used_seeds)
        self.for_globals = self.stream.aside()
        if session.executor:
            self.source = Remote(session.executor, session.subject, scenario, self.stream)
        else:
            self.source = session.subject.source(scenario, self.stream)  # type: ignore[assignment]

    @property
    def patience(self) -> float:
        """A core input may take all the time, since no verdict is possible without it."""
        return math.inf if self.scenario.core else self.session.options.seconds / STEPS

    def watched(
        self, doing: str, progress: Callable[[], int] = int
    ) -> AbstractContextManager[None]:
        self.session.observer(Step(self.scenario, doing))
        is_queued = doing == "drawing" and self.session.executor  # which is no stuck call
        return self.session.clock.watching(math.inf if is_queued else self.patience, progress)

    @cached_property
    def claim(self) -> Claim:
        entry, weights, k = self.session.entry, self.scenario.weights, self.scenario.k
        with one_blas_thread, self.watched("claiming"):
            entry.require_unambiguous(weights, k)
            claim = entry.claim(weights, k, PAIR_LIMIT if self.scenario.core else SCREENED_PAIRS)
            return claim.in_order() if self.session.options.ordered else claim

    def results(self, count: int) -> Results:
        self.session.globals.seed(self.for_globals)
        with self.watched("drawing", lambda: len(self.source.lot)):
            return self.source.draw(count, self.session.clock)

    def read(self, results: Results) -> Batches:
        return self.session.subject.read(results, self.session.reader, self.claim)
