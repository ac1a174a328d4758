"""Claims about whole epochs, over all ranks."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from batchproof.checks.check import Check
from batchproof.checks.dependence import Lags
from batchproof.checks.moments import Items
from batchproof.claims.checklist import Terms
from batchproof.claims.claim import Claim
from batchproof.claims.entry import Entry
from batchproof.kinds.epochs.checks.coverage import Coverage, SameRemainder
from batchproof.kinds.epochs.checks.same_order import FrozenRank, NewOrder, SameOrder
from batchproof.kinds.epochs.checks.shuffling import Mixing
from batchproof.kinds.epochs.checks.steps import EqualSteps, FullBatches, UnequalSteps
from batchproof.kinds.epochs.checks.views import PLACES
from batchproof.oracle import InputError, inputs
from batchproof.oracle.values import Floats

from .checklist import seen_through

MAX_PLACED = 64  # items, up to which each one's chance of being in some batches is tested


@dataclass(frozen=True)
class Passes:
    """What a loader promises of each epoch, over all its ranks.

    remainder:    how many items may be dropped or repeated: a number, or "last-step" for fewer
                  than the ranks times the largest batch.
    equal_steps:  every rank takes as many steps.
    order:        "any"; "changes", so that no epoch repeats an earlier one; or "random".
    full_batches: every batch has k items, but for a rank's last.
    """

    remainder: int | Literal["last-step"] = 0
    equal_steps: bool = False
    order: Literal["any", "changes", "random"] = "any"
    full_batches: bool = False

    def __post_init__(self) -> None:
        if self.remainder not in (0, "last-step"):
            inputs.whole(self.remainder, 'remainder, unless it is 0 or "last-step",')
        if {self.equal_steps, self.full_batches} - {True, False}:
            raise InputError("equal_steps and full_batches must be True or False.")
        if self.order not in ("any", "changes", "random"):
            raise InputError(f'order is {self.order!r}, but must be "any", "changes" or "random".')

    @property
    def entry(self) -> WholeEpochs:
        return WholeEpochs(
            name=next((name for name, one in NAMED.items() if one == self), repr(self)),
            build=alike,
            given="ones",
            repeats=True,
            checks=self._checks,
            is_traced=self.order == "random" and self.full_batches,
            passes=self,
        )

    def _checks(self, claim: Claim, terms: Terms) -> list[Check]:
        return self.checks(claim.n, claim.longest, bool(claim.order), terms)

    def checks(self, n: int, k: int, ordered: bool, terms: Terms) -> list[Check]:
        if ordered and self.order != "random":
            raise InputError("`ordered` is about a random order. Claim `shuffle`, or leave it out.")
        checks: list[Check] = [EqualSteps(terms.is_saved) if self.equal_steps else UnequalSteps()]
        if self.full_batches:
            checks.append(FullBatches(k, terms.is_saved))
        checks.append(Coverage(self.remainder, k, self.full_batches, terms.is_saved))
        if self.order == "changes":
            checks += [NewOrder(terms.allow), FrozenRank(), SameRemainder()]
        if self.order == "random":
            checks += [SameOrder(terms.allow), Mixing(terms.allow, ordered)]
            if self.full_batches and n <= MAX_PLACED:
                checks += _at_places(alike(np.ones(n), k), terms)
        return checks


def alike(weights: Floats, k: int) -> Claim:
    """What a shuffle says of one full batch."""
    inclusion = np.full(len(weights), k / len(weights))
    return Claim(inclusion, size=k, distinct=False, origin="the claim's definition")


def _at_places(claim: Claim, terms: Terms) -> list[Check]:
    checks: list[Check] = []
    for place in PLACES:
        items = Items(claim.inclusion, claim.longest, claim.origin, terms.allow)
        items.is_needed, items.share = False, 0.5
        checks += seen_through(place, [items, Lags()] if place is PLACES[0] else [items])
    return checks


@dataclass(frozen=True)
class WholeEpochs(Entry):
    passes: Passes = Passes()

    def require_batches(self) -> None:
        raise InputError(
            f"{self.name} is a claim about epochs. Give a loader, or Epochs(build), where "
            "build(weights, k, rng) gives an iterable of batches."
        )

    def require_groups(self) -> None:
        raise InputError(f"Under {self.name} each group gets its share. Leave out groups=.")


# The strictest comes first.
NAMED = {
    "shuffle": Passes("last-step", equal_steps=True, order="random", full_batches=True),
    "training": Passes("last-step", equal_steps=True, order="changes"),
    "each-once": Passes(),
}
