"""Plain references, laws and inputs, for the adapters that are checked against them."""

from collections import Counter
from itertools import combinations, permutations, product
from math import prod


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


# Slices of episodes

episodes = [{"lengths": [2, 5], "size": 2}]
overhanging = [{"lengths": [6], "size": 4, "overhang": 1}]


def slices(lengths, size, overhang):
    """Each episode's slices, of which up to `overhang` steps may be cut off by its end."""
    for episode, length in enumerate(lengths):
        steps = range(sum(lengths[:episode]), sum(lengths[: episode + 1]))
        yield [tuple(steps[at : at + size]) for at in range(length - size + overhang + 1)]


def every_slice(lengths, size, overhang=0):
    return uniform(one for episode in slices(lengths, size, overhang) for one in episode)


def episode_then_slice(lengths, size, overhang=0):
    episodes = slices(lengths, size, overhang)
    return {one: 1 / len(lengths) / len(episode) for episode in episodes for one in episode}


# Stratified splits

whole_shares = [{"labels": [0, 1, 0, 0, 1, 0], "k": 3}]
rare_class = [{"labels": [0] * 8 + [1] * 2, "k": 2}]


def stratified(labels, k, rng):
    """Systematic sampling, by class: each class gets its share, rounded up or down at random."""
    order = sorted(rng.permutation(len(labels)), key=lambda item: labels[item])
    return set(order[rng.integers(len(labels) // k) :: len(labels) // k])


# Masked tokens

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "cat", "dog"]
VOCABULARY = {word: token for token, word in enumerate(WORDS)}
sentences = [{"tokens": [2, 5, 6, 3], "rate": 0.5}]
single_tokens = [{"tokens": [5, 6, 5, 6], "rate": 0.25, "longest": 1}]


def eighty_ten_ten(tokens, rate):
    """The law of (inputs, labels), where special tokens are left alone."""

    def fates(token):
        if WORDS[token].startswith("["):
            return {(token, -100): 1}
        law = Counter({(other, token): 0.1 * rate / len(WORDS) for other in range(len(WORDS))})
        law.update({(VOCABULARY["[MASK]"], token): 0.8 * rate, (token, token): 0.1 * rate})
        return {**law, (token, -100): 1 - rate}

    laws = [fates(token) for token in tokens]
    return {
        tuple(zip(*row, strict=True)): prod(law[fate] for law, fate in zip(laws, row, strict=True))
        for row in product(*laws)
    }


# Random graphs

six_nodes = [{"degree": 2, "nodes": 6}]
triangle = [{"edges": [(0, 1, 1), (0, 2, 2), (1, 2, 3)]}]


def every_regular_graph(degree, nodes):
    graphs = combinations(combinations(range(nodes), 2), degree * nodes // 2)
    return uniform(frozenset(g) for g in graphs if set(Counter(sum(g, ())).values()) == {degree})


def by_product_of_weights(edges):
    """In a cycle, a spanning tree is all the edges but one."""
    trees = combinations(edges, len(edges) - 1)
    weights = {frozenset(e[:2] for e in tree): prod(e[2] for e in tree) for tree in trees}
    return {tree: weight / sum(weights.values()) for tree, weight in weights.items()}
