"""Which checks a claim about batches calls for."""

from dataclasses import dataclass

import numpy as np

from batchproof.checks.check import ROUNDING, Check
from batchproof.checks.dependence import Echoes, Lags, Reruns
from batchproof.checks.exchangeable import OwnCatchingUp, OwnEchoes, OwnOverlaps
from batchproof.checks.forecasts import CatchingUp, Overlaps, Scatter
from batchproof.checks.likeness import Balance, Clumping, Companions, Copies, LikePools, References
from batchproof.checks.misplaced import MAX_SIGNED, misplaced_share
from batchproof.checks.moments import Items, Pairs, Patterns, Places, Sizes
from batchproof.checks.observations import Batches, of_lists
from batchproof.checks.outcomes import Spread, WholeBatches
from batchproof.checks.overdue import Faint, LikeOverdue, Overdue
from batchproof.checks.pools import Groups, Pools, Stretches, binned
from batchproof.checks.rules import WellFormed
from batchproof.impls import Design
from batchproof.oracle.values import Array

from .claim import PAIR_LIMIT, Claim

POOLED_FROM = 32  # items
MAX_SCREENED_IN_FULL = 1 << 18  # items


@dataclass(frozen=True, kw_only=True)
class Terms:
    """What the checks of one input are built with, beside its claim."""

    allow: float
    alpha: float  # for any bound on the side that a check relies on
    rng: np.random.Generator
    core: bool = True  # whether a pass must bound the errors here
    is_saved: bool = False
    groups: Array | None = None  # a label for each item


def law_checks(claim: Claim, terms: Terms) -> list[Check]:
    if claim.n > MAX_SCREENED_IN_FULL and not terms.core:
        return _brief_checks(claim, terms)
    checks: list[Check] = [
        form(claim),
        *mean_checks(claim, terms, terms.core),
        *shape_checks(claim, terms),
    ]
    return [*checks, *total_checks(claim, terms), *independence(claim, terms)]


def group_checks(claim: Claim, terms: Terms) -> list[Pools]:
    given = claim.inclusion, claim.max_count, claim.max_size, claim.origin, terms.allow
    return [] if terms.groups is None else [Groups(terms.groups, *given)]


def form(claim: Claim) -> WellFormed:
    return WellFormed(claim.inclusion > 0, claim.size or 0, claim.longest, claim.distinct)


def mean_checks(claim: Claim, terms: Terms, core: bool) -> list[Check]:
    """The quantities whose expected values the claim gives."""
    inclusion, origin, allow = claim.inclusion, claim.origin, terms.allow
    moments: list[Items | Pairs] = [Items(inclusion, claim.max_count, origin, allow)]
    if claim.pairs is not None and claim.longest > 1 and claim.n <= PAIR_LIMIT:
        moments.append(Pairs(inclusion, claim.pairs, claim.max_count, origin, allow))
    for check in moments:
        check.is_needed = core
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


def total_checks(claim: Claim, terms: Terms) -> list[Check]:
    """The checks of how often each item has come in all."""
    given = claim.inclusion, claim.max_count, claim.max_size
    checks: list[Check] = [misplaced_share(*given, terms.allow), Faint(claim.inclusion)]
    if claim.n > MAX_SIGNED:
        checks.append(Scatter(claim.inclusion, claim.max_size, claim.origin, terms.allow))
    return checks


def pool_checks(claim: Claim, terms: Terms) -> list[Stretches]:
    given = claim.inclusion, claim.max_count, claim.max_size, claim.origin, terms.allow
    return [Stretches(*given)] if claim.n >= POOLED_FROM else []


def shape_checks(claim: Claim, terms: Terms, reruns: bool = True) -> list[Check]:
    """Counts in pools and, under a whole law, any feature beside that of the design's own draws."""
    inclusion, allow = claim.inclusion, terms.allow
    stretches = pool_checks(claim, terms)
    pools = [*group_checks(claim, terms), *stretches]
    overdue = [Overdue(inclusion, allow)] if claim.n >= POOLED_FROM else []
    if not (design := claim.design) or (claim.outcomes is not None and claim.n < POOLED_FROM):
        return [*pools, *overdue]

    references = _references(design, terms)
    checks: list[Check] = [*pools, *overdue]
    checks += [] if claim.distinct else [Copies(references, allow)]
    checks += [Balance(groups, references) for groups in pools if isinstance(groups, Groups)]
    checks += [LikePools(one, references) for one in pools]
    checks += [LikeOverdue(inclusion, references, allow)] if overdue else []
    bins = stretches[0].bins if stretches else binned(inclusion)
    checks.append(Clumping(inclusion, bins, references, allow))
    if reruns:
        checks.append(Reruns(references, allow))
    if claim.pairs is None and claim.longest > 1:
        checks.append(Companions(claim.n, references, allow))
    return checks


def _references(design: Design, terms: Terms) -> References:
    def draw(batches: Batches) -> Batches:
        return of_lists(design.sample(len(batches), terms.rng), design.n)

    return References(draw, "the claimed design's own draws")


def _brief_checks(claim: Claim, terms: Terms) -> list[Check]:
    """A few draws from millions of items show only in pools, and every other check costs O(n)."""
    (pools,) = pool_checks(claim, terms)
    likeness = [LikePools(pools, _references(claim.design, terms))] if claim.design else []
    return [form(claim), pools, *likeness]


def independence(claim: Claim, terms: Terms) -> list[Check]:
    """Tests that single batches do not depend on the ones before."""
    given = claim.inclusion, claim.max_size, claim.origin, terms.allow
    # Among a few items, any overlap shows in how often whole batches come again.
    overlaps = [Overlaps(*given)] if claim.n > MAX_SIGNED else []
    return [*recurrence_checks(claim, terms), *overlaps, CatchingUp(*given)]


def recurrence_checks(claim: Claim, terms: Terms) -> list[Check]:
    return [Lags(), Echoes(_likeliest(claim) + terms.allow, _damning(terms))]


def lawless_independence(n: int, k: int, terms: Terms) -> list[Check]:
    """The same tests, where nothing is claimed of single batches."""
    return [*lawless_recurrences(terms), OwnOverlaps(n, k, ROUNDING), OwnCatchingUp(n, k, ROUNDING)]


def lawless_recurrences(terms: Terms) -> list[Check]:
    return [Lags(), OwnEchoes(terms.alpha, _damning(terms))]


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
