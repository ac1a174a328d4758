"""A few weighted draws after one quick pass over the weights."""

import numpy as np

from batchproof.oracle.jit import inline, kernel
from batchproof.oracle.values import Floats, Indices

from .bits import Stream, uniform
from .bits import stream as new_stream

BLOCK = 8


def drawn(weights: Floats, count: int, rng: np.random.Generator) -> Indices:
    out = np.empty(count, np.int64)
    _fill(weights, np.empty(count + len(weights) // BLOCK + 1), new_stream(rng), out)
    return out


@inline
def _sum_blocks(weights: Floats, scale: float, starts: Floats) -> float:
    """starts[b] is the weight before block b. The last block is short, or empty."""
    whole, total = len(weights) // BLOCK, 0.0
    for block in range(whole):
        starts[block], part = total, 0.0
        for index in range(BLOCK):
            part += weights[np.uint64(block * BLOCK + index)] * scale
        total += part
    starts[whole] = total
    for weight in weights[whole * BLOCK :]:
        total += weight * scale
    return total


@kernel
def _fill(weights: Floats, scratch: Floats, stream: Stream, draws: Indices) -> None:
    """`scratch` has room for each draw and each block."""
    targets, starts = scratch[: len(draws)], scratch[len(draws) :]
    scale, total = 1.0, _sum_blocks(weights, 1.0, starts)
    if not 1e-200 < total < 1e200:
        scale = 2.0**600 if total < 1 else 2.0**-600
        total = _sum_blocks(weights, scale, starts)
    done = 0
    while done < len(draws):
        blocks, span = draws[done:], len(starts)
        for index in range(len(blocks)):
            blocks[index], targets[index] = 0, uniform(stream) * total
        # All searches go in step, and so in SIMD lanes.
        while span > 1:
            half = span >> 1
            for index in range(len(blocks)):
                block = blocks[index]
                blocks[index] = block + half * (starts[np.uint64(block + half)] <= targets[index])
            span -= half
        for index in range(len(blocks)):
            first = item = blocks[index] * BLOCK
            edge, part = starts[blocks[index]], weights[first : first + BLOCK]
            for weight in part:
                edge += weight * scale
                item += edge <= targets[index]
            # Rounding can carry a scan past its block, and then that draw is made again.
            draws[done] = item
            done += item < first + len(part)
