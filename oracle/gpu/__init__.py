"""Float64 enumeration in a Triton kernel, on the same ranks as the CPU path."""

import os
from importlib.util import find_spec
from typing import TYPE_CHECKING

from batchproof.oracle import laws
from batchproof.oracle.errors import InputError

if TYPE_CHECKING:
    from batchproof.oracle.compiled.job import Job

WITH_A_KERNEL = (
    laws.ConditionalPoissonLaw,
    laws.KDPPLaw,
    laws.MultinomialLaw,
    laws.PoissonLaw,
    laws.ResidualLaw,
    laws.SampfordLaw,
    laws.StratifiedLaw,
    laws.UniformLaw,
)


def job_for(law: laws.Law) -> Job:
    """A job on the GPU, or the CPU's own job if the law cannot fill one."""
    from batchproof.oracle.compiled.job import Job

    from .shapes import fills_a_gpu

    # These errors come at any size, so that a small trial shows what a large job would meet.
    device = _device()
    if not isinstance(law, WITH_A_KERNEL):
        raise InputError(f'{type(law).__name__} has no GPU kernel. Use device="cpu".')
    on_cpu = Job(law)
    if not fills_a_gpu(on_cpu):
        return on_cpu

    from .job import GpuJob
    from .launches import Variant
    from .probe import check_against_the_cpu

    check_against_the_cpu(Variant.of(on_cpu.strata[-1]), device)
    return GpuJob(law, device)


def _device() -> str:
    """Where PyTorch keeps the kernel's tensors."""
    if not (find_spec("torch") and find_spec("triton")):
        raise InputError(
            'A GPU needs PyTorch and Triton: pip install ".[gpu]", or use device="cpu".'
        )
    import torch

    if os.environ.get("TRITON_INTERPRET") == "1":
        return "cpu"
    if not torch.cuda.is_available():
        raise InputError('PyTorch sees no GPU on this machine. Use device="cpu".')
    return "cuda"
