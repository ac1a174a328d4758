import jax
import jax.numpy as jnp
from blackjax.smc import resampling

_choice = jax.jit(lambda key, p, k: jax.random.choice(key, len(p), (k,), p=p), static_argnums=2)
_systematic = jax.jit(resampling.systematic, static_argnums=2)


def bfloat16_choice(weights, k, key):
    return _choice(key, jnp.asarray(weights / weights.sum(), jnp.bfloat16), k)


def blackjax_systematic(weights, k, key):
    return _systematic(key, (weights / weights.sum()).astype("float32"), k)
