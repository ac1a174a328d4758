"""Checking the probabilities, or importance weights, that a sampler returns with its batches."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np

from batchproof.claim import Claim, Unsupported
from batchproof.oracle import InputError
from batchproof.oracle.values import Array, Floats

from .batches import Batches, WithValues, checked
from .evidence import Evidence
from .measures import Items
from .report import Fault, Finding

AGREEMENT = 1e-4  # relative: reported values may have been computed in float32


@dataclass(frozen=True)
class Reported:
    """The claim that what a sampler returns beside its indices is true. No law is needed.

    The sampler returns (indices, values), and each value is, for its item:
    "probabilities": its share of the draws, E[c_i] / k;
    "inclusion":     E[c_i];
    "weights":       E[c_i]^−beta, times any factor that the whole batch shares.
    """

    values: Literal["probabilities", "inclusion", "weights"] = "probabilities"
    beta: float = 1.0

    def __post_init__(self) -> None:
        if self.values not in ("probabilities", "inclusion", "weights"):
            raise InputError('Reported takes "probabilities", "inclusion" or "weights".')
        if not (isinstance(self.beta, Real) and 0 < self.beta < np.inf):
            raise InputError(f"beta must be a number above 0, but is {self.beta!r}.")

    @property
    def name(self) -> str:
        return f"reported-{self.values}"

    def open_claim(self, weights: Floats, k: int) -> Claim:
        """What is claimed before the sampler has said anything: k items, in range."""
        if self.values == "weights" and k == 1:
            raise Unsupported("one weight in a batch of its own says nothing")
        return Claim(np.full(weights.shape[-1], k / weights.shape[-1]), size=k, distinct=False)


class ReportedItems(Items):
    """c_i for each item, against what the sampler has said of it so far."""

    kind = "reported"

    def __init__(self, claim: Claim, reported: Reported, alpha: float) -> None:
        super().__init__(claim)
        self.reported, self.k, self.alpha = reported, claim.longest, alpha
        self.logs = np.full(claim.n, np.nan)  # of the inclusion; for weights, up to a constant

    def learn(self, batches: Batches, values: Floats) -> None:
        if not ((values > 0) & (values < np.inf)).all():
            raise Fault(
                Finding(self.kind, "An item was drawn, but its reported value is not above 0.")
            )
        rows, logs, is_relative = batches.rows, np.log(values), self.reported.values == "weights"
        if is_relative:
            logs /= -self.reported.beta
            if np.isnan(self.logs).all():
                self.logs[rows[0]] = logs[0]
        elif self.reported.values == "probabilities":
            logs += np.log(self.k)
        while True:
            # A batch's factor is known once one of its items is. That makes more items known.
            offsets = np.fmax.reduce(self.logs[rows] - logs, axis=1)[:, None] if is_relative else 0
            implied = logs + offsets
            if not (new := np.isnan(self.logs[rows]) & ~np.isnan(implied)).any():
                break
            self.logs[rows[new]] = implied[new]
        errors = np.nan_to_num(abs(self.logs[rows] - implied))
        if errors.max() > AGREEMENT / min(self.reported.beta, 1):
            text = (
                f"What is reported for item {rows.flat[errors.argmax()]} changes from batch to "
                f"batch, by a factor of {np.exp(errors.max()):.4g}. Its probability cannot."
            )
            raise Fault(Finding(self.kind, text))

    def add(self, batches: Batches) -> None:
        super().add(batches)
        self.known, self.unknown_share = ~np.isnan(self.logs), 0.0
        self.due = np.nan_to_num(np.exp(self.logs))
        if self.reported.values == "weights":
            self.due *= self.k / self.due.sum()
            # The unknown items take some of k. This bound on it fails with probability alpha.
            bounds = 2 * self.sums + 4 * self.k * np.log(len(self.due) / self.alpha)
            self.unknown_share = bounds[~self.known].sum() / self.draws / self.k
        self.due[~self.known] = self.sums[~self.known] / self.draws  # nothing is claimed of these

    def slack(self, allow: float) -> Floats:
        return super().slack(allow) + self.due * (2 * AGREEMENT + self.unknown_share)

    def finding(self, index: int) -> Finding:
        seen, due = self.sums[index] / self.draws, self.due[index]
        text = super().finding(index).text.replace(" is due.", " follows from what it reports.")
        return Finding(self.kind, text, seen, due)


class ReportedEvidence(Evidence):
    def __init__(self, claim: Claim, reported: Reported, alpha: float, allow: float) -> None:
        super().__init__(claim, alpha / 2, allow)
        self.items = ReportedItems(claim, reported, alpha / 2)
        self.families = [self.items]

    def add(self, draws: Sequence[Any] | Array) -> None:
        if not all(isinstance(draw, WithValues) for draw in draws):
            raise InputError("To check what it reports, a sampler must return (indices, values).")
        self.items.learn(checked(draws, self.claim), np.array([draw[1] for draw in draws], float))
        super().add(draws)
