"""NumPy's weighted sampler without replacement, checked against two claims."""

from dataclasses import dataclass

import numpy as np

from batchproof import oracle
from batchproof.api import validate
from batchproof.impls import Successive, capped_marginals
from batchproof.oracle.values import Floats, Indices
from batchproof.report import Report

WEIGHTS, K = np.arange(1.0, 6), 2
VALUES = np.array([[50.0], [40], [30], [20], [10]])


def numpy_choice(weights: Floats, k: int, rng: np.random.Generator) -> Indices:
    return rng.choice(len(weights), size=k, replace=False, p=weights / weights.sum())


@dataclass(frozen=True, eq=False)
class Demo:
    """The two verdicts, and what it costs to assume the proportional inclusion for the real one."""

    reports: list[Report]
    assumed: Floats
    real: Floats
    mean: float
    bias: float


def run() -> Demo:
    claims = ("successive", "proportional")
    reports = [validate(numpy_choice, claim, weights=WEIGHTS, k=K) for claim in claims]
    law, assumed = Successive(WEIGHTS, K).law, capped_marginals(WEIGHTS, K)
    real = oracle.moments(law).first
    bias = oracle.bias(law, VALUES, inclusion=assumed, exact=True)
    return Demo(reports, assumed, real, float(VALUES.mean()), float(bias[0]))
