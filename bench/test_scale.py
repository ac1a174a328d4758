"""The oracle on a GPU, and on a cluster."""

from functools import partial

import numpy as np
import pytest
import torch
from distributed import LocalCluster
from measuring import timed
from numpy.testing import assert_allclose

import batchproof as bp
from batchproof.oracle.compiled.space import Space

needs_a_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch sees no GPU")


def random_kdpp(n, k):
    return bp.KDPP(np.cov(np.random.default_rng(n).normal(size=(n, 2 * n))), k)


def batched_pytorch(kernel, k):
    space, kernel = Space(len(kernel), k, replace=False), torch.tensor(kernel, device="cuda")
    runs, second = torch.tensor(space.runs, device="cuda"), torch.zeros_like(kernel)
    for start in range(0, space.count, 1 << 21):
        left, places = torch.arange(start, min(start + (1 << 21), space.count), device="cuda"), []
        for place in reversed(range(k)):
            digit = torch.searchsorted(runs[place + 1], left, right=True)
            left = left - runs[place + 1, digit] + runs[place, digit]
            places.append(digit + place)
        rows = torch.stack(places, dim=1)
        masses = torch.linalg.det(kernel[rows[:, :, None], rows[:, None, :]])
        members = kernel.new_zeros(len(rows), len(kernel)).scatter_(1, rows, 1.0)
        second += members.T @ (members * masses[:, None])
    return (second * k / second.trace()).cpu().numpy()


@needs_a_gpu
@pytest.mark.parametrize(("n", "k"), [(48, 7), (64, 8)])
def test_gpu_kdpp(versus, n, k):
    design = random_kdpp(n, k)

    def check(found, theirs):
        assert_allclose(found.second, design.moments().second, rtol=0, atol=1e-12)
        assert_allclose(found.second, theirs, rtol=1e-9)

    ours = partial(bp.oracle.moments, design.law, device="gpu")
    peers = {"batched PyTorch": partial(batched_pytorch, design.law.kernel, k)}
    # The target is 1e11 outcomes a second on an H100, where the peer does 2.3e8.
    target = 1e11 / 2.3e8 if (n, k) == (64, 8) else None
    versus(ours, peers, check=check, size=design.law.count(), target=target, growth=1)


@needs_a_gpu
@pytest.mark.parametrize(("n", "k"), [(68, 5), (47, 6), (32, 8), (28, 10)])
def test_gpu_at_its_smallest_jobs(versus, n, k):
    """If the CPU wins here, the rule that sends jobs to the GPU asks for too few outcomes."""
    law = random_kdpp(n, k).law

    def check(found, theirs):
        assert_allclose(found.second, theirs.second, rtol=0, atol=1e-12)

    on_cpu = partial(bp.oracle.moments, law)
    on_cpu()  # compiles
    on_gpu = partial(on_cpu, device="gpu")
    versus(on_gpu, {"every core": on_cpu}, check=check, size=law.count(), target=1)


@pytest.mark.slow
def test_two_workers(benchmark):
    design = bp.KDPP(np.cov(np.random.default_rng(0).normal(size=(55, 110))), 10)
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=1, **options) as cluster, cluster.get_client() as client:
        run, warm = partial(bp.oracle.moments, executor=client), bp.KDPP(design.law.kernel, 6).law
        run(warm)
        one, _, due = timed(partial(run, design.law), seconds=0)
        cluster.scale(2)
        client.wait_for_workers(2)
        run(warm)
        found = benchmark.pedantic(run, (design.law,), rounds=1)
    assert (found.second == due.second).all()
    assert_allclose(found.second, design.moments().second, rtol=0, atol=1e-12)
    facts = {"size": design.law.count(), "peer": "one worker", "target": 1.7}
    benchmark.extra_info.update(facts, ratio=one / benchmark.stats.stats.median)
