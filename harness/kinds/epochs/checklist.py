"""Which checks a law of batches calls for, where they come in epochs."""

from batchproof.checks.check import Check, View
from batchproof.checks.moments import Items
from batchproof.checks.overdue import Overdue
from batchproof.claims.checklist import (
    POOLED_FROM,
    Terms,
    form,
    group_checks,
    independence,
    mean_checks,
    pool_checks,
    recurrence_checks,
    shape_checks,
    total_checks,
)
from batchproof.claims.claim import Claim
from batchproof.kinds.epochs.checks.crowding import Crowding
from batchproof.kinds.epochs.checks.views import (
    EACH_BATCH,
    FULL_BATCHES,
    PLACES,
    SOME_BATCHES,
    SPREAD_BATCHES,
    of_rank,
)

MAX_RANKED_ITEMS = 1 << 21  # over all ranks, up to which each item is tested on each
MAX_SAVED_RANKS = 32  # about so many of a log are tested alone, as each takes its own pass
MAX_BOUNDED_PLACES = 12  # items, up to which a pass bounds each tested place of an epoch


def epoch_checks(claim: Claim, terms: Terms, ranks: int) -> list[Check]:
    """An epoch is one observation: the mean of its batches, or the batch at one of its places."""
    checks = [form(claim), *_of_each_rank(claim, terms, ranks)]
    pooled = [
        *group_checks(claim, terms),
        *mean_checks(claim, terms, terms.core),
        *total_checks(claim, terms),
    ]
    if not claim.is_independent:  # it comes first, as the plainest account of a repeat
        pooled.insert(
            0,
            Crowding(claim.inclusion, claim.max_size * claim.max_count, claim.origin, terms.allow),
        )
    checks += seen_through(FULL_BATCHES, pooled)
    if claim.n >= POOLED_FROM:
        checks += seen_through(EACH_BATCH, [Overdue(claim.inclusion, terms.allow)])
    for place in PLACES:
        at_place = mean_checks(claim, terms, core=terms.core and claim.n <= MAX_BOUNDED_PLACES)
        checks += seen_through(
            place, [*at_place, *pool_checks(claim, terms), *recurrence_checks(claim, terms)]
        )
    if not claim.is_independent:
        return checks + seen_through(SPREAD_BATCHES, shape_checks(claim, terms, reruns=False))
    # Under such a law the batches of an epoch are independent too.
    checks += seen_through(SOME_BATCHES, shape_checks(claim, terms))
    return checks + seen_through(EACH_BATCH, independence(claim, terms))


def _of_each_rank(claim: Claim, terms: Terms, ranks: int) -> list[Check]:
    """Errors on two ranks may cancel, and a finding should say whose it is."""
    checks: list[Check] = []
    if ranks < 2:
        return checks
    pools = [*group_checks(claim, terms), *pool_checks(claim, terms)]
    # An odd stride meets every local rank.
    stride = ranks // MAX_SAVED_RANKS | 1 if terms.is_saved else 1
    for rank in range(0, ranks, stride):
        own: list[Check] = [one.afresh() for one in pools]
        if claim.n * ranks <= MAX_RANKED_ITEMS:
            own.append(items := Items(claim.inclusion, claim.max_count, claim.origin, terms.allow))
            items.is_needed = False
        for check in own:
            check.share /= ranks
        checks += seen_through(of_rank(rank), own)
    return checks


def seen_through(view: View, checks: list[Check]) -> list[Check]:
    for check in checks:
        check.view = view
    return checks
