"""That each source of a stream has its share, on each rank and over every stretch.

Let a batch hold u of one source and v of the others, in units of the largest batch. For a share p
and a rival q, the bet (q/p)^u · ((1 − q)/(1 − p))^v is convex in u and v. So its mean is greatest
where batches come whole from one source, and there it is 1. A bet begins at every step, and their
stakes sum to 1.
"""

from typing import TYPE_CHECKING

import numpy as np

from batchproof.checks.betting import SURE
from batchproof.checks.check import Limit, Statistic
from batchproof.checks.observations import Batches, pieces
from batchproof.findings import Bounded, Fault, Finding, Flaw, Remark
from batchproof.oracle.values import Array, Floats, Indices

from .epochs import EpochBatches

if TYPE_CHECKING:
    from batchproof.kinds.epochs.mixtures import Mixture

SHIFTS = np.outer([-1, 1], 2.0 ** np.arange(-5, 3)).ravel()  # of a rival share's log odds
EDGE = 1e-12  # keeps a share from 0 and 1
SHOWN_SOURCES = 6


class OfRank:
    """The bets on one rank's stream: arrays of sources by rivals."""

    def __init__(self, shares: Floats, allow: float) -> None:
        claimed = np.clip(shares[:, None] + allow * np.sign(SHIFTS), EDGE, 1 - EDGE)
        rivals = 1 / (1 + (1 / claimed - 1) * np.exp(-SHIFTS))
        self.on_own, self.on_others = _gains(rivals, claimed)
        self.steps = 0
        self.own, self.all = np.zeros(len(shares)), 0.0  # in units of the largest batch
        self.wealth, self.best = np.zeros(claimed.shape), np.full(claimed.shape, -np.inf)
        self.lowest = np.full(claimed.shape, np.log(2))  # of the wealth, plus a start's cost
        # The step, `own` and `all` where that was, and where the best stretch began and ended.
        self.at_lowest, self.start, self.end = np.zeros((3, 3, *claimed.shape))

    def add(self, amounts: Floats) -> None:
        """`amounts` has a row for each step, and a column for each source."""
        steps = self.steps + np.arange(1, len(amounts) + 1)
        own, total = amounts.cumsum(axis=0), amounts.sum(axis=1).cumsum()[:, None]
        marks = np.stack(np.broadcast_arrays(steps[:, None], self.own + own, self.all + total))
        costs, sources = np.log((steps + 1.0) * (steps + 2))[:, None], np.arange(own.shape[1])
        for rival in range(len(SHIFTS)):
            at = np.s_[..., rival]
            wealth = self.wealth[at] + own * self.on_own[at] + (total - own) * self.on_others[at]
            starts = np.vstack([self.lowest[at], wealth + costs])
            places = np.concatenate([self.at_lowest[at][:, None], marks], axis=1)
            gains = wealth - np.minimum.accumulate(starts[:-1])
            for source in np.flatnonzero(gains.max(axis=0) > self.best[at]):
                end = gains[:, source].argmax()
                self.best[source, rival] = gains[end, source]
                self.start[:, source, rival] = places[:, starts[: end + 1, source].argmin(), source]
                self.end[:, source, rival] = marks[:, end, source]
            self.wealth[at], self.lowest[at] = wealth[-1], starts.min(axis=0)
            self.at_lowest[at] = places[:, starts.argmin(axis=0), sources]
        self.steps, self.own, self.all = int(steps[-1]), self.own + own[-1], self.all + total[-1, 0]


def _gains(rivals: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The log gain for each unit of the source, and for each of the others."""
    return np.log(rivals / shares), np.log((1 - rivals) / (1 - shares))


class Shares(Statistic, Limit):
    kind, limited = Flaw.SOURCE, Bounded.SOURCE

    def __init__(self, mixture: Mixture, allow: float) -> None:
        self.mixture, self.allow, self.width = mixture, allow, 4 * len(mixture.shares)
        self.items = np.bincount(mixture.sources)
        self.means = np.bincount(mixture.sources, mixture.sizes) / self.items
        self.tops = np.zeros(len(self.items))
        np.maximum.at(self.tops, mixture.sources, mixture.sizes)
        self.are_alike = bool((mixture.sizes == 1).all())
        self.largest = 0.0  # the size of a batch, as seen or as may yet be
        self.ranks: list[OfRank] = []
        self.world = self.draws = 0  # ranks beyond the latest world size have no share to meet
        self.drawn, self.amounts = np.zeros((2, len(self.items)))
        self.has_come = np.zeros(len(mixture.sources), dtype=bool)
        self.names: list[str] = []
        self.first_step = 0

    def add(self, batches: Batches) -> None:
        assert isinstance(batches, EpochBatches)
        mixture, width = self.mixture, batches.lengths.shape[1]
        amounts = np.zeros((len(batches), len(self.items)))
        for rows, span in pieces(batches.sizes):
            amounts[rows] = self._taken(batches.items[span], batches.sizes[rows])
        # A source's largest item may not have come yet.
        usual = ((batches.sizes.max(initial=1) - 1) * self.means + self.tops)[mixture.shares > 0]
        self.largest = max(self.largest, usual.max(), amounts.sum(axis=1).max(initial=0))
        self.ranks = self.ranks or [OfRank(mixture.shares, self.allow) for _ in range(width)]
        self.names = [f" on {batches.rank(rank)}" * (width > 1) for rank in range(width)]
        for rank in np.unique(batches.ranks):
            self.ranks[rank].add(amounts[batches.ranks == rank] / self.largest)
        self.world, self.draws = len(batches.last_steps(-1)), self.draws + batches.count
        self.amounts += amounts.sum(axis=0)
        self.first_step = batches.first_step

    def _taken(self, items: Indices, sizes: Indices) -> Array:
        """Note these batches' items. Gives how much each batch has of each source."""
        mixture, count = self.mixture, len(self.items)
        sources = mixture.sources[items]
        drawn = np.bincount(sources, minlength=count)
        if drawn[mixture.shares == 0].any():
            at = (mixture.shares[sources] == 0).argmax()
            what = f"Item {items[at]} is of {self._name(sources[at])}, whose share is 0."
            raise Fault(Finding(Flaw.MALFORMED, what))
        self.drawn += drawn
        self.has_come[items] = True
        cells = (np.arange(len(sizes)) * count).repeat(sizes) + sources
        amounts = None if self.are_alike else mixture.sizes[items]
        return np.bincount(cells, amounts, len(sizes) * count).reshape(-1, count)

    def _name(self, source: int) -> str:
        return repr(self.mixture.labels[source])

    def evidence(self) -> Floats:
        return np.ravel([rank.best for rank in self.ranks])

    def finding(self, index: int) -> Finding:
        rank, source, rival = map(
            int, np.unravel_index(index, (len(self.ranks), *self.ranks[0].best.shape))
        )
        start, end = (
            one[:, source, rival] for one in (self.ranks[rank].start, self.ranks[rank].end)
        )
        steps, own, total = end - start
        what = f"The share of {self._name(source)}{self.names[rank]}"
        what += f", from step {self.first_step + start[0]:,.0f} on," if start[0] else ""
        due = float(self.mixture.shares[source])
        return Finding(self.kind, what, float(own / total), due, int(steps), unit="steps")

    def _certainty(self, own: Floats, total: float, tolerance: float) -> float:
        """The least log evidence against a share that is off by the tolerance."""
        shares = np.clip(self.mixture.shares, EDGE, 1 - EDGE)
        wrong = np.concatenate([shares - tolerance, shares + tolerance])
        is_share = (wrong > 0) & (wrong < 1)
        on_own, on_others = _gains(np.tile(shares, 2)[is_share], wrong[is_share])
        own = np.tile(own, 2)[is_share]
        return float((own * on_own + (total - own) * on_others).min(initial=np.inf))

    def is_within(self, tolerance: float) -> bool:
        ranks = self.ranks[: self.world]
        return all(self._certainty(one.own, one.all, tolerance) >= SURE for one in ranks)

    def draws_needed(self, tolerance: float) -> int:
        pace = max((rank.all for rank in self.ranks), default=0) / max(self.draws, 1) or 1
        return int(SURE / self._certainty(self.mixture.shares * pace, pace, tolerance)) + 1

    def remarks(self) -> list[Remark]:
        passes, shares = self.drawn / self.items, self.amounts / (self.amounts.sum() or 1)
        shown = np.argsort(-passes, kind="stable")[:SHOWN_SOURCES].tolist()
        more = f"; and {len(passes) - len(shown):,} more" * (len(passes) > len(shown))
        steps = max((rank.steps for rank in self.ranks), default=0)
        seen = "; ".join(f"{self._name(one)} {100 * shares[one]:.3g}%" for one in shown)
        repeats = "; ".join(f"{self._name(one)} {passes[one]:,.2f}" for one in shown)
        remarks = [
            Remark("Shares", seen + more, steps - 10**9),
            Remark(
                "Passes over each source", f"in {steps:,} steps, {repeats}{more}", steps - 10**9
            ),
        ]
        for source in np.flatnonzero((self.drawn == 0) & (self.mixture.shares > 0))[:1].tolist():
            text = (
                f"Nothing came from {self._name(source)}, whose share is too small to be sure of."
            )
            remarks += [Remark("Unseen source", text, is_caveat=True)] * (self.draws >= 100)
        come = np.bincount(self.mixture.sources, self.has_come)
        for source in np.flatnonzero((passes > 5) & (come < 0.9 * self.items))[:1].tolist():
            text = (
                f"Only {come[source]:,.0f} of the {self.items[source]:,} items of "
                f"{self._name(source)} ever came."
            )
            remarks.append(Remark("Unseen items", text, steps, is_caveat=True))
        return remarks
