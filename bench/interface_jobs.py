"""Right samplers of each kind, which test_interfaces.py judges in fresh processes."""

import numpy as np
from hypothesis import strategies as st


def shuffled(neighbours, fanout, rng):
    return set(rng.permutation(neighbours)[:fanout])


def by_keys(neighbours, fanout, rng):
    return {neighbours[place] for place in rng.random(len(neighbours)).argsort()[:fanout]}


_nodes = st.lists(st.integers(0, 999), unique=True, max_size=30)
stars = st.fixed_dictionaries({"neighbours": _nodes, "fanout": st.integers(1, 8)})
small_star = [{"neighbours": [4, 5, 6, 7], "fanout": 2}]
large_star = [{"neighbours": list(range(500)), "fanout": 25}]


def next_tokens(logits, temperature, top_k, rng):
    scores = logits.astype(float) / temperature
    if 0 < top_k < logits.shape[1]:
        scores[scores < np.partition(scores, -top_k, axis=1)[:, [-top_k]]] = -np.inf
    edges = np.exp(scores - scores.max(axis=1, keepdims=True)).cumsum(axis=1)
    return (edges <= rng.random((len(edges), 1)) * edges[:, -1:]).sum(axis=1)


def _prompt(tokens):
    logits = np.random.default_rng(0).normal(scale=3, size=tokens)
    return [{"logits": logits, "temperature": 0.8, "top_k": 40}]


few_tokens, many_tokens = _prompt(50), _prompt(32_000)


def decoded(target, draft, length, rng):
    text = ()
    while len(text) < length:
        wanted, offered = target(text), draft(text)
        token = rng.choice(len(offered), p=offered)
        if rng.random() * offered[token] >= wanted[token]:
            left = np.maximum(wanted - offered, 0)
            token = rng.choice(len(left), p=left / left.sum())
        text += (int(token),)
    return text
