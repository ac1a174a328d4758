"""Float64 enumeration in Triton kernels, on the same ranges as the CPU path."""

import os
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np

from batchproof.oracle import laws
from batchproof.oracle.errors import InputError

if TYPE_CHECKING:
    from batchproof.oracle.compiled.job import Job


def job_for(law: laws.Law) -> "Job":
    if not (find_spec("torch") and find_spec("triton")):
        raise InputError(
            'A GPU needs PyTorch and Triton: pip install ".[gpu]", or use device="cpu".'
        )
    import torch

    from .job import GpuJob

    is_interpreted = os.environ.get("TRITON_INTERPRET") == "1"
    if not is_interpreted and not torch.cuda.is_available():
        raise InputError('PyTorch sees no GPU on this machine. Use device="cpu".')
    device = "cpu" if is_interpreted else "cuda"
    _check_against_the_cpu(device)
    return GpuJob(law, device)


@cache
def _check_against_the_cpu(device: str) -> None:
    """A driver or a compiler can be wrong too, so each process tries every kind of kernel once."""
    from batchproof.oracle.compiled.job import Job

    from .job import GpuJob

    weights = np.arange(1.0, 7)
    for law in (
        laws.SampfordLaw(4 * (weights + 5) / 51),
        laws.MultinomialLaw(weights[:3], 4),
        laws.KDPPLaw(np.minimum.outer(weights, weights), 4),
    ):
        ranks = range(law.count())
        found, due = (job.sums(ranks).moments().second for job in (GpuJob(law, device), Job(law)))
        if not (error := abs(found - due).max()) <= 1e-12:
            raise RuntimeError(f'The GPU differs from the CPU by {error:.1g}. Use device="cpu".')
