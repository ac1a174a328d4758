"""Does a design that is rebuilt each epoch train faster? On scikit-learn's digits, with SGD."""

import time
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.datasets import load_digits

import batchproof as bp

N, K, HIDDEN = 1792, 32, 16  # 56 steps to an epoch
STEP_SIZES = 2.0 ** np.arange(-1, 4.5, 0.5)
MAX_EPOCHS, LOOK = 150, 4  # the loss is looked at every so many steps, off the clock
PIXELS, LABELS = (part[:N] for part in load_digits(return_X_y=True))
FEATURES, TARGETS = PIXELS / 16 - PIXELS.mean(axis=0) / 16, np.eye(10)[LABELS]


class Model:
    """Dense layers with ReLUs between them, under cross-entropy."""

    def __init__(self, widths, decay, rng):
        shapes = pairwise(widths)
        self.layers = [rng.normal(size=shape) / np.sqrt(shape[0]) for shape in shapes]
        self.decay = decay

    def forward(self, items):
        """Each layer's input, and the logits."""
        inputs = [FEATURES[items]]
        for layer in self.layers[:-1]:
            inputs.append(np.maximum(inputs[-1] @ layer, 0))
        return inputs, inputs[-1] @ self.layers[-1]

    def factors(self, items):
        """For each layer, the two vectors whose outer product is an example's gradient."""
        inputs, logits = self.forward(items)
        errors = [softmax(logits, axis=1) - TARGETS[items]]
        for layer, given in zip(self.layers[:0:-1], inputs[:0:-1], strict=True):
            errors.insert(0, errors[0] @ layer.T * (given > 0))
        return list(zip(inputs, errors, strict=True))

    def gradient(self, items, weights):
        pairs = zip(self.layers, self.factors(items), strict=True)
        return [a.T * weights @ b + self.decay * layer for layer, (a, b) in pairs]

    def loss(self):
        fit = -(log_softmax(self.forward(slice(None))[1], axis=1) * TARGETS).sum() / N
        return fit + self.decay / 2 * sum(np.vdot(layer, layer) for layer in self.layers)


def reshuffling(model, rng):
    return rng.permutation(N).reshape(-1, K), np.full(N, 1 / K)


def importance(model, rng):
    """By the gradients' norms. Those go stale, so a tenth of the draws is left uniform."""
    factors = model.factors(slice(None))
    norms = np.sqrt(sum((a**2).sum(axis=1) * (b**2).sum(axis=1) for a, b in factors))
    inclusion = bp.capped_marginals(0.9 * norms + 0.1 * norms.mean(), K)
    return bp.Sampford(inclusion).sample(N // K, rng), 1 / (N * inclusion)


def balanced(model, rng):
    parts = [np.einsum("ni,nj->nij", a, b).reshape(N, -1) for a, b in model.factors(slice(None))]
    design = bp.optimal_design(np.hstack(parts), K, inclusion=np.full(N, K / N), rng=rng)
    return rng.permutation(design.batches), np.full(N, 1 / K)


METHODS = {"reshuffling": reshuffling, "importance sampling": importance, "balanced": balanced}


class Task(NamedTuple):
    widths: tuple[int, ...]
    decay: float
    goal: float  # the loss at which training ends


def convex(gap=1e-3):
    """Softmax regression, to within a gap of its least loss."""
    model = Model((64, 10), 1e-3, np.random.default_rng(0))

    def loss_and_gradient(flat):
        model.layers = [flat.reshape(64, 10)]
        return model.loss(), model.gradient(slice(None), 1 / N)[0].ravel()

    least = minimize(loss_and_gradient, np.zeros(640), jac=True, method="L-BFGS-B", tol=1e-12).fun
    return Task((64, 10), model.decay, least + gap)


def network():
    """One hidden layer, until it nearly fits its data."""
    return Task((64, HIDDEN, 10), decay=0, goal=0.01)


def train(task, method, step_size, seed, most_steps=MAX_EPOCHS * N // K):
    """The steps and the seconds that the goal takes, or infinity."""
    rng, steps, seconds = np.random.default_rng(seed), count(1), 0.0
    model = Model(task.widths, task.decay, rng)
    while True:
        start = time.perf_counter()
        batches, weights = method(model, rng)
        for batch, step in zip(batches, steps, strict=False):
            for layer, slope in zip(
                model.layers, model.gradient(batch, weights[batch]), strict=True
            ):
                layer -= step_size * slope
            if step % LOOK:
                continue
            seconds += time.perf_counter() - start
            if (loss := model.loss()) <= task.goal:
                return step, seconds
            if step >= most_steps or not loss < 100:
                return np.inf, np.inf
            start = time.perf_counter()


def best_step_size(task, method, seeds=(100, 101)):
    """On seeds of its own, so that the choice does not flatter the result."""
    best, fewest = None, MAX_EPOCHS * N // K
    # From the middle outwards, since a good early result cuts the bad runs short.
    for size in sorted(STEP_SIZES, key=lambda size: abs(np.log(size / 3))):
        slowest = 0
        for seed in seeds:
            if (slowest := max(slowest, train(task, method, size, seed, fewest)[0])) >= fewest:
                break
        else:
            best, fewest = size, slowest
    return best
