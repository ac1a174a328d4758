"""That no row's token follows an earlier one, in its own call or in the last few.

A token's score is the middle of its stretch of the law, scaled to lie between −1 and 1. Its mean is
0, whatever came before. So a sum of its products with earlier scores is a martingale, whose spread
Hoeffding's lemma bounds by the squares of those.
"""

import numpy as np

from batchproof.checks.check import Statistic, surprise
from batchproof.checks.observations import Batches
from batchproof.findings import Finding, Flaw, counted
from batchproof.oracle.values import Floats

from .checks import RowGroup

CALLS, LEAST_LAGS = 2, 64  # how far back it looks
STAKES = np.outer([-1, 1], 2.0 ** -np.arange(1, 8)).ravel()
PLAIN = 7.0  # standard errors, at which scores go together whatever their law


class SharedRandomness(Statistic):
    kind, share = Flaw.DEPENDENCE, 2

    def __init__(self, groups: list[RowGroup], rows: int, allow: float) -> None:
        self.groups, self.rows, self.allow = groups, rows, allow
        self.scores = [_scores(one) for one in groups]
        self.recent = np.zeros(CALLS * rows + LEAST_LAGS)
        self.products = np.zeros(len(self.recent))  # for each lag from 1 up
        self.beside = np.zeros(rows - 1)  # the products of each row with the next, over the calls
        self.spreads = np.zeros(rows - 1)
        self.sums, self.squares, self.calls = np.zeros(rows), 0.0, 0

    def add(self, batches: Batches) -> None:
        table = np.empty(batches.rows.shape)
        for group, scores in zip(self.groups, self.scores, strict=True):
            table[:, group.columns] = scores[group.ranks_in(batches)]
        new, lags = table.ravel(), len(self.recent)
        both = np.append(self.recent, new)
        size = 1 << len(both).bit_length()
        spectrum = np.fft.rfft(both, size) * np.fft.rfft(new, size).conj()
        self.products += np.fft.irfft(spectrum, size)[:lags][::-1]
        self.recent, self.calls = both[-lags:], self.calls + len(table)
        self.beside += (table[:, :-1] * table[:, 1:]).sum(axis=0)
        self.spreads += (table[:, :-1] ** 2).sum(axis=0)
        self.sums += table.sum(axis=0)
        self.squares += float(new @ new)

    @property
    def _bets(self) -> tuple[Floats, Floats, Floats]:
        """Each sum, its squares, and its terms. A law within `allow` adds twice that to each."""
        lags, pairs = len(self.products), len(self.beside)
        counts = np.repeat([float(self.calls * self.rows), self.calls], [lags, pairs])
        spreads = np.append(np.full(lags, self.squares), self.spreads)
        return np.append(self.products, self.beside), spreads, counts

    def evidence(self) -> Floats:
        """For each lag, and then for each two rows that stand together."""
        products, spreads, counts = self._bets
        gains = np.outer(products, STAKES) - np.outer(2 * self.allow * counts, abs(STAKES))
        return (gains - np.outer(spreads, STAKES**2) / 2).max(axis=1) - np.log(len(STAKES))

    def suspicion(self) -> float:
        products, spreads, counts = self._bets
        return surprise(abs(products) - 2 * self.allow * counts, spreads**2 / counts + 1)

    def suspected(self) -> str:
        return self.finding(int(self.evidence().argmax())).text

    @property
    def _correlations(self) -> Floats:
        """Less what comes of each row's own mean, which a wrong law moves too."""
        means, count = self.sums / self.calls, self.calls * self.rows
        pooled = np.empty(self.rows)
        for group in self.groups:
            pooled[group.columns] = means[group.columns].mean()
        lags = np.arange(1, len(self.products) + 1)
        of_means = np.fft.irfft(abs(np.fft.rfft(pooled)) ** 2, self.rows)[lags % self.rows]
        spread = max(self.squares - self.calls * float(pooled @ pooled), 1e-9 * count)
        return (self.products - of_means * np.maximum(count - lags, 0) / self.rows) / spread

    @property
    def is_of_two_rows(self) -> bool:
        """Whether two rows go together, beyond what their own means would give."""
        excess = abs(self.beside - self.sums[:-1] * self.sums[1:] / self.calls)
        return bool((excess * np.sqrt(self.calls) > PLAIN * self.spreads + 1).any())

    @property
    def is_plain(self) -> bool:
        """Whether there is dependence, and not just a wrong law."""
        count = self.calls * self.rows
        is_varied = self.squares - self.sums.sum() ** 2 / count > 1
        return bool(is_varied and abs(self._correlations).max() * np.sqrt(count) > PLAIN)

    def finding(self, index: int) -> Finding:
        if (row := index - len(self.products)) >= 0 and not self.is_plain:
            what = (
                f"The tokens of rows {row} and {row + 1} go together: their correlation is "
                f"{min(self.beside[row] / self.spreads[row], 1):.2f} over {self.calls:,} calls."
            )
            return Finding(self.kind, what)
        correlations = self._correlations
        lag = 1 + int((abs(correlations) >= 0.8 * abs(correlations).max()).argmax())
        calls, rows = divmod(lag, self.rows)
        if not rows:
            other = f"the same row's, {counted(calls, 'call')} before"
        else:
            other = f"that of {counted(lag, 'row')} before{', across calls' * bool(calls)}"
        what = (
            f"A row's token goes with {other}: their correlation is "
            f"{np.clip(correlations[lag - 1], -1, 1):.2f} over {self.calls * self.rows:,} rows. "
            "Rows and calls must be independent."
        )
        return Finding(self.kind, what)


def _scores(rows: RowGroup) -> Floats:
    """By rank. A token at a cut has 0."""
    scores, chances = np.zeros(len(rows.ranks)), rows.chances
    scores[: len(chances)] = 2 * chances.cumsum() - chances - 1
    return scores
