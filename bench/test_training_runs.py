"""How long a right loader takes to pass on real ranks. It has no peer."""

from functools import partial

import numpy as np
import pytest
from torch.utils.data import DataLoader, DistributedSampler

import batchproof as bp

pytestmark = pytest.mark.slow


def build(weights, k, seed, *, options):
    data = range(len(weights))
    return DataLoader(data, k, sampler=DistributedSampler(data, seed=seed), **options)


def set_epoch(loader, epoch):
    loader.sampler.set_epoch(epoch)


def check(report):
    assert report.verdict == "pass"


@pytest.mark.parametrize(
    ("ranks", "n", "k", "workers"),
    [(2, 30, 2, 0), (8, 30, 2, 0), (4, 1000, 16, 0), (8, 50_000, 128, 0), (2, 30, 3, 2)],
)
def test_a_shuffle_on_ranks(versus, ranks, n, k, workers):
    options = {"num_workers": workers, "multiprocessing_context": "fork"} if workers else {}
    loaders = bp.Epochs(partial(build, options=options), ranks, np.asarray, set_epoch)
    ours = partial(bp.validate, loaders, "shuffle", weights=np.ones(n), k=k, seconds=600)
    versus(ours, {}, check=check, size=n, once=True)
