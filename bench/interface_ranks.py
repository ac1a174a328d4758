"""Right loaders for test_interfaces.py. They stand apart, since only they import PyTorch."""

from torch.utils.data import DataLoader, DistributedSampler

import batchproof as bp


def build(weights, k, rank, ranks):
    data = range(len(weights))
    return DataLoader(data, k, sampler=DistributedSampler(data, ranks, rank))


def set_epoch(loader, epoch):
    loader.sampler.set_epoch(epoch)


two_ranks, eight_ranks = (bp.Epochs(build, ranks, each_epoch=set_epoch) for ranks in (2, 8))
