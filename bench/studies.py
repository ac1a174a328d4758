"""The experiments of the two papers. Each function is one run, from one seed."""

import time

import gradients
import numpy as np
from scipy.special import log_expit

import batchproof as bp
from batchproof.comparison import radial_dpp

N, K = 30, 5
METHODS = {
    "UNIF": lambda x: bp.Uniform(len(x), K),
    "IS": lambda x: bp.Successive(np.linalg.norm(x, axis=1), K),
    "DPP-Zhang": lambda x: radial_dpp(x, K),
    "learned DPP": lambda x: bp.learn_dpp(x, K, steps=60),
    "optimal": lambda x: bp.optimal_design(
        x, K, inclusion=bp.learn_dpp(x, K, steps=20).inclusion()
    ),
}


def figure_1(kind, dim, rng):
    """The variance of each method, relative to uniform sampling."""
    features, labels = gradients.mixture(rng, 1000, dim)
    vectors = features[:N] if kind == "mixture" else gradients.after_training(features, labels, rng)
    methods = METHODS | {
        "learned DPP": lambda x: bp.learn_dpp(x, K),
        "optimal": lambda x: bp.optimal_design(x, K),
    }
    uniform = bp.Uniform(N, K).variance(vectors)
    return {name: build(vectors).variance(vectors) / uniform for name, build in methods.items()}


def figure_2(method, seed, steps):
    """The share of the first gap in loss that is left after each step of SGD with a line search.

    Each batch is K of N random candidates. "all 30" uses them all, which no design can beat.
    """
    rng = np.random.default_rng(seed)
    features, labels = gradients.mixture(rng, 1000, 10)
    signed, rates = features * (2 * labels - 1)[:, None], np.geomspace(1e-3, 30, 60)

    def descended(weights, direction):
        candidates = weights[:, None] - np.outer(direction, np.append(0, rates))
        losses = -log_expit(signed @ candidates).mean(axis=0)
        return candidates[:, losses.argmin()], losses.min()

    best = weights = np.zeros(10)
    for _ in range(300):
        best, least = descended(
            best, gradients.logistic_gradients(features, labels, best).mean(axis=0)
        )
    losses = [np.log(2)]
    for candidates in [rng.choice(1000, N, replace=False) for _ in range(steps)]:
        vectors = gradients.logistic_gradients(features[candidates], labels[candidates], weights)
        design = bp.Uniform(N, N) if method == "all 30" else METHODS[method](vectors)
        batch = design.sample(rng=rng)
        weights, loss = descended(
            weights, (vectors[batch].T / design.inclusion()[batch]).sum(axis=1) / N
        )
        losses.append(loss)
    return (np.array(losses) - least) / (losses[0] - least)


def least_squares(rng, rows, columns):
    """A sparse problem with an exact solution, whose rows and columns differ in norm."""
    matrix = rng.normal(size=(rows, columns)) * (rng.random((rows, columns)) < 0.03)
    matrix[np.arange(rows), np.arange(rows) % columns] += 1
    matrix *= np.outer(rng.lognormal(0, 0.3, rows), rng.lognormal(0, 0.3, columns))
    return matrix, matrix @ rng.normal(size=columns)


def descent(kind, sampling, seed, shape=(600, 120), goal=1e-6):
    """The iterations, and the seconds, that coordinate descent or SGD takes to reach the goal.

    "safe" starts from no knowledge. "safe, informed" also gets the whole gradient every n steps.
    """
    rng = np.random.default_rng(seed)
    matrix, target = least_squares(rng, *shape)
    is_sgd, residual = kind == "SGD", -target
    bounds = bp.ExampleBounds(matrix) if is_sgd else bp.CoordinateBounds(matrix, gram=True)
    norms, start = bounds.norms, time.perf_counter()
    chances, value, iterations = norms**2 / (norms @ norms), norms @ norms, 0
    while residual @ residual > goal * (target @ target):
        if sampling == "optimal" or (sampling == "safe, informed" and iterations % len(norms) == 0):
            bounds.observe(slice(None), residual * norms if is_sgd else matrix.T @ residual)
        if sampling != "fixed":
            chances, value = vars(bounds.sampling()).values()
        index = bp.Multinomial(chances, 1).sample(rng=rng)[0]
        if is_sgd:
            # The poster gives no step for SGD. The exact one on the example serves all alike.
            step = -residual[index] / norms[index] ** 2 * matrix[index]
            residual = residual + matrix @ step
            update = index, step, residual[index]
        else:
            gradient = matrix[:, index] @ residual
            size = -gradient / (value * chances[index])
            residual = residual + size * matrix[:, index]
            update = index, size, gradient
        if sampling.startswith("safe"):
            bounds.step(*update)
        iterations += 1
    return iterations, time.perf_counter() - start
