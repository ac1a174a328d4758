import mlx.core as mx
from mlx_lm.sample_utils import make_sampler

import batchproof as bp


def sample(logits, temperature, top_k, top_p, min_p, seed):
    mx.random.seed(seed)
    sampler = make_sampler(temperature, top_p, min_p, top_k=top_k if top_k < logits.shape[1] else 0)
    return sampler(mx.array(logits) - mx.logsumexp(mx.array(logits), axis=-1, keepdims=True))


own_order = bp.Tokens(order=("top_p", "min_p", "top_k", "temperature"))
