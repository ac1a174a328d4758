import pandas as pd


def sample(weights, k, rng):
    return pd.Series(weights).sample(k, weights=weights, random_state=rng).index
