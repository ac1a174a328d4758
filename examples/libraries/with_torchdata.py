import torch
from torchdata.stateful_dataloader import StatefulDataLoader

import batchproof as bp


def build(weights, k, seed):
    torch.manual_seed(seed)
    return StatefulDataLoader(range(len(weights)), k, shuffle=True)


loader, resumed = bp.Epochs(build), bp.Epochs(build, resume=True)
