"""Testing a law of equal weights on far more items than a log holds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from batchproof.calling.randomness import Stream
from batchproof.calling.subject import Results, Source
from batchproof.checks.observations import of_lists, pieces
from batchproof.checks.rules import WellFormed
from batchproof.claims.claim import Claim
from batchproof.claims.entry import Entry
from batchproof.clock import Clock
from batchproof.kinds.batches.search.inputs import MAX_ITEMS
from batchproof.oracle.values import Array, Floats

from .kind import Account, Logged

MAX_LISTED = 1 << 22  # items, up to which each is tested however short the log is
STRETCHES, REMAINDERS = 4096, 16


def items_for_a_pass(n: int, tolerance: float) -> int:
    """About how many drawn items bound the misplaced share."""
    bounding = int(3 * np.sqrt(n) / tolerance**2)
    return bounding if n <= MAX_ITEMS else max(bounding, n)  # as a pass holds every item's count


@dataclass(frozen=True)
class Buckets:
    """Items by their position and their remainder. Their counts can show a fault, but no pass."""

    n: int
    are_distinct: bool  # whether the items of a batch must be
    needed: int  # items, for a pass

    @property
    def span(self) -> int:
        """The items in a stretch."""
        return -(-self.n // (STRETCHES * REMAINDERS)) * REMAINDERS

    def of(self, items: Array) -> Array:
        return items // self.span * REMAINDERS + items % REMAINDERS

    @property
    def sizes(self) -> Floats:
        stretches = np.diff(np.arange(0, self.n, self.span), append=self.n)
        sizes = (stretches[:, None] + np.arange(REMAINDERS)[::-1]) // REMAINDERS
        return sizes.ravel().astype(np.float64)

    def entry(self, of_items: Entry) -> Entry:
        def build(sizes: Floats, k: int) -> Claim:
            return Claim(
                k * sizes / self.n, size=k, distinct=False, origin="the claim's definition"
            )

        return Entry(of_items.name, build, repeats=True, is_traced=False)

    def source(
        self, scenario: Any, stream: Stream, account: Account, chunk: Callable[[int, int], Results]
    ) -> Source:
        reading = f"in buckets, {REMAINDERS} by remainder for each stretch of {self.span:,} items"
        question = (
            f"The log's {len(account.log.items):,} items show no fault in buckets, but are too few "
            f"to bound the error among {self.n:,}. That takes about {self.needed:,}."
        )
        reading = ", ".join(filter(None, [account.reading, reading]))
        source = InBuckets(
            scenario, stream, replace(account, reading=reading, question=question), chunk
        )
        source.are_distinct = self.are_distinct
        return source


class InBuckets(Logged):
    are_distinct = False

    def draw(self, count: int, clock: Clock) -> Results:
        log, is_first = self.account.log, not self.place
        results = super().draw(count, clock)
        if is_first and self.are_distinct:
            form = WellFormed(np.ones(1, dtype=bool), 0, int(log.sizes.max()), distinct=True)
            for rows, _ in pieces(log.sizes):
                batches = log.only(np.arange(rows.start, rows.stop)).batches()
                form.add(of_lists(batches, self.account.n))
        return results
