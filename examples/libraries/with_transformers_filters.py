import torch
from transformers import generation as hf


def sample(logits, temperature, top_k, top_p, min_p):
    filters = [hf.TemperatureLogitsWarper(temperature)]
    filters += [hf.TopKLogitsWarper(top_k)] if top_k else []
    filters += [hf.TopPLogitsWarper(top_p), hf.MinPLogitsWarper(min_p)]
    scores = hf.LogitsProcessorList(filters)(None, torch.tensor(logits))
    return torch.multinomial(scores.softmax(-1), 1).squeeze(1)
