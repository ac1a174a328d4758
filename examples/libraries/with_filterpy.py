from filterpy.monte_carlo import residual_resample

import batchproof as bp


def residual(weights, k):
    if k != len(weights):
        raise bp.Unsupported("it always draws n")
    return residual_resample(weights / weights.sum())
