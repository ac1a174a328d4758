"""Judging a traced law against a claim."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from batchproof.claim import Claim
from batchproof.oracle.values import Floats
from batchproof.tracing import Trace

from .batches import Batches, padded
from .report import Finding

ROUNDING = 1e-13  # of the traced masses and the claim's numbers together
ASSUMPTIONS = (
    "floats act as real numbers, the random functions that it calls follow their documented laws, "
    "and it keeps no state between calls"
)


@dataclass(frozen=True, eq=False)
class Comparison:
    """The distance is at least `distance`. For a whole law it is at most that plus `untraced`."""

    trace: Trace
    claim: Claim

    @cached_property
    def _formed(self) -> tuple[Batches, Floats]:
        """The well-formed batches, and their masses."""
        kept = {batch: mass for batch, mass in self.trace.masses.items() if batch is not None}
        rows = padded([np.array(batch, dtype=np.int64) for batch in kept or [()]], self.claim.n)[0]
        return Batches(rows, self.claim.n), np.array(list(kept.values()) or [0.0])

    @cached_property
    def inclusion(self) -> Floats:
        batches, masses = self._formed
        return masses @ batches.counts

    @cached_property
    def pairs(self) -> Floats:
        batches, masses = self._formed
        return batches.counts.T * masses @ batches.counts

    @cached_property
    def _gaps(self) -> list[tuple[float, Finding]]:
        """Each view of the law gives a lower bound on the distance. The plainest come first."""
        claim, untraced, gaps = self.claim, self.trace.untraced, []
        top = 1 if claim.distinct else claim.longest

        def view(kind: str, what: str, seen: Floats, due: Floats, most: float) -> None:
            errors = np.maximum((seen - due) / most, (due - seen) / most - untraced)
            worst = np.unravel_index(errors.argmax(), errors.shape)
            finding = Finding.exact(kind, what.format(*worst), seen[worst], due[worst])
            gaps.append((errors[worst], finding))

        broken = self.trace.masses.get(None, 0.0)
        what = "The probability that a call raises, or gives a malformed batch,"
        gaps.append((broken, Finding.exact("outcome", what, broken, 0)))
        view("inclusion", "The inclusion of item {}", self.inclusion, claim.inclusion, top)
        if claim.pairs is not None:
            view(
                "pair",
                "The rate at which items {} and {} come together",
                self.pairs,
                claim.pairs,
                top**2,
            )
        if (places := claim.places) is not None:
            batches, masses = self._formed
            seen = [np.bincount(column, masses, claim.n + 1)[:-1] for column in batches.rows.T]
            if len(seen) >= len(places):
                view(
                    "order",
                    "The probability that place {} holds item {}",
                    np.array(seen[: len(places)]),
                    places,
                    1,
                )
        if (due := claim.outcomes) is not None:
            gaps.append(self._whole_law(due.as_dict(), broken))
        return gaps

    def _whole_law(self, due: dict[tuple[int, ...], float], broken: float) -> tuple[float, Finding]:
        seen: dict[tuple[int, ...], float] = {}
        for batch, mass in self.trace.masses.items():
            if batch is not None:
                outcome = batch if self.claim.lists_orders else tuple(sorted(batch))
                seen[outcome] = seen.get(outcome, 0) + mass
        excess = {outcome: mass - due.get(outcome, 0) for outcome, mass in seen.items()}
        worst = max(excess, key=excess.__getitem__, default=())
        what = f"The probability of the batch {list(worst)}"
        finding = Finding.exact("outcome", what, seen.get(worst, 0), due.get(worst, 0))
        return broken + sum(max(gap, 0) for gap in excess.values()), finding

    @property
    def distance(self) -> float:
        return float(max(gap for gap, _ in self._gaps))

    def finding(self, allow: float) -> Finding | None:
        """The plainest view that shows a good part of the distance, if that is above `allow`."""
        if self.distance <= allow + ROUNDING:
            return None
        return next(finding for gap, finding in self._gaps if gap >= self.distance / 4)

    def __str__(self) -> str:
        untraced = self.trace.untraced
        is_whole = self.claim.outcomes is not None and untraced < max(
            self.distance / 1000, ROUNDING
        )
        rest = f", with a mass of {untraced:.1g} untraced" if untraced > ROUNDING else ""
        return f"{'' if is_whole else 'at least '}{self.distance:.3g} in total variation{rest}"
