"""Plain references, laws and inputs, for the adapters that are checked against them."""

from itertools import permutations


def uniform(outcomes):
    outcomes = list(outcomes)
    return dict.fromkeys(outcomes, 1 / len(outcomes))


# Negative edges

PATH = [(0, 1), (1, 0), (1, 2), (2, 1), (2, 3), (3, 2), (3, 4), (4, 3)]
most_negatives = [{"edges": PATH, "nodes": 5, "k": 11}]
few_negatives = [{"edges": PATH, "nodes": 12, "k": 2}]
small_tree = [{"edges": [(0, 1), (1, 2), (1, 3)], "nodes": 4}]


def any_non_edges(edges, nodes, k, rng):
    free = [pair for pair in permutations(range(nodes), 2) if pair not in edges]
    return sorted(free[at] for at in rng.choice(len(free), k, replace=False))


def any_non_neighbour(edges, nodes, rng):
    return [rng.choice([v for v in range(nodes) if (u, v) not in edges]) for u, _ in edges]
