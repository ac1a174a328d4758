"""The inputs on which samplers are timed."""

import numpy as np

SIZES = [(30, 5), (1000, 32), (10_000, 256)]
WEIGHTS = {
    "lognormal": lambda n: np.random.default_rng(n).lognormal(size=n),
    "equal": np.ones,
    "heavy": lambda n: np.random.default_rng(n).pareto(1, size=n) + 1,
}


def given(entry, weights, k):
    if entry.given == "weights":
        return weights
    features = np.random.default_rng(k).normal(size=(len(weights), 2 * k)) * weights[:, None] ** 0.5
    if entry.given == "kernel":
        return features @ features.T + np.diag(weights)
    return features[:, : k // 2].T if entry.given == "matrix" else np.ones(len(weights))
