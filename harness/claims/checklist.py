"""Which checks a claim about batches calls for."""

from dataclasses import dataclass

import numpy as np

from batchproof.checks.check import ROUNDING, Check, View
from batchproof.checks.crowding import Crowding
from batchproof.checks.dependence import Echoes, Lags, Reruns
from batchproof.checks.exchangeable import OwnCatchingUp, OwnEchoes, OwnOverlaps
from batchproof.checks.forecasts import CatchingUp, Overlaps, Scatter
from batchproof.checks.likeness import (
    Balance,
    Clumping,
    Companions,
    Copies,
    LikePools,
    Twins,
)
from batchproof.checks.misplaced import MAX_SIGNED, misplaced_share
from batchproof.checks.moments import Items, Pairs, Patterns, Places, Sizes
from batchproof.checks.observations import Batches, of_lists
from batchproof.checks.outcomes import Spread, WholeBatches
from batchproof.checks.overdue import Faint, LikeOverdue, Overdue
from batchproof.checks.pools import Groups, Pools, Stretches
from batchproof.checks.rules import WellFormed
from batchproof.checks.views import (
    EACH_BATCH,
    FULL_BATCHES,
    PLACES,
    SOME_BATCHES,
    SPREAD_BATCHES,
    of_rank,
)
from batchproof.impls import Design
from batchproof.oracle.values import Array

from .claim import PAIR_LIMIT, Claim

POOLED_FROM = 32  # items
MAX_SCREENED_IN_FULL = 1 << 18  # items
MAX_RANKED_ITEMS = 1 << 21  # over all ranks, up to which each item is tested on each
MAX_BOUNDED_PLACES = 12  # items, up to which a pass bounds each tested place of an epoch


@dataclass(frozen=True, kw_only=True)
class Terms:
    """What the checks of one input are built with, beside its claim."""

    allow: float
    alpha: float  # for any bound on the side that a check relies on
    rng: np.random.Generator
    core: bool = True  # whether a pass must bound the errors here
    in_epochs: bool = False
    is_saved: bool = False
    ranks: int = 0
    groups: Array | None = None  # a label for each item


def law_checks(claim: Claim, terms: Terms) -> list[Check]:
    if terms.in_epochs:
        return _epoch_checks(claim, terms)
    if claim.n > MAX_SCREENED_IN_FULL and not terms.core:
        return _glance_checks(claim, terms)
    checks = [form(claim), *_means(claim, terms, terms.core), *_shapes(claim, terms)]
    return [*checks, *_totals(claim, terms), *independence(claim, terms)]


def _epoch_checks(claim: Claim, terms: Terms) -> list[Check]:
    """An epoch is one observation: the mean of its batches, or the batch at one of its places."""
    checks = [form(claim), *_of_each_rank(claim, terms)]
    pooled = [*_by_group(claim, terms), *_means(claim, terms, terms.core), *_totals(claim, terms)]
    if not claim.is_independent:  # it comes first, as the plainest account of a repeat
        pooled.insert(
            0, Crowding(claim.inclusion, claim.reach * claim.top, claim.origin, terms.allow)
        )
    checks += seen_through(FULL_BATCHES, pooled)
    if claim.n >= POOLED_FROM:
        checks += seen_through(EACH_BATCH, [Overdue(claim.inclusion, terms.allow)])
    for place in PLACES:
        at_place = _means(claim, terms, core=terms.core and claim.n <= MAX_BOUNDED_PLACES)
        checks += seen_through(
            place, [*at_place, *_pools(claim, terms), *_recurrences(claim, terms)]
        )
    if not claim.is_independent:
        return checks + seen_through(SPREAD_BATCHES, _shapes(claim, terms))
    # Under such a law the batches of an epoch are independent too.
    checks += seen_through(SOME_BATCHES, _shapes(claim, terms))
    return checks + seen_through(EACH_BATCH, independence(claim, terms))


def _of_each_rank(claim: Claim, terms: Terms) -> list[Check]:
    """Errors on two ranks may cancel, and a finding should say whose it is."""
    checks: list[Check] = []
    for rank in range(terms.ranks if terms.ranks > 1 else 0):
        own: list[Check] = [*_by_group(claim, terms), *_pools(claim, terms)]
        if claim.n * terms.ranks <= MAX_RANKED_ITEMS:
            own.append(items := Items(claim.inclusion, claim.top, claim.origin, terms.allow))
            items.limited = ""
        for check in own:
            check.share /= terms.ranks
        checks += seen_through(of_rank(rank), own)
    return checks


def _by_group(claim: Claim, terms: Terms) -> list[Pools]:
    given = claim.inclusion, claim.top, claim.reach, claim.origin, terms.allow
    return [] if terms.groups is None else [Groups(terms.groups, *given)]


def seen_through(view: View, checks: list[Check]) -> list[Check]:
    for check in checks:
        check.view = view
    return checks


def form(claim: Claim) -> Check:
    return WellFormed(claim.inclusion > 0, claim.size or 0, claim.longest, claim.distinct)


def _means(claim: Claim, terms: Terms, core: bool) -> list[Check]:
    """The quantities whose expected values the claim gives."""
    inclusion, origin, allow = claim.inclusion, claim.origin, terms.allow
    moments: list[Items | Pairs] = [Items(inclusion, claim.top, origin, allow)]
    if claim.pairs is not None and claim.longest > 1 and claim.n <= PAIR_LIMIT:
        moments.append(Pairs(inclusion, claim.pairs, claim.top, origin, allow))
    for check in moments:
        check.limited = check.limited if core else ""
    checks: list[Check] = [*moments]
    if (places := claim.places) is not None:
        checks.append(Places(places, "a closed form", allow))
    if claim.order == "shuffled" and claim.longest > 1:
        checks.append(Patterns(claim.longest, allow))
    if listed := claim.outcomes:
        batches = of_lists(listed.batches, claim.n)
        outcomes = WholeBatches(batches, listed.probabilities, claim.lists_orders, allow)
        checks += [outcomes, Spread(outcomes)]
    if (sizes := claim.sizes) is not None:
        checks.append(Sizes(sizes, allow))
    return checks


def _totals(claim: Claim, terms: Terms) -> list[Check]:
    """The checks of how often each item has come in all."""
    given = claim.inclusion, claim.top, claim.reach
    checks: list[Check] = [misplaced_share(*given, terms.allow), Faint(claim.inclusion)]
    if claim.n > MAX_SIGNED:
        checks.append(Scatter(claim.inclusion, claim.reach, claim.origin, terms.allow))
    return checks


def _pools(claim: Claim, terms: Terms) -> list[Pools]:
    given = claim.inclusion, claim.top, claim.reach, claim.origin, terms.allow
    return [Stretches(*given)] if claim.n >= POOLED_FROM else []


def _shapes(claim: Claim, terms: Terms) -> list[Check]:
    """Counts in pools and, under a whole law, any feature beside that of the design's own draws."""
    inclusion, allow = claim.inclusion, terms.allow
    pools = [*_by_group(claim, terms), *_pools(claim, terms)]
    overdue = [Overdue(inclusion, allow)] if claim.n >= POOLED_FROM else []
    if not (design := claim.design) or (claim.outcomes is not None and claim.n < POOLED_FROM):
        return [*pools, *overdue]

    twins = _twins(design, terms)
    checks: list[Check] = [*pools, *overdue]
    checks += [] if claim.distinct else [Copies(twins, allow)]
    checks += [Balance(groups, twins) for groups in pools if isinstance(groups, Groups)]
    checks += [LikePools(one, twins) for one in pools]
    checks += [LikeOverdue(one, twins, allow) for one in overdue]
    checks.append(Clumping(inclusion, twins, allow))
    if claim.is_independent or not terms.in_epochs:
        checks.append(Reruns(twins, allow))
    if claim.pairs is None and claim.longest > 1:
        checks.append(Companions(claim.n, twins, allow))
    return checks


def _twins(design: Design, terms: Terms) -> Twins:
    def draw(batches: Batches) -> Batches:
        return of_lists(design.sample(len(batches), terms.rng), design.n)

    return Twins(draw, "the claimed design's own draws")


def _glance_checks(claim: Claim, terms: Terms) -> list[Check]:
    """A few draws from millions of items show only in pools, and every other check costs O(n)."""
    (pools,) = _pools(claim, terms)
    likeness = [LikePools(pools, _twins(claim.design, terms))] if claim.design else []
    return [form(claim), pools, *likeness]


def independence(claim: Claim, terms: Terms) -> list[Check]:
    """Tests that single batches do not depend on the ones before."""
    given = claim.inclusion, claim.reach, claim.origin, terms.allow
    # Among a few items, any overlap shows in how often whole batches come again.
    overlaps = [Overlaps(*given)] if claim.n > MAX_SIGNED else []
    return [*_recurrences(claim, terms), *overlaps, CatchingUp(*given)]


def _recurrences(claim: Claim, terms: Terms) -> list[Check]:
    return [Lags(), Echoes(_likeliest(claim) + terms.allow, _damning(terms))]


def lawless_independence(n: int, k: int, terms: Terms) -> list[Check]:
    """The same tests, where nothing is claimed of single batches."""
    echoes = OwnEchoes(terms.alpha, _damning(terms))
    return [Lags(), echoes, OwnOverlaps(n, k, ROUNDING), OwnCatchingUp(n, k, ROUNDING)]


def _damning(terms: Terms) -> float:
    """Log evidence that counts as shown at once, whatever share of the budget its check has."""
    return np.log(1000 / terms.alpha)


def _likeliest(claim: Claim) -> float:
    """A probability that no outcome exceeds."""
    if claim.outcomes is not None and not claim.lists_orders:
        return float(claim.outcomes.probabilities.max())
    if claim.size is None:
        return float(np.maximum(claim.inclusion, 1 - claim.inclusion).min())
    # A batch is no likelier than the least likely of its items.
    rank = -claim.size if claim.distinct else -1
    return float(np.partition(claim.inclusion, rank)[rank])
