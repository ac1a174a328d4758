import torch
from torch_geometric.utils import negative_sampling, structured_negative_sampling


def negatives(edges, nodes, k):
    return sorted(negative_sampling(torch.tensor(edges).T, nodes, k).T.tolist())


def structured(edges, nodes):
    return structured_negative_sampling(torch.tensor(edges).T, nodes)[2]
