import torch
from torch.utils.data import DataLoader, WeightedRandomSampler

import batchproof as bp


def multinomial(weights, k, generator):
    return torch.multinomial(torch.tensor(weights), k, generator=generator)


def float32_with_replacement(weights, k, generator):
    return torch.multinomial(torch.tensor(weights).float(), k, True, generator=generator)


loader = bp.Epochs(lambda weights, k: DataLoader(range(len(weights)), k, shuffle=True))
weighted = bp.Epochs(lambda weights, k: WeightedRandomSampler(weights, 2 * k))
