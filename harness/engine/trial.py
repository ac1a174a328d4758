"""The work on one input: a screen by draws, a trace, and more draws where they are needed."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from batchproof import effort
from batchproof.calling.fingerprints import fingerprint
from batchproof.checks.observations import Batches
from batchproof.clock import Stuck
from batchproof.exact.law import CONFIRMING_DRAWS, COVERED, DOUBT, TRACE_ROUNDING, Gaps
from batchproof.findings import Fault, Finding, Remark, Unchecked, Unsupported
from batchproof.input import Input
from batchproof.options import Options
from batchproof.rare import OutOfReach
from batchproof.report.result import Status
from batchproof.tracing import Untraceable

from .budget import Budget
from .evidence import Evidence
from .feed import Feed
from .following import traced
from .protocol import Kind
from .rarities import rare_fault
from .session import Session

RARE = "Rare draws"


class Trial:
    """Gathers evidence on one input, until `result_of` freezes it. Only its methods change it."""

    def __init__(self, kind: Kind, session: Session, at: Input, budget: Budget) -> None:
        self.kind, self.session, self.input, self.budget = kind, session, at, budget
        self.feed = Feed(session, kind.subject, at)
        self.case = kind.case(self.feed)
        self.status: Status = "unchecked"
        self.note = "the run ended first"
        self.finding: Finding | None = None
        self.ending: BaseException | None = None  # what ended the work early
        self.suspected = ""  # a fault that the draws suggest, with no more of them to settle it
        self.chunks: list[Batches] = []  # every draw, if its case keeps them
        self.gaps: Gaps | None = None  # between the traced law and the claim
        self.untraced = ""  # why there are none
        self.script = ""  # that repeats a rare draw
        self.remarks: list[Remark] = []
        self.draws = self.planned = 0
        self.slot = math.inf  # the seconds of drawing that its screen may take
        self.thinned_from = 0  # the draws that its screen would have had, if the slot was too short
        self.is_deepened = self.rests_on_trace = False
        self.last_suspicion, self.rose_at = -math.inf, 0  # and the draws at which that last rose
        self.most_draws = self.feed.source.supply

    @cached_property
    def evidence(self) -> Evidence:
        try:
            checks = self.case.checks(self.budget.take(0.01).alpha)
        except Stuck:
            raise Unchecked("building the claim timed out") from None
        # Draws whose number is fixed keep half of what is left for a last look.
        return Evidence(checks, self.budget.take(0.495 if self.has_fixed_draws else 0.99))

    @property
    def has_fixed_draws(self) -> bool:
        return self.feed.source.supply < math.inf

    @property
    def is_suspicious(self) -> bool:
        return self._is_open and self.evidence.suspicion > effort.SUSPICIOUS

    @property
    def traced_finding(self) -> Finding | None:
        """Where the traced law differs from the claim, confirmed or not."""
        return self.gaps.finding(self.session.options.allow) if self.gaps else None

    @property
    def _is_open(self) -> bool:
        """Whether more draws can be had, and could change anything."""
        return self.status == "screened" and self.draws < self.most_draws

    @property
    def _may_be_of_its_law(self) -> bool:
        """Whether nothing has been found that a trace could not show too."""
        return self.finding.is_of_law if self.finding else self.status == "screened"

    @property
    def is_pending(self) -> bool:
        """Whether it is a core input that is yet to be drawn in depth."""
        return self.input.core and self.status == "screened" and not self.is_deepened

    @property
    def is_thinned(self) -> bool:
        return self.draws < self.thinned_from and not self.input.core

    @property
    def is_covered(self) -> bool:
        """Whether its trace alone shows the law to be far within the tolerance."""
        options = self.session.options
        if not self.gaps or self.kind.subject.has_state:  # of which a trace has only the first draw
            return False
        room = min(options.allow + TRACE_ROUNDING, options.tolerance / COVERED)
        return self.gaps.distance + self.gaps.law.untraced <= room

    def seconds_to_pass(self, by_trace: bool) -> float:
        """The sampler's own, from now."""
        draws = self._draws_needed * (effort.CONFIRMING if by_trace else effort.USUALLY_NEEDED)
        return max(min(draws, self.most_draws) - self.draws, 0) * self.feed.cost

    @cached_property
    def _draws_needed(self) -> int:
        """As the screen foresees."""
        return self.evidence.draws_needed(self.session.options.tolerance)

    def examine(self, slot: float = math.inf) -> None:
        self.slot = math.inf if self.has_fixed_draws else slot
        self.screen()
        self.trace()
        self.confirm()
        self.follow(chases=False)
        if self.status != "screened" or self.has_fixed_draws or not self.session.options.rare:
            return
        if self.input.core or (self.input.is_plain and self.draws >= effort.BRIEF_SCREEN):
            calls = min(self._draws_in_all // effort.DRAWS_OF_A_WORD, effort.MOST_CHOSEN)
            self.choose_words(max(calls, self.case.least_chosen))

    def choose_words(self, calls: int) -> None:
        """Look for a malformed draw that is too rare to come by chance."""
        with self._recording():
            try:
                found = rare_fault(self.case, self.evidence, calls, self._draws_in_all, self._aside)
            except OutOfReach as reason:
                self.remarks.append(Remark(RARE, f"not looked for, since {reason}", -2))
                return
            self.remarks.append(Remark(RARE, "none came, even of extreme random numbers", -1))
            if found:
                finding, self.script = found
                raise Fault(finding)

    def sketch(self, screened: int, most: int) -> None:
        """Examine it with so many draws, and leave its trace unconfirmed."""
        self.most_draws = most
        self.screen(at_most=min(screened, most))
        self.trace()
        self.follow()
        self.most_draws = self.feed.source.supply

    def draw_just(self, count: int) -> None:
        """Make so many draws, unless they show a fault sooner."""
        with self._recording():
            while self.draws < count:
                self._draw(self.draws, until=count)

    def measure_again(self) -> bool:
        """Draw on for a while, and give whether the sampler has become much quicker."""
        before = self.feed.cost
        self.draw_just(self.draws + int(min(self.draws, self._affordable / 2)))
        self.follow()
        return self.feed.cost < effort.QUICKER * before

    def skip(self, why: str) -> None:
        self.note = why

    def dispute(self) -> None:
        """Its failure was on the workers of an executor, and does not count by itself."""
        assert self.finding
        self.note = f"it failed on the workers, but not here: {self.finding.text}"
        self.status, self.finding = "disputed", None

    def screen(self, at_most: float = math.inf) -> None:
        with self._recording():
            evidence, supply = self.evidence, self.feed.source.supply
            wanted = supply if self.has_fixed_draws else self.case.screening_draws()
            self.planned = int(min(wanted, at_most))
            in_hand = len(self.feed.early)
            while self.draws < (until := min(self.planned, max(self._affordable, in_hand))):
                self._draw(max(self.draws, min(self.planned // 4, 125)), until)
            if self.draws < self.planned:
                self.thinned_from, self.planned = self.planned, self.draws
            if self.has_fixed_draws:
                evidence.last_look(self.budget.rest())
                self.suspected = evidence.suspected(effort.SAVED_EVIDENCE, effort.SAVED_SUSPICION)
            self.status, self.note = "screened", ""

    @property
    def _affordable(self) -> float:
        """The draws that fit in its slot. It has them again to follow a slight suspicion."""
        return max(np.floor(self.feed.results_within(self.slot)), effort.LEAST_SCREEN)

    @property
    def _aside(self) -> float:
        """The seconds for a trace, and again for chosen words."""
        if self.slot == math.inf:
            return math.inf
        return min(effort.TRACED_SLOTS * self.slot, effort.STEP_TIME * self.session.options.seconds)

    def trace(self) -> None:
        """Compare the exact law with the claim. Real draws must then `confirm` a difference."""
        if not self._may_be_of_its_law:
            return
        try:
            checks = self.evidence.checks
            law = traced(self.case, checks, self.chunks, self._draws_in_all, self._aside)
            self.gaps = law.gaps(checks)
        except Untraceable as reason:
            self.untraced = str(reason)
        except (Stuck, MemoryError) as mishap:
            self.untraced = f"a traced call {_in_words(mishap)}"

    @property
    def _draws_in_all(self) -> int:
        """In the core, the draws that a pass takes. A looser tolerance does not shorten a trace."""
        if not self.input.core:
            return self.draws
        tolerance = min(self.session.options.tolerance, Options.tolerance)
        needed = self.evidence.draws_needed(tolerance) // 2  # as that estimate errs high
        return max(self.draws, needed, effort.LEAST_TRACED_CORE)

    def confirm(self) -> None:
        """A traced difference stands unless real draws favour the claim, or belie the trace."""
        gaps, finding = self.gaps, self.traced_finding
        if not gaps or not finding:
            return
        odds = sum(map(gaps.odds_for_the_claim, self.chunks))
        for_the_trace, for_the_claim = math.log(self.budget.alpha), -math.log(DOUBT)
        with self._recording():
            while for_the_trace < odds < for_the_claim:
                if self.draws >= CONFIRMING_DRAWS or self.finding:
                    break
                self._draw(self.draws // 4, until=CONFIRMING_DRAWS)
                odds += gaps.odds_for_the_claim(self.chunks[-1])
        if odds >= for_the_claim:
            self.gaps, self.untraced = None, "real draws favour the claim over the traced law"
        elif self._may_be_of_its_law and gaps.law.is_borne_out(self.chunks):
            self.status, self.finding = "failed", finding

    def follow(self, threshold: float = effort.SUSPICIOUS, chases: bool = True) -> None:
        """Draw on while there is reason to suspect a fault.

        Unless it `chases`, it stops early where a failure is still far off.
        """
        with self._recording():
            while self._is_open and (suspicion := self.evidence.suspicion) > threshold:
                if suspicion > self.last_suspicion:
                    self.rose_at = self.draws
                self.last_suspicion = suspicion
                # Chance leaves one standing for good, if its quantity has stopped coming up.
                if self.draws >= max(effort.STALE * self.rose_at, effort.LONG_CHASE_DRAWS):
                    break
                is_lingering = suspicion > effort.LINGERING
                if not chases and self.evidence.nearness < 0.5:
                    most = effort.BRIEF_CHASE * self.planned
                elif is_lingering:
                    most = max(effort.LONG_CHASE * self.planned, effort.LONG_CHASE_DRAWS)
                else:
                    most = effort.CHASE * self.planned
                if not is_lingering and not self.input.core:  # whose draws are needed anyway
                    most = int(min(most, self.planned + self._affordable))
                if self.draws >= most:
                    if chases and is_lingering:
                        self.suspected = self.evidence.suspected(effort.LINGERING, effort.LINGERING)
                    break
                self._draw(self.draws // 2)

    def deepen(self, by_trace: bool = False) -> None:
        """Draw until a core input is within the tolerance, and no suspicion is left.

        If it may pass `by_trace`, fewer draws do, so long as they bear the trace out.
        """
        if not self.is_pending:
            return
        self.is_deepened = True
        evidence, tolerance = self.evidence, self.session.options.tolerance
        with self._recording():
            if by_trace and self._confirms_its_trace():
                self.status, self.rests_on_trace = "passed", True
                return
            most = effort.CHASE * max(evidence.draws_needed(tolerance), self.draws)
            while not evidence.is_within(tolerance) and self._is_open and self.draws < most:
                halfway = evidence.draws_needed(tolerance) // 2 - self.draws
                self._draw(max(min(halfway, self.draws), self.draws // 8))
            is_within = self.status == "screened" and evidence.is_within(tolerance)
            self.planned = max(self.draws, 1)
            self.follow(effort.LINGERING)
            if is_within and self.status == "screened" and not self.suspected:
                self.status = "passed"

    def _confirms_its_trace(self) -> bool:
        """Any doubt, or any sign that calls change the sampler, earns all the draws."""
        assert self.gaps
        function, tolerance = self.kind.subject.function, self.session.options.tolerance
        if not (before := fingerprint(function)):
            return False
        rules = [limit for limit in self.evidence.limits if limit.is_rule]  # which no trace shows
        wanted = [effort.CONFIRMING * self._draws_needed, self.draws + effort.LEAST_SCREEN]
        until = max(wanted + [rule.draws_needed(tolerance) for rule in rules])
        while self.draws < until:
            self._draw(self.draws, until=math.ceil(until))
        return (
            fingerprint(function) == before
            and self.evidence.suspicion <= effort.UNSUSPICIOUS
            and all(rule.is_within(tolerance) for rule in rules)
            and self.gaps.law.is_borne_out(self.chunks)
        )

    def _draw(self, count: int, until: float = math.inf) -> None:
        evidence = self.evidence
        if evidence.nearness > 1 / 3:  # look more often, the nearer a failure is
            count = min(count, self.draws // 16)
        most = min(evidence.largest_chunk, math.inf if self.draws else self.case.first_chunk)
        batches = self.case.drawn(int(min(max(count, 4), most, until - self.draws)))
        self.draws += batches.count
        if self.case.keeps_draws:
            self.chunks.append(batches.only(slice(None)) if batches.units is None else batches)
        evidence.add(batches)
        # A chunk that is cut short may fail a sampler, but never pass it.
        self.kind.subject.meter.check()

    @contextmanager
    def _recording(self) -> Iterator[None]:
        """Record whatever ends the work on this input early."""
        try:
            with self.session.clock.watching():  # at large n, our own work takes seconds
                yield
        except Fault as fault:
            self.status, self.finding, self.note = "failed", fault.finding, ""
        except (Unsupported, Unchecked) as reason:
            self.status = "unsupported" if isinstance(reason, Unsupported) else "unchecked"
            self.note, self.ending = str(reason), reason.with_traceback(None)
        except (MemoryError, Stuck) as mishap:
            self.status, self.note = "unchecked", f"a call {_in_words(mishap)}"
            self.ending = type(mishap)()


def _in_words(mishap: Stuck | MemoryError) -> str:
    return "timed out" if isinstance(mishap, Stuck) else "ran out of memory"
