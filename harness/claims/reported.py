"""The claim that what a sampler says of its own batches is true."""

from dataclasses import dataclass
from numbers import Real
from typing import Literal

import numpy as np

from batchproof.checks.check import Check
from batchproof.checks.reported import ReportedItems, ReportedShare
from batchproof.findings import Unsupported
from batchproof.oracle import InputError
from batchproof.oracle.values import Floats

from .checklist import Terms, form
from .claim import Claim
from .entry import Entry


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
    def entry(self) -> Entry:
        return Entry(f"reported-{self.values}", self._open, checks=self._checks, is_traced=False)

    def _open(self, weights: Floats, k: int) -> Claim:
        """What is claimed before the sampler has said anything: k items, in range."""
        if self.values == "weights" and k == 1:
            raise Unsupported("one weight in a batch of its own says nothing")
        n = weights.shape[-1]
        return Claim(np.full(n, k / n), size=k, distinct=False, origin="what the sampler reports")

    def _checks(self, claim: Claim, terms: Terms) -> list[Check]:
        if terms.in_epochs:
            raise InputError(
                "Reported values are checked on single batches. Use Stateful, not Epochs."
            )
        if terms.groups is not None:
            raise InputError("Reported values give no expected share for a group. Claim a law.")
        k = claim.longest
        power = -self.beta if self.values == "weights" else 1
        unit = {"probabilities": k, "inclusion": 1, "weights": None}[self.values]
        items = ReportedItems(claim.n, k, power, unit, terms.allow, terms.alpha)
        return [form(claim), items, ReportedShare(items)]
