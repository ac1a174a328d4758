"""What a careful user would write with NumPy. The oracle is timed beside these."""

import itertools

import numpy as np
from scipy.special import factorial

ROWS = 50_000


def blocks(tuples, k):
    flat = itertools.chain.from_iterable(tuples)
    while len(block := np.fromiter(itertools.islice(flat, ROWS * k), np.intp)):
        yield block.reshape(-1, k)


def second_moments(tuples, n, k, mass, repeats=False):
    second, total = np.zeros((n, n)), 0.0
    for rows in blocks(tuples, k):
        counts, index = np.zeros((len(rows), n)), np.arange(len(rows))
        if repeats:
            for column in rows.T:
                counts[index, column] += 1
        else:
            counts[index[:, None], rows] = 1
        masses = mass(rows)
        second += counts.T @ (counts * masses[:, None])
        total += masses.sum()
    return second / total


def conditional_poisson(weights, k):
    n = len(weights)
    subsets = itertools.combinations(range(n), k)
    return second_moments(subsets, n, k, lambda rows: weights[rows].prod(axis=1))


def kdpp(kernel, k):
    def minors(rows):
        return np.linalg.det(kernel[rows[:, :, None], rows[:, None, :]])

    n = len(kernel)
    return second_moments(itertools.combinations(range(n), k), n, k, minors)


def multinomial(weights, k):
    def masses(rows):
        copies, orderings = np.ones(len(rows)), np.full(len(rows), factorial(k))
        for place in range(1, k):
            copies = np.where(rows[:, place] == rows[:, place - 1], copies + 1, 1)
            orderings /= copies
        return orderings * weights[rows].prod(axis=1)

    n = len(weights)
    multisets = itertools.combinations_with_replacement(range(n), k)
    return second_moments(multisets, n, k, masses, repeats=True)


def successive(weights, k):
    """A sum over every order of every subset."""
    orders = np.array(list(itertools.permutations(range(k))))

    def masses(rows):
        drawn = weights[rows][:, orders]
        left = weights.sum() - drawn.cumsum(axis=2) + drawn
        return (drawn / left).prod(axis=2).sum(axis=1)

    n = len(weights)
    return second_moments(itertools.combinations(range(n), k), n, k, masses)
