import random

import numpy as np


def choice(weights, k, rng):
    return rng.choice(len(weights), size=k, replace=False, p=weights / weights.sum())


def python_choices(weights, k):
    return random.choices(np.arange(len(weights)), weights.tolist(), k=k)


def python_sample(weights, k):
    return random.sample(range(len(weights)), k)
