"""The claim that what a sampler says of its own batches is true."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Literal

import numpy as np

from batchproof.checks.check import Check
from batchproof.checks.factors import LargestInBatch, LargestInBuffer
from batchproof.checks.misplaced import MAX_SIGNED
from batchproof.checks.reported import (
    NeverDrawn,
    ReportedItems,
    ReportedLight,
    ReportedScatter,
    ReportedShare,
    Scale,
)
from batchproof.findings import Unsupported
from batchproof.oracle import InputError
from batchproof.oracle.values import Floats

from .checklist import Terms, form, lawless_independence
from .claim import Claim
from .entry import Entry


@dataclass(eq=False, kw_only=True)
class OpenClaim(Claim):
    """What is claimed before the sampler has said anything: k items, in range."""

    weights: Floats


@dataclass(frozen=True)
class Reported:
    """The claim that what a sampler returns beside its indices is true. No law is needed.

    The sampler returns (indices, values), and each value is, for its item:
    "probabilities": its share of the draws, E[c_i] / k;
    "inclusion":     E[c_i];
    "weights":       E[c_i]^−beta, times a factor that the whole batch shares.

    `normalised` says what that factor must be. With "batch", the largest weight in each batch is 1.
    With "buffer", the largest weight of any item that can be drawn is 1.
    """

    values: Literal["probabilities", "inclusion", "weights"] = "probabilities"
    beta: float = 1.0
    normalised: Literal["batch", "buffer"] | None = None

    def __post_init__(self) -> None:
        if self.values not in ("probabilities", "inclusion", "weights"):
            raise InputError('Reported takes "probabilities", "inclusion" or "weights".')
        if not (isinstance(self.beta, Real) and 0 < self.beta < np.inf):
            raise InputError(f"beta must be a number above 0, but is {self.beta!r}.")
        if self.normalised not in (None, "batch", "buffer"):
            raise InputError(f'normalised is "batch" or "buffer", not {self.normalised!r}.')
        if self.normalised and self.values != "weights":
            raise InputError('Only "weights" have a factor. Leave out normalised= here.')

    @property
    def entry(self) -> Entry:
        return Entry(
            f"reported-{self.values}",
            self._open,
            checks=self._checks,
            is_traced=False,
            reports_values=True,
        )

    def _open(self, weights: Floats, k: int) -> Claim:
        if self.values == "weights" and k == 1 and self.normalised != "buffer":
            raise Unsupported("one weight in a batch of its own says nothing")
        even, origin = np.full(weights.shape[-1], k / weights.shape[-1]), "what the sampler reports"
        return OpenClaim(even, size=k, distinct=False, origin=origin, weights=weights)

    def _checks(self, claim: Claim, terms: Terms) -> list[Check]:
        if terms.groups is not None:
            raise InputError("Reported values give no expected share for a group. Claim a law.")
        n, k, terms = claim.n, claim.longest, replace(terms, alpha=terms.alpha / 2)
        power = -self.beta if self.values == "weights" else 1
        unit = {"probabilities": k, "inclusion": 1, "weights": None}[self.values]
        is_steady = self.values != "weights" or self.normalised == "buffer"
        items = ReportedItems(n, k, Scale(power, unit, is_steady), terms.allow, terms.alpha)
        checks: list[Check] = [form(claim)]
        if n > MAX_SIGNED:
            checks += [ReportedLight(items, 1), ReportedLight(items, -1), ReportedScatter(items)]
        assert isinstance(claim, OpenClaim)
        checks += [items, ReportedShare(items), NeverDrawn(items, claim.weights)]
        if self.normalised == "batch":
            checks.append(LargestInBatch())
        elif self.normalised == "buffer":
            checks.append(LargestInBuffer(items))
        return checks + lawless_independence(n, k, terms)
