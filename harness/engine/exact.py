"""A sampler's traced law: how far it is from the claim, and whether real draws bear it out."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from batchproof.checks.check import ROUNDING, Check
from batchproof.checks.means import Gap, Means
from batchproof.checks.observations import Batches, of_lists
from batchproof.checks.outcomes import WholeBatches
from batchproof.checks.rules import WellFormed
from batchproof.findings import Finding
from batchproof.oracle.values import stacked
from batchproof.sharing import ignoring_warnings
from batchproof.subjects.reading import WithValues
from batchproof.tracing import Untraceable

from .feed import Feed

CORE_PATHS, OTHER_PATHS = 3000, 400  # the most paths that are traced
MAX_TRACED_ITEMS = 20
TRACE_ROUNDING = 1e-13  # of the traced masses and the claim's numbers together
DOUBT = 1e-3  # odds against a trace, at which real draws overturn it


@dataclass(frozen=True, eq=False)
class ExactLaw:
    """The traced batches as one observation, and the mass that may lie anywhere."""

    batches: Batches
    untraced: float
    relies_on: list[str]

    def gaps(self, checks: list[Check]) -> "Gaps":
        means = (check for check in checks if isinstance(check, Means))
        return Gaps(self, [check.gap(self.batches, self.untraced) for check in means])

    def is_borne_out(self, lots: Iterable[Batches]) -> bool:
        """Whether real draws could have come from this law."""
        assert self.batches.masses is not None
        outcomes = WholeBatches(self.batches, self.batches.masses, False, self.untraced + ROUNDING)
        for lot in lots:
            outcomes.add(lot)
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

    def odds_for_the_claim(self, lot: Batches) -> float:
        """The log likelihood ratio of claim to trace, where the two differ most."""
        gap = self.widest
        hits = gap.check.totals(lot)[0][gap.indices].sum() / gap.top
        seen, due = np.clip([gap.seen, gap.due], 1e-300, 1 - 1e-16)
        return hits * np.log(due / seen) + (len(lot) - hits) * (np.log1p(-due) - np.log1p(-seen))

    @property
    def is_whole(self) -> bool:
        """Whether `distance` is the distance itself."""
        lists_all = any(isinstance(gap.check, WholeBatches) for gap in self.gaps)
        return lists_all and self.law.untraced < max(self.distance / 1000, TRACE_ROUNDING)


def traced(feed: Feed, checks: list[Check]) -> ExactLaw:
    """The sampler's law at this input, or raise Untraceable."""
    session, scenario = feed.session, feed.scenario
    if not session.options.trace:
        raise Untraceable("tracing is off")
    if not session.entry.is_traced:
        raise Untraceable("this claim is checked on real draws")
    if scenario.n > MAX_TRACED_ITEMS:
        raise Untraceable("the input is too large")
    sample, names = feed.source.traceable()
    forms, calls = [check for check in checks if isinstance(check, WellFormed)], 0

    @cache
    def formed(shape: tuple[int, ...], *entries: Any) -> tuple[int, ...]:
        batch = feed.read([np.reshape(entries, shape)])
        for form in forms:
            form.add(batch)
        return tuple(batch.rows[0].tolist())

    def call(rng: np.random.Generator) -> tuple[int, ...] | None:
        nonlocal calls
        calls += 1
        try:
            result = sample(rng)
            result = result[0] if isinstance(result, WithValues) else result
            return formed(result.shape, *result.ravel().tolist())
        except (Exception, SystemExit):
            return None  # which counts only once a real call does the same

    paths = CORE_PATHS if scenario.core else OTHER_PATHS
    with feed.watched("tracing", lambda: calls), ignoring_warnings:
        trace = session.tracer.trace(call, names, feed.stream.aside().rng, paths)
    batches = of_lists(stacked(list(trace.masses)), scenario.n)
    masses = np.array(list(trace.masses.values()))
    one = replace(batches, units=np.zeros(len(masses), dtype=np.int64), masses=masses)
    return ExactLaw(one, trace.untraced, sorted(trace.relies_on))
