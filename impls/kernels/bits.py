"""Random numbers inside kernels: SplitMix64 (Steele, Lea and Flood, 2014).

Handing numba a NumPy Generator costs about 20 µs a call, more than most batches do. So each call
draws a starting point from the caller's Generator, and the kernel counts on from there.
"""

import numpy as np
from numpy.typing import NDArray

from batchproof.oracle.jit import inline

type Stream = NDArray[np.uint64]  # a counter, and a key
STEP = np.uint64(0x9E3779B97F4A7C15)


def stream(rng: np.random.Generator) -> Stream:
    return rng.bit_generator.random_raw(2)  # two words, as some generators fill only 32 bits


@inline
def uniform_at(counter: np.uint64, key: np.uint64) -> float:
    """A multiple of 2^-53 in [0, 1)."""
    z = counter ^ (key << np.uint64(32))
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@inline
def uniform(stream: Stream) -> float:
    stream[0] += STEP
    return uniform_at(stream[0], stream[1])


@inline
def below(value: float, edge: float) -> int:
    """−1 if value < edge, else 0, for two numbers in [0, 1].

    LLVM turns a comparison, or a sign bit, into a branch that cannot be predicted.
    """
    return int(np.floor(value - edge))
