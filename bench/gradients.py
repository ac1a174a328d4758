"""Per-example gradients, from the data sets that ship with scikit-learn and from generated ones."""

import numpy as np
from scipy.special import expit
from sklearn import datasets

REAL = ["breast_cancer", "diabetes", "digits", "wine"]  # of 30, 10, 64 and 13 dimensions


def real_data(name):
    features, target = getattr(datasets, f"load_{name}")(return_X_y=True)
    features = (features - features.mean(axis=0)) / np.maximum(features.std(axis=0), 1e-9)
    return features, (target >= np.median(target)) * 1.0


def mixture(rng, n, dim):
    """Four Gaussian clusters, two of each class."""
    cluster = rng.integers(4, size=n)
    return rng.normal(size=(4, dim))[cluster] + rng.normal(size=(n, dim)), cluster % 2.0


def logistic_gradients(features, labels, weights):
    return (expit(features @ weights) - labels)[:, None] * features


def after_training(features, labels, rng, n=30, steps=100):
    """The gradients of n random examples, after some steps of gradient descent."""
    weights = np.zeros(features.shape[1])
    for _ in range(steps):
        weights -= 0.1 * logistic_gradients(features, labels, weights).mean(axis=0)
    return rng.permutation(logistic_gradients(features, labels, weights))[:n]
