"""batchproof validate examples/numpy_choice.py:sample --law successive"""


def sample(weights, k, rng):
    return rng.choice(len(weights), size=k, replace=False, p=weights / weights.sum())
