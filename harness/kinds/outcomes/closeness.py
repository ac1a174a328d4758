"""What a pass bounds, where the sampler can only be compared with draws from the reference."""

from functools import cached_property

import numpy as np

from batchproof import effort
from batchproof.checks.betting import SURE
from batchproof.checks.check import Limit
from batchproof.checks.misplaced import ChiSquare, chi_square_of
from batchproof.checks.observations import Batches
from batchproof.findings import Bounded, Flaw, Unchecked
from batchproof.oracle.values import Array, Floats

from .known import Z, draws_for_variation, variation_bound
from .paired import Pairing, SameOutcomes, SameParts, grown
from .parts import MAX_PARTS

BLOCKS = 32
MAX_COST = 65  # draws times the tolerance squared, which is what a hundred even outcomes take
HOPELESS = 4000  # of the same, which is ten million draws at the usual tolerance
TOO_VARIED = (
    "no fault showed, but neither its outcomes nor their parts come again often enough to be "
    "bounded. Give a smaller input, or return something coarser, such as a set"
)


class Closeness(Limit):
    """The total variation if the outcomes are few, and otherwise the parts.

    The probability of each part is bounded, which says nothing of rare ones. So is their misplaced
    share, as in `BlockProducts`, with differences between the sides in place of deviations.
    """

    kind = Flaw.LAW

    def __init__(self, pairing: Pairing) -> None:
        self.pairing = pairing
        self.outcomes, self.parts = SameOutcomes(pairing, 0), SameParts(pairing, 0)
        self.blocks = np.zeros((BLOCKS, 1), dtype=np.float32)  # ours less theirs, of each part

    def add(self, batches: Batches) -> None:
        from scipy.sparse import csr_array

        sides, before = self.pairing.of(batches), self.parts.draws
        # Parts keep coming that there is no room for. More draws would only fill the memory.
        if self.parts.counts[:2, 0].min() > 2 * effort.SMALL_SCREEN:
            raise Unchecked(TOO_VARIED)
        self.outcomes.add(batches)
        self.parts.add(batches)
        vars(self).pop("_share", None)
        if sides and sides.our_parts is not None:
            draws = np.arange(len(batches))
            ones = np.ones(len(draws), dtype=np.float32)
            dealt = csr_array((ones, ((before + draws) % BLOCKS, draws)), (BLOCKS, len(draws)))
            gaps = (dealt @ (sides.our_parts - sides.their_parts)).toarray()
            self.blocks = grown(self.blocks, gaps.shape[1]) + gaps

    @property
    def is_bounded(self) -> Array:
        """For each part that it has counted. Another check may have been given newer draws."""
        return self.pairing.catalogue.is_bounded[: self.blocks.shape[1]]

    @property
    def _chances(self) -> Floats:
        return self.outcomes.counts[:2].mean(axis=0) / max(self.outcomes.draws, 1)

    @property
    def is_of_parts(self) -> bool:
        return bool(self.parts.draws) and draws_for_variation(self._chances, 1, sides=2) > MAX_COST

    @property
    def limited(self) -> Bounded:  # type: ignore[override]
        return Bounded.PART if self.is_of_parts else Bounded.VARIATION

    def is_within(self, tolerance: float) -> bool:
        return self.bound(tolerance) <= tolerance

    def bound(self, tolerance: float) -> float:
        if not self.is_of_parts:
            (ours, theirs, _), draws = self.outcomes.counts, max(self.outcomes.draws, 1)
            return variation_bound((ours - theirs) / draws, draws, sides=2)
        (ours, theirs, both), draws = self.parts.counts[:, self.is_bounded], self.parts.draws
        # A pass needs every part within its limit, so their number takes no correction.
        gaps = abs(ours - theirs) + Z * np.sqrt(ours + theirs - 2 * both) + SURE
        chi_square, unseen = self._share
        share = chi_square.share_bound(draws) + unseen if draws >= BLOCKS else 1
        return float(min(max(gaps.max(initial=0) / draws, share), 1))

    @cached_property
    def _share(self) -> tuple[ChiSquare, float]:
        """χ² between the sides' shares of the parts, and the share of those not yet seen."""
        counts = self.parts.counts[:2, self.is_bounded].sum(axis=0)
        total, draws = max(counts.sum(), 1), self.parts.draws
        # A product of two draws' parts put 2 into their count. Less those, the estimate errs high.
        weights = (np.maximum(counts - 2, 0) + max(total / max(len(counts), 1), 1)) / total
        sizes = np.maximum((draws - 1 - np.arange(BLOCKS)) // BLOCKS + 1, 1)[:, None]
        gaps = self.blocks[:, self.is_bounded] / (sizes * total / draws / 2 * np.sqrt(weights))
        # Good and Turing: new parts come about as often as those that have come just once.
        unseen = np.count_nonzero(counts == 1) / total + self.parts.counts[:2, 0].sum() / 2 / draws
        return chi_square_of(gaps @ gaps.T), float(unseen)

    def is_hopeless(self) -> bool:
        """Whether the parts come again too seldom for a bound."""
        return self.is_of_parts and self._cost_of_parts() > HOPELESS

    def _cost_of_parts(self) -> float:
        counts = self.parts.counts[:2, self.is_bounded].sum(axis=0)
        if self.parts.counts[:2, 0].any() or not counts.any():
            return np.inf
        once, twice = np.count_nonzero(counts == 1), np.count_nonzero(counts == 2)
        parts = len(counts) + once**2 / (2 * twice + 1e-9)  # by Chao's estimate of the unseen
        chances = counts / self.parts.draws / 2
        of_the_share = (16 + 8 * np.sqrt(parts)) / chances.sum()
        of_each = 2 * (chances * (1 - chances)).max() * (Z + np.sqrt(2 * np.log(len(counts)))) ** 2
        return max(of_the_share, of_each) if parts < MAX_PARTS else np.inf

    def draws_needed(self, tolerance: float) -> int:
        if not self.is_of_parts:
            return draws_for_variation(self._chances, tolerance, sides=2)
        return (
            effort.SMALL_SCREEN if self.is_hopeless() else int(self._cost_of_parts() / tolerance**2)
        )
