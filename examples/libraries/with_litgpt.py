import torch
from litgpt.generate.base import sample


def tokens(logits, temperature, top_k, top_p):
    rows = torch.tensor(logits)[:, None, None]
    return torch.cat([sample(row, temperature, top_k or None, top_p) for row in rows])
