"""A sampler's traced law: how far it is from the claim, and whether real draws bear it out."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from batchproof.checks.check import ROUNDING, Check
from batchproof.checks.means import Gap, Means
from batchproof.checks.observations import Batches
from batchproof.checks.outcomes import WholeBatches
from batchproof.findings import Finding

from .evidence import located
from .exact_epochs import WHOLE_EPOCHS, EpochLaw, shown

MAX_TRACED_ITEMS = 20
TRACE_ROUNDING = 1e-13  # of the traced masses and the claim's numbers together
DOUBT = 1e-3  # odds against a trace, at which real draws overturn it


@dataclass(frozen=True, eq=False)
class ExactLaw:
    """The traced batches as one observation, and the mass that may lie anywhere.

    For a loader they are the mean over its `epochs`. Only a trace can make the `further` checks.
    """

    batches: Batches
    untraced: float
    relies_on: list[str]
    epochs: EpochLaw | None = None
    further: list[Means] = field(default_factory=list)

    def gaps(self, checks: list[Check]) -> "Gaps":
        means = [check for check in checks if isinstance(check, Means)]
        if self.epochs:
            means = list(filter(self.epochs.serves, means))
        return Gaps(self, [self._gap(check) for check in means + self.further])

    def _gap(self, check: Means) -> Gap:
        law = self.epochs.through(check.view) if self.epochs else self.batches
        gap = check.gap(law, self.untraced)
        return replace(gap, finding=located(check, gap.finding))

    def is_borne_out(self, lots: Iterable[Batches]) -> bool:
        """Whether real draws could have come from this law."""
        law = self.batches
        if self.epochs:
            law, lots = self.epochs.through(WHOLE_EPOCHS), map(WHOLE_EPOCHS.select, lots)
        assert law.masses is not None
        outcomes = WholeBatches(law, law.masses, False, self.untraced + ROUNDING)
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
        lot = shown(lot, gap.check.view)
        hits = gap.check.totals(lot)[0][gap.indices].sum() / gap.top
        seen, due = np.clip([gap.seen, gap.due], 1e-300, 1 - 1e-16)
        return hits * np.log(due / seen) + (lot.count - hits) * (np.log1p(-due) - np.log1p(-seen))

    @property
    def is_whole(self) -> bool:
        """Whether `distance` is the distance itself."""
        lists_all = any(isinstance(gap.check, WholeBatches) for gap in self.gaps)
        if self.law.epochs:  # of which a law of batches fixes only a part
            lists_all = bool(self.law.further)
        return lists_all and self.law.untraced < max(self.distance / 1000, TRACE_ROUNDING)
