"""The loop around a speculative verifier, which gets tensors shaped as in transformers."""

import numpy as np
import torch


def logits(model, text, start):
    """The float32 logits after each prefix of `start` or more tokens, as a batch of one."""
    chances = np.array([model(text[:end]) for end in range(start, len(text) + 1)])
    return torch.tensor(chances[None]).log().float()


def decode(verify, target, draft, length, ahead=2):
    text = ()
    while len(text) < length:
        start, guess = len(text), text
        for _ in range(ahead):
            guess += (torch.multinomial(torch.tensor(draft(guess)), 1).item(),)
        offered, wanted = logits(draft, guess[:-1], start), logits(target, guess, start)
        tokens, _ = verify(torch.tensor([guess]), offered, ahead, wanted)
        text += tuple(tokens[0].tolist())
    return text[:length]
