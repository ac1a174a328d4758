"""Claims about whole epochs, over all ranks."""

import numpy as np

from batchproof.checks.check import Check
from batchproof.checks.dependence import Lags
from batchproof.checks.epochs import EachOnce, EvenSteps, NearlyOnce
from batchproof.checks.moments import Items
from batchproof.checks.same_order import SameOrder
from batchproof.checks.shuffling import Mixing
from batchproof.checks.views import PLACES
from batchproof.oracle import InputError
from batchproof.oracle.values import Floats

from .checklist import Terms, seen_through
from .claim import Claim
from .entry import Entry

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
        items.limited, items.share = "", 0.5
        checks += seen_through(place, [items, Lags()] if place is PLACES[0] else [items])
    return checks


EPOCHS = [
    Entry(name, _alike, "ones", repeats=True, checks=checks, is_traced=is_traced, of_epochs=True)
    for name, checks, is_traced in [("each-once", _each_once, False), ("shuffle", _shuffle, True)]
]
