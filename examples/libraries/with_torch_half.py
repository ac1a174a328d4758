import torch


def float16(weights, k, generator):
    return torch.multinomial(torch.tensor(weights).half(), k, generator=generator)


def tokens(logits, generator):
    return torch.multinomial(torch.tensor(logits).half().softmax(-1), 1, generator=generator)[:, 0]
