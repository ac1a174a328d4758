"""Fit a linear model through a real DataLoader, with importance sampling and unbiased weights."""

import numpy as np
import torch
from torch.utils.data import DataLoader, TensorDataset

import batchproof as bp

rng = np.random.default_rng(0)
features = torch.tensor(rng.normal(size=(200, 5)) * rng.lognormal(size=(200, 1)))
targets = features.sum(dim=1) + 0.1 * torch.tensor(rng.normal(size=200))

design = bp.Sampford(bp.capped_marginals(features.square().sum(dim=1), k=8))
sampler = bp.BatchSampler(design, batches=300, rng=0)
loader = DataLoader(sampler.weighted(TensorDataset(features, targets)), batch_sampler=sampler)

slopes = torch.zeros(5, dtype=torch.float64, requires_grad=True)
optimiser = torch.optim.SGD([slopes], lr=0.005)
for (x, y), weights in loader:
    optimiser.zero_grad()
    (weights * (x @ slopes - y) ** 2).sum().backward()  # a sum: the weights make it the mean
    optimiser.step()

print("slopes:", slopes.detach().numpy().round(2))
