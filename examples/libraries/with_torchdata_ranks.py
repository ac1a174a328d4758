from torchdata.stateful_dataloader import StatefulDataLoader
from torchdata.stateful_dataloader.sampler import StatefulDistributedSampler

import batchproof as bp


def build(weights, k, seed):
    data = range(len(weights))
    return StatefulDataLoader(data, k, sampler=StatefulDistributedSampler(data, seed=seed))


resumed = bp.Epochs(
    build, 2, each_epoch=lambda one, epoch: one.sampler.set_epoch(epoch), resume=True
)
