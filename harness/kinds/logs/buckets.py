"""Testing a law of equal weights on far more items than a log holds."""

from dataclasses import dataclass, replace

import numpy as np

from batchproof.claims.claim import Claim
from batchproof.claims.entry import Entry
from batchproof.kinds.batches.search.inputs import MAX_ITEMS
from batchproof.oracle.values import Array, Floats

from .kind import Account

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

    def annotated(self, account: Account) -> Account:
        reading = f"in buckets, {REMAINDERS} by remainder for each stretch of {self.span:,} items"
        more = (
            f"about {self.needed:,} items"
            if len(account.log.items) < self.needed
            else "hundreds of epochs"
        )
        question = (
            "The log shows no fault in buckets, but is too short to bound the error among "
            f"{self.n:,} items. That takes a log of {more}."
        )
        reading = ", ".join(filter(None, [account.reading, reading]))
        return replace(account, reading=reading, question=question)
