"""The work on one input: a screen by draws, a trace, and more draws where they are needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from batchproof.checks.check import ROUNDING
from batchproof.checks.observations import Batches
from batchproof.checks.rules import Required, Rule
from batchproof.claims.checklist import Terms
from batchproof.claims.claim import PAIR_LIMIT
from batchproof.clock import Stuck
from batchproof.findings import Fault, Finding, Unchecked, Unsupported
from batchproof.oracle import InputError
from batchproof.report import Result
from batchproof.report.result import Status
from batchproof.search.scenario import Scenario
from batchproof.tracing import Untraceable

from . import exact
from .budget import Budget
from .evidence import Evidence
from .feed import Feed
from .session import Session

# Log odds of a fault, from which more draws are worth their time: after a screen, after a bound
# has been met, and however long it takes.
SUSPICIOUS, LINGERING, DAMNING = 3.0, 4.5, 8.0
TELLING = 6.0  # log evidence, from which saved draws that end short of a failure are no pass
BRIEFLY, PATIENCE = 3, 8  # times the planned draws, up to which a mere suspicion is followed
LONGEST_CHASE = 30_000  # draws up to which a strong one is, however few were planned
REFUSALS = 20  # calls with an invalid input


class Trial:
    """Gathers evidence on one input, until `result` freezes it."""

    def __init__(self, session: Session, scenario: Scenario, budget: Budget) -> None:
        self.session, self.scenario, self.budget = session, scenario, budget
        self.feed = Feed(session, scenario)
        self.status: Status = "unchecked"
        self.note = "the time ran out"
        self.finding: Finding | None = None
        self.lots: list[Batches] = []  # every draw, if the input is small enough to trace
        self.gaps: exact.Gaps | None = None
        self.untraced = ""  # why there are no gaps
        self.hunch = ""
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
        )
        with self.feed.watched("claiming"):
            checks = session.entry.checks(claim, terms)
        if session.require:
            checks.insert(1, Required(self.feed.first_break, terms.is_saved))
        # Saved draws keep half of what is left for a last look.
        return Evidence(checks, self.budget.take(0.495 if terms.is_saved else 0.99))

    def screen(self, at_most: float = np.inf) -> None:
        """The planned draws. Saved draws are all used."""
        with self._ending():
            if self.scenario.invalid:
                self._expect_refusal()
                return
            self._prepare()
            self.planned = int(min(self.feed.plan(), at_most))
            while self.draws < self.planned:
                self._draw(max(self.draws, min(self.planned // 4, 125)), until=self.planned)
            if self.feed.source.supply:
                self.evidence.last_look(self.budget.rest())
            self.status, self.note = "screened", ""

    def trace(self) -> None:
        """Compare the exact law with the claim. Real draws must then `confirm` a difference."""
        is_due = self.status == "screened" or (self.finding and self.finding.is_of_law)
        if not is_due or self.scenario.invalid:
            return
        try:
            self.gaps = exact.traced(self.feed, self.evidence.checks).gaps(self.evidence.checks)
        except (Untraceable, Stuck, MemoryError) as reason:
            self.untraced = str(reason) or "a traced call timed out"

    @property
    def exact_finding(self) -> Finding | None:
        return self.gaps.finding(self.session.options.allow) if self.gaps else None

    def confirm(self) -> None:
        """A traced difference stands unless real draws favour the claim, or belie the trace."""
        if not (self.gaps and (finding := self.exact_finding)):
            return
        odds, sure = sum(map(self.gaps.odds_for_the_claim, self.lots)), np.log(self.budget.alpha)
        with self._ending():
            while not self.finding and sure < odds < -np.log(exact.DOUBT):
                if self.draws >= exact.MAX_CONFIRMING:
                    break
                self._draw(self.draws // 4, until=exact.MAX_CONFIRMING)
                odds += self.gaps.odds_for_the_claim(self.lots[-1])
        if odds >= -np.log(exact.DOUBT):
            self.gaps, self.untraced = None, "real draws favour the claim over the traced law"
        self._doubt_the_trace()
        is_rate = self.finding.is_of_law if self.finding else self.status == "screened"
        if self.gaps and is_rate:
            self.status, self.finding = "failed", finding

    @property
    def is_suspicious(self) -> bool:
        return self._is_open and self.evidence.suspicion > SUSPICIOUS

    def follow(self, threshold: float = SUSPICIOUS, chases: bool = True) -> None:
        """Draw on while there is reason to suspect a fault.

        Unless it `chases`, it stops early where a failure is still far off.
        """
        with self._ending():
            while self._is_open and (suspicion := self.evidence.suspicion) > threshold:
                if not chases and self.evidence.nearness < 0.5:
                    most = BRIEFLY * self.planned
                elif suspicion > DAMNING:
                    most = max(PATIENCE**2 * self.planned, LONGEST_CHASE)
                else:
                    most = PATIENCE * self.planned
                if self.draws >= most:
                    break
                self._draw(self.draws // 2)

    def deepen(self) -> None:
        """Draw until a core input is within the tolerance, and no suspicion is left."""
        if self.status != "screened" or not self.scenario.core:
            return
        evidence, tolerance = self.evidence, self.session.options.tolerance
        most = PATIENCE * max(evidence.draws_needed(tolerance), self.draws)
        with self._ending():
            while not evidence.is_within(tolerance) and self._is_open and self.draws < most:
                halfway = evidence.draws_needed(tolerance) // 2 - self.draws
                self._draw(max(min(halfway, self.draws), self.draws // 8))
            is_within = self.status == "screened" and evidence.is_within(tolerance)
            self.planned = max(self.draws, 1)
            self.follow(LINGERING)
            if self.feed.source.supply and (hunch := evidence.hunch(TELLING)):
                self.hunch = hunch.text  # and there are no more draws to settle it
            elif is_within and self.status == "screened":
                self.status = "passed"

    @property
    def _is_open(self) -> bool:
        """Whether more draws can be had, and could change anything."""
        is_drawn = self.status == "screened" and not self.scenario.invalid
        return is_drawn and not self.feed.source.supply and self.draws < self.most_draws

    def _prepare(self) -> None:
        try:
            _ = self.feed.claim
        except InputError as error:
            if not self.session.space.is_searched:
                raise
            self.refusal = error
            raise Unsupported(f"the claim cannot be built: {error}") from None
        except Stuck:
            raise Unchecked("building the claim timed out") from None

    def _draw(self, count: int, until: float = np.inf) -> None:
        if self.evidence.nearness > 1 / 3:  # look more often, the nearer a failure is
            count = min(count, self.draws // 16)
        # An epoch may be large. But among one or two items, only many draws tell masks apart.
        is_first_epoch = self.session.subject.in_epochs and not self.draws and self.scenario.n > 2
        first = 4 if is_first_epoch else np.inf
        count = int(min(max(count, 4), self.evidence.largest_lot, until - self.draws, first))
        batches = self.feed.read(self.feed.results(count))
        self.draws += batches.count
        if self.scenario.n <= exact.MAX_TRACED_ITEMS:
            self.lots.append(batches.only(slice(None)) if batches.units is None else batches)
        self.evidence.add(batches)

    @contextmanager
    def _ending(self) -> Iterator[None]:
        """Record whatever ends the work on this input early."""
        try:
            yield
        except Fault as fault:
            self.status, self.finding, self.note = "failed", fault.finding, ""
        except Unsupported as refusal:
            self.status, self.note = "unsupported", str(refusal)
        except Unchecked as reason:
            self.status, self.note = "unchecked", str(reason)
        except MemoryError:
            self.status, self.note = "unchecked", "a call ran out of memory"
        except Stuck:
            self.status, self.note = "unchecked", "a call timed out"

    def _expect_refusal(self) -> None:
        for _ in range(REFUSALS):
            try:
                (batch,) = self.feed.results(1)
            except (Fault, Unsupported):
                continue
            what = f"An invalid input gave {batch} instead of an error: {self.scenario.invalid}."
            raise Fault(Finding("accepted", what))
        self.status, self.note = "screened", "refused, as it must be"

    def _doubt_the_trace(self) -> None:
        if self.gaps and not self.gaps.law.is_borne_out(self.lots):
            self.gaps, self.untraced = None, "real draws do not follow the traced law"

    def result(self) -> Result:
        """Where the work stands. A trace is reported only if all the real draws bear it out."""
        if not self.draws:
            scenario, remarks = self.scenario, self.feed.source.remarks()
            return Result(
                str(scenario), scenario.core, self.status, 0, note=self.note, remarks=remarks
            )
        self._doubt_the_trace()
        if self.exact_finding and not self.finding:
            self.gaps, self.untraced = None, "real draws have not confirmed the traced law"
        claim, tolerance = self.feed.claim, self.session.options.tolerance
        has_pairs = claim.longest > 1 and (claim.law or claim.pairs is not None)
        limits = [limit for limit in self.evidence.limits if limit.limited]
        is_clean = self.status in ("passed", "screened")
        skipped = is_clean and self.scenario.core and has_pairs and claim.n > PAIR_LIMIT
        return Result(
            input=str(self.scenario),
            core=self.scenario.core,
            status=self.status,
            draws=self.draws,
            bound=self.evidence.bound(tolerance) if is_clean else None,
            note=f"not checked: pairs, above {PAIR_LIMIT:,} items" if skipped else self.note,
            distance=self.gaps.distance if self.gaps else None,
            untraced_mass=self.gaps.law.untraced if self.gaps else None,
            untraced=self.untraced,
            origin=claim.origin,
            limited=list(dict.fromkeys(one.limited for one in limits if not isinstance(one, Rule))),
            rules=[one.limited for one in limits if isinstance(one, Rule)],
            unit="epochs" if self.session.subject.in_epochs else "draws",
            is_saved=bool(self.feed.source.supply),
            hunch=self.hunch,
            remarks=self.feed.source.remarks()
            + [one for check in self.evidence.checks for one in check.remarks()],
            needed=self.evidence.draws_needed(tolerance) if self.scenario.core else self.planned,
        )
