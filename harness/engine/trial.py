"""The work on one input: a screen by draws, and more draws where they are needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from batchproof.checks.check import ROUNDING
from batchproof.checks.observations import Batches
from batchproof.checks.rules import Required
from batchproof.claims.checklist import Terms
from batchproof.clock import Stuck
from batchproof.findings import Fault, Finding, Unchecked, Unsupported
from batchproof.oracle import InputError
from batchproof.report.result import Status
from batchproof.search.scenario import Scenario

from . import exact
from .budget import Budget
from .evidence import Evidence
from .feed import Feed
from .session import Session

# Log odds of a fault, from which more draws are worth their time: after a screen, and however long
# it takes. A suspicion that is still above the second when the draws end is no pass.
SUSPICIOUS, LINGERING = 3.0, 4.5
# Saved draws cannot be added to until chance subsides. So they are doubted only from this log
# evidence, or from this suspicion, which is a normal approximation and overshoots for rare counts.
TELLING, GLARING = 6.0, 12.0
BRIEFLY, PATIENCE = 3, 8  # times the planned draws, up to which a mere suspicion is followed
LONGEST_CHASE = 30_000  # draws up to which a lingering one is, however few were planned
REFUSALS = 20  # calls with an invalid input


class Trial:
    """Gathers evidence on one input, until `result_of` freezes it."""

    def __init__(self, session: Session, scenario: Scenario, budget: Budget) -> None:
        self.session, self.scenario, self.budget = session, scenario, budget
        self.feed = Feed(session, scenario)
        self.status: Status = "unchecked"
        self.note = "the run ended first"
        self.finding: Finding | None = None
        self.lots: list[Batches] = []  # every draw, if the input is small enough to trace
        self.gaps: exact.Gaps | str = ""  # between the traced law and the claim, or why it has none
        self.hunch = ""  # a fault that the draws suggest, with no more of them to settle it
        self.was_cut_short = False  # whether a call ran out of time or of memory
        self.draws = 0
        self.planned = 0
        self.most_draws = np.inf
        self.refusal: InputError | None = None  # of the claim, for this input

    @cached_property
    def evidence(self) -> Evidence:
        claim, session = self.feed.claim, self.session
        terms = Terms(
            allow=session.options.allow + ROUNDING,
            alpha=self.budget.take(0.01).alpha,
            rng=self.feed.stream.aside().rng,
            core=self.scenario.core,
            in_epochs=session.subject.in_epochs,
            is_saved=bool(self.feed.source.supply),
            groups=session.groups,
            ranks=self.scenario.ranks,
        )
        with self.feed.watched("claiming"):
            checks = session.entry.checks(claim, terms)
        if session.require:
            checks.insert(1, Required(self.feed.first_break, terms.is_saved))
        # Saved draws keep half of what is left for a last look.
        return Evidence(checks, self.budget.take(0.495 if terms.is_saved else 0.99))

    def screen(self, at_most: float = np.inf) -> None:
        """The planned draws. Saved draws are all used."""
        with self.ending():
            if self.scenario.invalid:
                self._expect_refusal()
                return
            self._build_the_claim()
            self.planned = int(min(self.feed.plan(), at_most))
            while self.draws < self.planned:
                self.draw(max(self.draws, min(self.planned // 4, 125)), until=self.planned)
            if self.feed.source.supply:
                self.evidence.last_look(self.budget.rest())
                self.hunch = self.evidence.hunch(TELLING, GLARING)
            self.status, self.note = "screened", ""

    @property
    def is_suspicious(self) -> bool:
        return self._is_open and self.evidence.suspicion > SUSPICIOUS

    def follow(self, threshold: float = SUSPICIOUS, chases: bool = True) -> None:
        """Draw on while there is reason to suspect a fault.

        Unless it `chases`, it stops early where a failure is still far off.
        """
        with self.ending():
            while self._is_open and (suspicion := self.evidence.suspicion) > threshold:
                if not chases and self.evidence.nearness < 0.5:
                    most = BRIEFLY * self.planned
                elif suspicion > LINGERING:
                    most = max(PATIENCE**2 * self.planned, LONGEST_CHASE)
                else:
                    most = PATIENCE * self.planned
                if self.draws >= most:
                    if chases and suspicion > LINGERING:
                        self.hunch = self.evidence.hunch(LINGERING, LINGERING)
                    break
                self.draw(self.draws // 2)

    def deepen(self) -> None:
        """Draw until a core input is within the tolerance, and no suspicion is left."""
        if self.status != "screened" or not self.scenario.core:
            return
        evidence, tolerance = self.evidence, self.session.options.tolerance
        with self.ending():
            most = PATIENCE * max(evidence.draws_needed(tolerance), self.draws)
            while not evidence.is_within(tolerance) and self._is_open and self.draws < most:
                halfway = evidence.draws_needed(tolerance) // 2 - self.draws
                self.draw(max(min(halfway, self.draws), self.draws // 8))
            is_within = self.status == "screened" and evidence.is_within(tolerance)
            self.planned = max(self.draws, 1)
            self.follow(LINGERING)
            if is_within and self.status == "screened" and not self.hunch:
                self.status = "passed"

    @property
    def _is_open(self) -> bool:
        """Whether more draws can be had, and could change anything."""
        is_drawn = self.status == "screened" and not self.scenario.invalid
        return is_drawn and not self.feed.source.supply and self.draws < self.most_draws

    def _build_the_claim(self) -> None:
        try:
            _ = self.feed.claim
        except InputError as error:
            if not self.session.space.is_searched:
                raise
            self.refusal = error
            raise Unsupported(f"the claim cannot be built: {error}") from None
        except Stuck:
            raise Unchecked("building the claim timed out") from None
        try:
            _ = self.evidence
        except Stuck:
            raise Unchecked("building the checks timed out") from None

    def draw(self, count: int, until: float = np.inf) -> None:
        if self.evidence.nearness > 1 / 3:  # look more often, the nearer a failure is
            count = min(count, self.draws // 16)
        # An epoch may be large. But among one or two items, only many draws tell masks apart.
        is_first_epoch = self.session.subject.in_epochs and not self.draws and self.scenario.n > 2
        first = 4 if is_first_epoch else np.inf
        count = int(min(max(count, 4), self.evidence.largest_lot, until - self.draws, first))
        results = self.feed.up_to(count)
        if self.feed.claim.size is None:  # then it takes a whole lot to tell masks from indices
            self.session.meter.check()
        batches = self.feed.read(results)
        self.draws += batches.count
        if self.scenario.n <= exact.MAX_TRACED_ITEMS:
            self.lots.append(batches.only(slice(None)) if batches.units is None else batches)
        self.evidence.add(batches)
        self.session.meter.check()  # a lot that is cut short may fail a sampler, but never pass it

    @contextmanager
    def ending(self) -> Iterator[None]:
        """Record whatever ends the work on this input early."""
        try:
            with self.session.clock.watching():  # at large n, our own work takes seconds
                yield
        except Fault as fault:
            self.status, self.finding, self.note = "failed", fault.finding, ""
        except Unsupported as refusal:
            self.status, self.note = "unsupported", str(refusal)
        except Unchecked as reason:
            self.status, self.note = "unchecked", str(reason)
        except (MemoryError, Stuck) as mishap:
            self.status, self.was_cut_short = "unchecked", True
            self.note = "a call timed out" if type(mishap) is Stuck else "a call ran out of memory"

    def _expect_refusal(self) -> None:
        for _ in range(REFUSALS):
            try:
                (batch,) = self.feed.results(1)
            except (Fault, Unsupported):
                continue
            what = f"An invalid input gave {batch} instead of an error: {self.scenario.invalid}."
            raise Fault(Finding("accepted", what))
        self.status, self.note = "screened", "refused, as it must be"
