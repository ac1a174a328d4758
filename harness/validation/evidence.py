"""All the tests of one claim at one input, under one error budget."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from batchproof.claim import PAIR_LIMIT, Claim
from batchproof.oracle.laws import MultinomialLaw, PoissonLaw
from batchproof.oracle.values import Array

from .batches import checked
from .dependence import Echoes, Lags
from .measures import Items, Measures, Pairs, Places, Sizes
from .outcomes import Outcomes, Spread
from .pools import Pools, Repeats, Tails
from .report import Fault, Moments

CONFIDENCE = 0.99
ROUNDING = 1e-12  # what the claim's own float64 numbers may be off by
SUSPICIOUS = 0.1  # an e-value from which more draws are worth their time
POOLED_FROM = 32  # items
MAX_CELLS = 1 << 22  # in the arrays made from one lot of draws


class Evidence:
    """Takes draws a lot at a time. A right sampler ever raises a Fault with probability ≤ alpha."""

    def __init__(self, claim: Claim, alpha: float, allow: float) -> None:
        self.claim, self.alpha, self.allow = claim, alpha, allow + ROUNDING
        self.draws, self.log_evalue = 0, -np.inf
        self.families: list[Measures] = [Items(claim)]
        self.unchecked: list[str] = []
        width = claim.longest
        if claim.longest > 1 and claim.n > PAIR_LIMIT and (claim.law or claim.pairs is not None):
            self.unchecked.append(f"pairs, above {PAIR_LIMIT:,} items")
        elif claim.longest > 1 and claim.pairs is not None:
            self.families.append(Pairs(claim, claim.pairs))
            width = max(width, claim.n)
        self.outcomes = claim.outcomes and Outcomes(claim.outcomes, claim.n, claim.lists_orders)
        if self.outcomes:
            self.families += [self.outcomes, Spread(self.outcomes)]
        if claim.n >= POOLED_FROM:
            self.families.append(pools := Pools(claim))
            self.families += [Tails(pools)] if claim.law and claim.law.negatively_associated else []
            width = max(width, 400)
            if isinstance(claim.law, MultinomialLaw):
                self.families.append(Repeats(claim.inclusion, claim.longest))
        if isinstance(claim.law, PoissonLaw):
            self.families.append(Sizes(claim.law, claim.inclusion))
        if claim.places is not None:
            self.families.append(Places(claim.places))
        # Any share of the budget is above 1/1000.
        self.families += [Lags(), Echoes(claim, self.allow, np.log(1000 / alpha))]
        self.largest_lot = max(min(MAX_CELLS // width, 1 << 16), 1)

    def next_lot(self, planned: int) -> int:
        """How many draws to take before the next look: fewer, the nearer a failure is."""
        if self.draws < planned:
            lot = min(max(self.draws, planned // 8, 4), planned - self.draws)
        else:
            lot = max(self.draws // (24 if self.log_evalue > -np.log(self.alpha) / 3 else 4), 4)
        return min(lot, self.largest_lot)

    def add(self, draws: Sequence[Any] | Array) -> None:
        batches = checked(draws, self.claim)
        self.draws += len(batches)
        shares = sum(family.share for family in self.families)
        self.log_evalue = -np.inf
        for family in self.families:
            family.add(batches)
        for family in self.families:
            evidence, index = family.strongest(self.allow)
            self.log_evalue = max(self.log_evalue, evidence + np.log(family.share / shares))
            if self.log_evalue >= -np.log(self.alpha):
                raise Fault(family.finding(index))

    def last_look(self, alpha: float) -> None:
        """Exact binomial tests, with a budget of their own.

        They need a number of draws that was fixed in advance, and then are stronger than the bets.
        """
        families = [family for family in self._promised if (family.tops == 1).all()]
        for family in families:
            chance, index = family.least_likely(self.allow)
            if chance <= alpha / len(families):
                raise Fault(family.finding(index))

    @property
    def is_suspicious(self) -> bool:
        return bool(self.log_evalue > np.log(SUSPICIOUS))

    @property
    def log_likelihood(self) -> float:
        """Of the draws under the whole law, if one is claimed."""
        if not self.outcomes:
            return -np.inf
        return float(self.outcomes.sums @ np.log(self.outcomes.due + self.allow))

    def moments(self) -> Moments:
        items, *pairs = self._promised
        seen = items.sums / items.draws
        seen_pairs = next((f.seen(seen) for f in pairs if isinstance(f, Pairs) and f.draws), None)
        return Moments(seen, items.due, seen_pairs, self.claim.pairs, items.draws)

    @property
    def _promised(self) -> list[Measures]:
        return [family for family in self.families if family.promised]

    def is_within(self, tolerance: float) -> bool:
        return all(family.is_within(tolerance, CONFIDENCE) for family in self._promised)

    def draws_needed(self, tolerance: float) -> int:
        return max(family.draws_needed(tolerance) for family in self._promised)

    def bound(self, tolerance: float) -> float:
        """The least tolerance that the draws so far would meet, to a few percent."""
        low, high = (tolerance / 1000, tolerance)
        if not self.is_within(tolerance):
            low, high = tolerance, max(family.tops.max() for family in self._promised)
        for _ in range(7):
            middle = np.sqrt(low * high)
            low, high = (low, middle) if self.is_within(middle) else (middle, high)
        return float(high)

    def promise(self, tolerance: float) -> str:
        """What a pass says, as the end of a sentence."""
        what = "inclusion or pair probability" if len(self._promised) > 1 else "inclusion"
        rest = "".join(f" Not checked: {unchecked}." for unchecked in self.unchecked)
        return f"no {what} is off by more than {tolerance:g}, at {CONFIDENCE:.0%} confidence.{rest}"

    def shortfall(self, tolerance: float) -> str:
        """Why these draws give no verdict, and what would."""
        reached = (
            f"{self.draws:,} draws show no fault, but bound the error only by "
            f"{self.bound(tolerance):.3g}, above the tolerance of {tolerance:g}."
        )
        if self.allow >= tolerance / 2:
            return f"{reached} A sampler may be off by allow, so set tolerance to twice that."
        needed = max(self.draws_needed(tolerance), 2 * self.draws)
        return f"{reached} A verdict takes about {needed:,} draws."
