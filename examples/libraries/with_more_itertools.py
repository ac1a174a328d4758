import more_itertools


def plain(weights, k):
    return more_itertools.sample(range(len(weights)), k)


def weighted(weights, k):
    return more_itertools.sample(range(len(weights)), k, weights=weights.tolist())
