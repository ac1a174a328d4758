"""The pass over the bounds that safe sampling repeats."""

from batchproof.oracle.jit import summing_kernel
from batchproof.oracle.values import Floats


@summing_kernel
def clipped_sums(lower: Floats, upper: Floats, roots: Floats, level: float) -> tuple[float, float]:
    """Σ c² and Σ roots·c, over the clipped entries of c = clip(roots·level, lower, upper)."""
    squares = products = 0.0
    for i in range(len(roots)):
        free = roots[i] * level
        bound = lower[i] if free < lower[i] else 0.0
        bound = upper[i] if free > upper[i] else bound
        squares += bound * bound
        products += bound * roots[i]
    return squares, products
