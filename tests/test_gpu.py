"""The Triton kernel against the CPU: on a GPU if there is one, and otherwise in the interpreter."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import batchproof as bp
from batchproof import oracle
from batchproof.oracle import gpu

torch = pytest.importorskip("torch")
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # Triton reads this as it is imported
pytest.importorskip("triton")

WEIGHTS = np.array([3, 1e-9, 0, 2, 2, 1e6, 5, 1])
FEATURES = np.random.default_rng(0).integers(-2, 3, size=(8, 8))
FEATURES[1], FEATURES[2] = FEATURES[0], 0
DESIGNS = [
    *(bp.KDPP(np.eye(8) + FEATURES @ FEATURES.T, k) for k in range(1, 9)),
    *(bp.KDPP.from_features(FEATURES[:, :k], k) for k in (3, 4, 5)),
    *(bp.ConditionalPoisson(WEIGHTS, k) for k in (3, 5, 7)),
    *(bp.Multinomial(WEIGHTS[:5], k) for k in (3, 6)),
    bp.Sampford(bp.capped_marginals(WEIGHTS, 5)),
    bp.Poisson([0.2, 1, 0.5, 0.7, 0, 0.4]),
    bp.Stratified([1, 2, 3, 1], 4),
    bp.Residual([1, 1, 1, 1, 1, 1.5], 5),
]


@pytest.mark.parametrize("design", DESIGNS, ids=repr)
def test_it_agrees_with_the_cpu(design):
    found, due = oracle.moments(design.law, device="gpu"), oracle.moments(design.law)
    assert_allclose(found.first, due.first, rtol=0, atol=1e-12)
    assert_allclose(found.second, due.second, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    "design", [DESIGNS[4], bp.Multinomial([1, 2, 3, 4], 5), DESIGNS[2]], ids=repr
)
def test_it_takes_any_range(design):
    theirs, ours = oracle.job(design.law), gpu.job_for(design.law)
    for ends in np.sort(np.random.default_rng(0).integers(ours.count + 1, size=(8, 2))).tolist():
        found, due = ours.sums(range(*ends)), theirs.sums(range(*ends))
        assert_allclose(found.second, due.second, rtol=1e-12)


def test_a_wrong_gpu_is_not_trusted(monkeypatch):
    from batchproof.oracle.gpu import job

    monkeypatch.setattr(job, "_heads_before", lambda space, rank, lowest: min(rank, 1))
    gpu._check_against_the_cpu.cache_clear()
    with pytest.raises(RuntimeError, match="differs from the CPU"):
        oracle.moments(DESIGNS[3].law, device="gpu")


def test_no_gpu_and_no_kernel_are_clear_errors(monkeypatch):
    with pytest.raises(bp.InputError, match="no GPU kernel"):
        oracle.moments(bp.Successive([1, 2, 3], 2).law, device="gpu")
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(bp.InputError, match="sees no GPU"):
        oracle.moments(DESIGNS[3].law, device="gpu")


def test_the_kernel_compiles_for_an_h100():
    """The interpreter accepts Python that the compiler does not, and compiling needs no GPU."""
    script = """if True:
        import triton
        from triton.backends.compiler import GPUTarget
        from batchproof.oracle.gpu.kernel import sum_runs
        types = ["*i64", *["*fp64"] * 7, *["i32"] * 6, *["constexpr"] * 7]
        names = sum_runs.arg_names
        for p, gap, kind in (6, 1, 0), (1, 1, 0), (3, 0, 1), (3, 1, 2):
            flags = dict(zip(names[-7:], [p, gap, 6, 128, kind == 0, kind == 1, kind == 2]))
            source = triton.compiler.ASTSource(sum_runs, dict(zip(names, types)), flags)
            assert triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["cubin"]
    """
    done = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"TRITON_INTERPRET": "0"}, stderr=-1
    )
    assert done.returncode == 0, done.stderr.decode()[-3000:]
