from accelerate import Accelerator
from torch.utils.data import DataLoader

import batchproof as bp


def build(weights, k):
    return Accelerator(cpu=True).prepare(DataLoader(range(len(weights)), k, shuffle=True))


loader = bp.Epochs(build, ranks=2)
