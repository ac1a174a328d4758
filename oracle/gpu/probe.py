"""A driver or a compiler can be wrong too, so a process tries each kernel before it trusts it."""

from functools import cache
from subprocess import CalledProcessError

import numpy as np

from batchproof.oracle import laws
from batchproof.oracle.compiled.job import Job
from batchproof.oracle.errors import InputError

from .job import GpuJob
from .launches import Variant


@cache
def check_against_the_cpu(variant: Variant, device: str) -> None:
    law = _small_law(variant)
    ranks = range(law.count())
    try:
        found = GpuJob(law, device).sums(ranks)
    except (RuntimeError, CalledProcessError) as error:
        # Before its first launch, Triton builds a Python module in C.
        if isinstance(error, RuntimeError) and "C compiler" not in str(error):
            raise
        raise InputError(
            "Triton needs a C compiler and Python's headers. Install them (on Debian: apt install "
            f'gcc python3-dev), or use device="cpu". Triton said: {error}'
        ) from error
    expected = Job(law).sums(ranks)
    gap = abs(found.second - expected.second).max() / expected.total
    if not gap <= 1e-12:
        raise RuntimeError(f'The GPU differs from the CPU by {gap:.1g}. Use device="cpu".')


def _small_law(variant: Variant) -> laws.Law:
    """A law that runs the same compiled kernel, so the check adds no compilation."""
    k = variant.k
    weights = np.arange(10.0, 13 + k)
    if variant.minors:
        return laws.KDPPLaw(np.minimum.outer(weights, weights), k)
    if variant.addends:
        return laws.SampfordLaw(1 - 3 * weights / weights.sum())
    if variant.copies:
        return laws.MultinomialLaw(weights[:4], k)
    if variant.gap:
        return laws.ConditionalPoissonLaw(weights, k)
    return laws.StratifiedLaw(weights[:4], k)
