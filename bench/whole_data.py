"""Vectors for a whole data set, as (vectors, k), and the peers of `optimal_design` on them."""

import json
import subprocess
from pathlib import Path

import numpy as np
from scipy.special import softmax
from sklearn.datasets import load_digits

import batchproof as bp


def signed_digits():
    """The gradients of logistic regression on the label's parity, at zero."""
    pixels, labels = load_digits(return_X_y=True)
    return (pixels - pixels.mean(axis=0)) / 16 * (labels % 2 - 0.5)[:, None], 32


def softmax_gradients():
    """On the digits, after 20 steps of gradient descent."""
    pixels, labels = load_digits(return_X_y=True)
    features, targets, weights = pixels / 16, np.eye(10)[labels], np.zeros((64, 10))
    for _ in range(20):
        weights -= 0.5 * features.T @ (softmax(features @ weights, axis=1) - targets) / len(labels)
    errors = softmax(features @ weights, axis=1) - targets
    return (features[:, :, None] * errors[:, None, :]).reshape(len(labels), -1), 32


def clusters(n=100_000, dim=128):
    rng, scales = np.random.default_rng(0), np.arange(1, dim + 1) ** -0.5
    centres = rng.normal(size=(50, dim))
    vectors = (centres[rng.integers(50, size=n)] + rng.normal(size=(n, dim))) * scales
    return vectors * rng.lognormal(0, 0.5, size=(n, 1)), 64


def untuned(kind):
    """Vectors that had no part in choosing the method's constants."""
    rng = np.random.default_rng(1)
    base = rng.normal(size=(2000, 40)) / np.arange(1, 41) ** 0.5
    return {
        "heavy tails": lambda: base * (1 + rng.pareto(1.5, size=(2000, 1))),
        "duplicates": lambda: base[rng.integers(100, size=2000)],
        "zeros": lambda: base * (rng.random((2000, 1)) < 0.3),
        "2,000 dimensions": lambda: rng.normal(size=(2000, 2000)) / np.arange(1, 2001) ** 0.5,
    }[kind](), 32


def ratio(design, vectors):
    """A design's variance, over that of uniform sampling."""
    return design.variance(vectors) / bp.Uniform(design.n, design.k).variance(vectors)


def paired_swaps(vectors, k, copies, rounds):
    """Plain anticlustering: pair the rows at random, and make the best swap in each pair."""
    rng, norms = np.random.default_rng(0), np.linalg.norm(vectors, axis=1)
    counts = np.maximum(np.rint(copies * norms / norms.mean()), 1).astype(int)
    counts[np.argsort(-norms)[: -counts.sum() % k]] += 1
    order = rng.permutation(len(vectors))
    rows = order.repeat(counts[order]).reshape(k, -1).T.copy()
    terms, pairs = vectors / counts[:, None], np.arange(len(rows) // 2)
    terms = terms.astype(np.float32)
    squares, sums = (terms**2).sum(axis=1), terms[rows].sum(axis=1)
    for _ in range(rounds):
        left, right = rng.permutation(len(rows))[: 2 * len(pairs)].reshape(2, -1)
        a, b, gap = terms[rows[left]], terms[rows[right]], (sums[left] - sums[right])[:, :, None]
        out = squares[rows[left]] - (a @ gap)[..., 0]
        into = squares[rows[right]] + (b @ gap)[..., 0]
        if copies > 1:  # no row may get an item twice
            shared = rows[left][:, :, None] == rows[right][:, None, :]
            out[shared.any(axis=2)] = into[shared.any(axis=1)] = np.inf
        costs = (out[:, :, None] + into[:, None, :] - 2 * a @ b.mT).reshape(len(pairs), -1)
        best = costs.argmin(axis=1)
        gains = costs[pairs, best] < 0
        left, right, (i, j) = left[gains], right[gains], np.divmod(best[gains], k)
        change = terms[rows[right, j]] - terms[rows[left, i]]
        sums[left] += change
        sums[right] -= change
        rows[left, i], rows[right, j] = rows[right, j], rows[left, i]
    return bp.Table(rows, np.full(len(rows), 1 / len(rows)), len(vectors))


def cube(vectors, k, draws=30, components=30):
    """The mean squared error of R's cube method on principal components, and its time a batch."""
    inclusion = bp.capped_marginals(np.linalg.norm(vectors, axis=1) + 1e-9, k)
    axes = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False).Vh[:components]
    job = {"x": np.c_[inclusion, vectors @ axes.T].tolist(), "draws": draws}
    script = Path(__file__).with_name("cube.R")
    answer = json.loads(
        subprocess.check_output(["Rscript", script], input=json.dumps(job).encode())
    )
    estimates = np.array(answer["masks"]) / inclusion @ vectors / len(vectors)
    return ((estimates - vectors.mean(axis=0)) ** 2).sum(axis=1).mean(), answer["seconds"] / draws
