"""A token sampler in NumPy with faults to choose from, and a speculative decoder likewise."""

import numpy as np

from batchproof.oracle.tokens import ORDER


def sample(logits, temperature, top_k, top_p, min_p, rng, *, fault=None, order=ORDER):
    rows, size = logits.shape
    temperature, top_k, top_p, min_p = (
        np.reshape(one, (-1, 1))[: 1 if fault == "takes row 0's settings" else None]
        for one in (temperature, top_k, top_p, min_p)
    )
    tokens = np.argsort(-logits, axis=1)
    scores = np.take_along_axis(logits, tokens, 1).astype(float)
    for name in order:
        weights = np.exp(scores - scores[:, :1])
        if name == "temperature":
            scores = scores / (temperature ** (0.9 if fault == "tempers too little" else 1))
        elif name == "top_k":
            most = {"caps top_k": np.minimum(top_k, 1024), "keeps one more": top_k + 1}
            scores[
                (np.arange(size) >= most.get(fault, top_k)) & (top_k > 0) & (weights >= 0)
            ] = -np.inf
        elif name == "top_p":
            before = (weights.cumsum(1) - weights) / weights.sum(1, keepdims=True)
            if fault == "drops the token at the cut":
                before[:, 1:] += (weights / weights.sum(1, keepdims=True))[:, 1:]
            before = before.astype(np.float16) if fault == "sums in float16" else before
            scores[(before >= top_p) & (top_p < 1)] = -np.inf
        else:
            base = weights.sum(1, keepdims=True) if fault == "min_p is absolute" else 1
            scores[(weights < min_p * base) & (weights < 1)] = -np.inf
    edges = np.exp(scores - scores[:, :1]).cumsum(1)
    noise = rng.random((rows, 1))
    if fault == "rows share noise":
        noise = noise[np.arange(rows) % 32]
    elif fault == "the last rows share noise" and rows > 8:
        noise[-1] = noise[-2]
    elif fault == "calls share noise":
        noise = np.random.default_rng(0).random((rows, 1))
    places = (edges <= noise * edges[:, -1:]).sum(1, keepdims=True)
    return np.take_along_axis(tokens, places, 1)


def generate(target, draft, length, rng, *, fault=None):
    text = ()
    while len(text) < length:
        wanted, offered = target(text), draft(text)
        token = int(rng.choice(len(offered), p=offered))
        noise = rng.random(dtype=np.float32 if fault == "accepts at 0" else float)
        ratio = wanted[token] / offered[token]
        ratio += fault == "accepts the seventh" and len(text) == 6
        if noise < ratio or (fault == "accepts at 0" and noise <= ratio):
            text += (token,)
            # The next token is the target's own.
            wanted = target(text[:-1] if fault == "stale bonus" else text)
        else:
            rest = np.maximum(wanted - offered, 0)
            wanted = wanted if fault == "no residual" else rest / rest.sum()
        text += (int(rng.choice(len(wanted), p=wanted)),)
    return text[:length]
