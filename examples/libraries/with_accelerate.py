from functools import partial

from accelerate.data_loader import prepare_data_loader
from torch.utils.data import DataLoader

import batchproof as bp


def build(weights, k, rank, ranks, *, even=True):
    loader = DataLoader(range(len(weights)), k, shuffle=True)
    return prepare_data_loader(loader, num_processes=ranks, process_index=rank, even_batches=even)


loader, uneven = bp.Epochs(build), bp.Epochs(partial(build, even=False))
