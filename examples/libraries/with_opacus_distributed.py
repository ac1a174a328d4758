from unittest.mock import patch

import torch
from opacus.utils.uniform_sampler import DistributedUniformWithReplacementSampler as Sampler

import batchproof as bp


def shard(n, k, seed, rank):
    with patch.multiple("torch.distributed", get_rank=lambda: rank, get_world_size=lambda: 2):
        return Sampler(total_size=n, sample_rate=k / n, shuffle_seed=seed)


def build(weights, k, seed):
    return map(torch.cat, zip(*(shard(len(weights), k, seed, r) for r in (0, 1)), strict=False))


steps = bp.Epochs(build)
