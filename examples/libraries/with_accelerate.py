from functools import partial

from accelerate.data_loader import prepare_data_loader
from torch import manual_seed, utils

import batchproof as bp


def build(weights, k, seed, rank, ranks, *, even=True):
    manual_seed(seed)
    loader = utils.data.DataLoader(range(len(weights)), k, shuffle=True)
    return prepare_data_loader(loader, num_processes=ranks, process_index=rank, even_batches=even)


loader, uneven = bp.Epochs(build), bp.Epochs(partial(build, even=False))
