"""A sampler's traced law: how far it is from the claim, and whether real draws bear it out."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from batchproof.checks.check import ROUNDING, WHOLE, Check, View
from batchproof.checks.means import Gap, Means
from batchproof.checks.observations import Batches
from batchproof.checks.outcomes import WholeBatches
from batchproof.findings import Finding
from batchproof.tracing import Trace

CONFIRMING_DRAWS = 20_000  # real ones, in which a traced difference may be overturned
TRACE_ROUNDING = 1e-13  # of the traced masses and the claim's numbers together
# A gap is scaled to lie from 0 to 1, and a misplaced share adds up to 20 of them.
COVERED = 100  # times the largest gap is more than any error that a pass bounds
DOUBT = 1e-3  # odds against a trace, at which real draws overturn it


@dataclass(frozen=True, eq=False)
class ExactLaw:
    """The traced outcomes as one observation, and the mass that may lie anywhere."""

    batches: Batches
    untraced: float
    relies_on: list[str]
    outcome = WHOLE  # the view that shows an observation as one outcome

    @classmethod
    def of(cls, outcomes: Batches, trace: Trace) -> Self:
        """`outcomes` has a row for each of the trace's masses."""
        masses = np.array(list(trace.masses.values()))
        one = replace(outcomes, units=np.zeros(len(masses), dtype=np.int64), masses=masses)
        return cls(one, trace.untraced, sorted(trace.relies_on))

    def gaps(self, checks: list[Check]) -> Gaps:
        means = self.served([check for check in checks if isinstance(check, Means)])
        gaps = (check.gap(self.through(check.view), self.untraced) for check in means)
        return Gaps(self, [replace(gap, finding=gap.check.located(gap.finding)) for gap in gaps])

    def served(self, checks: list[Means]) -> list[Means]:
        """Those that can be shown this law."""
        return checks

    def through(self, view: View) -> Batches:
        """What the view shows of the law."""
        return self.batches

    def lists_all(self, check: Check) -> bool:
        """Whether its gap is the distance itself, and not only a bound on that."""
        return isinstance(check, WholeBatches)

    def is_borne_out(self, chunks: Iterable[Batches]) -> bool:
        """Whether real draws could have come from this law."""
        law, chunks = self.through(self.outcome), map(self.outcome.of, chunks)
        assert law.masses is not None
        outcomes = WholeBatches(law, law.masses, False, self.untraced + ROUNDING)
        for chunk in chunks:
            outcomes.add(chunk)
        evidence = outcomes.evidence()
        return bool(evidence.max() - np.log(len(evidence)) < -np.log(DOUBT))


@dataclass(frozen=True, eq=False)
class Gaps:
    """Each check gives a lower bound on the distance from the claim. The plainest come first."""

    law: ExactLaw
    gaps: list[Gap]

    @cached_property
    def widest(self) -> Gap:
        return max(self.gaps, key=lambda gap: gap.distance)

    @property
    def distance(self) -> float:
        return float(self.widest.distance)

    def finding(self, allow: float) -> Finding | None:
        """The plainest view that shows a good part of the distance, if that is above `allow`."""
        if self.distance <= allow + TRACE_ROUNDING:
            return None
        return next(gap.finding for gap in self.gaps if gap.distance >= self.distance / 4)

    def odds_for_the_claim(self, chunk: Batches) -> float:
        """The log likelihood ratio of claim to trace, where the two differ most."""
        gap = self.widest
        chunk = gap.check.view.of(chunk)
        hits = gap.check.totals(chunk)[0][gap.indices].sum() / gap.max_count
        seen, due = np.clip([gap.seen, gap.due], 1e-300, 1 - 1e-16)
        return hits * np.log(due / seen) + (chunk.count - hits) * (np.log1p(-due) - np.log1p(-seen))

    @property
    def is_whole(self) -> bool:
        """Whether `distance` is the distance itself."""
        lists_all = any(self.law.lists_all(gap.check) for gap in self.gaps)
        return lists_all and self.law.untraced < max(self.distance / 1000, TRACE_ROUNDING)
