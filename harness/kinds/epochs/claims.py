"""Claims about whole epochs, over all ranks."""

import numpy as np

from batchproof.checks.check import Check
from batchproof.checks.dependence import Lags
from batchproof.checks.moments import Items
from batchproof.claims.checklist import Terms
from batchproof.claims.claim import Claim
from batchproof.claims.entry import Entry
from batchproof.kinds.epochs.checks.rules import EachOnce, EvenSteps, NearlyOnce
from batchproof.kinds.epochs.checks.same_order import SameOrder
from batchproof.kinds.epochs.checks.shuffling import Mixing
from batchproof.kinds.epochs.checks.views import PLACES
from batchproof.oracle import InputError
from batchproof.oracle.values import Floats

from .checklist import seen_through

MAX_PLACED = 64  # items, up to which each one's chance of being in some batches is tested


def _alike(weights: Floats, k: int) -> Claim:
    """What either claim says of one full batch, if it is shuffled."""
    inclusion = np.full(len(weights), k / len(weights))
    return Claim(inclusion, size=k, distinct=False, origin="the claim's definition")


def _each_once(claim: Claim, terms: Terms) -> list[Check]:
    if claim.order:
        raise InputError("`each-once` allows any order. Claim `shuffle`, or leave out `ordered`.")
    return [EachOnce(terms.is_saved)]


def _shuffle(claim: Claim, terms: Terms) -> list[Check]:
    k = claim.longest
    checks: list[Check] = [EvenSteps(k, terms.is_saved), NearlyOnce(k, terms.is_saved)]
    checks += [SameOrder(claim.n, terms.allow), Mixing(terms.allow, ordered=bool(claim.order))]
    for place in PLACES if claim.n <= MAX_PLACED else []:
        items = Items(claim.inclusion, k, claim.origin, terms.allow)
        items.is_needed, items.share = False, 0.5
        checks += seen_through(place, [items, Lags()] if place is PLACES[0] else [items])
    return checks


class WholeEpochs(Entry):
    def require_batches(self) -> None:
        raise InputError(
            f"{self.name} is a claim about epochs. Give a loader, or Epochs(build), where "
            "build(weights, k, rng) gives an iterable of batches."
        )

    def require_groups(self) -> None:
        raise InputError(f"Under {self.name} each group gets its share. Leave out groups=.")


EACH_ONCE = WholeEpochs(
    "each-once", _alike, "ones", repeats=True, checks=_each_once, is_traced=False
)
EPOCHS = [EACH_ONCE, WholeEpochs("shuffle", _alike, "ones", repeats=True, checks=_shuffle)]
