from torch.utils.data import DataLoader, DistributedSampler

import batchproof as bp


def build(weights, k, seed, rank, ranks):
    data = range(len(weights))
    return DataLoader(data, k, sampler=DistributedSampler(data, ranks, rank, seed=seed))


loader = bp.Epochs(build, each_epoch=lambda loader, epoch: loader.sampler.set_epoch(epoch))
without_set_epoch = bp.Epochs(build)
