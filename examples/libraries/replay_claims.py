"""What the prioritised buffers promise. Each adds a little to a priority before the exponent."""

import batchproof as bp

weights = bp.Reported("weights", beta=0.4, normalised="buffer")


def cpprb(priorities, k):
    return bp.Stratified((priorities + 1e-4) ** 0.6, k)


def tianshou(priorities, k):
    return bp.Multinomial((priorities + 2**-23) ** 0.6, k)
