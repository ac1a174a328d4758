"""What tianshou's prioritised buffer promises. It adds a little to a priority."""

import batchproof as bp

weights = bp.Reported("weights", beta=0.4, normalised="buffer")


def tianshou(priorities, k):
    return bp.Multinomial((priorities + 2**-23) ** 0.6, k)
