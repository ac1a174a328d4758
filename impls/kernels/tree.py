"""Successive draws from a sum tree, which is quick to build and can leave items out.

Node j has children 2j and 2j + 1, and a leaf sums a block of items. A sum is always rebuilt from
its parts, never lowered by subtraction, so a heavy item that is taken leaves no residue.
"""

import numpy as np

from batchproof.oracle.jit import inline, kernel
from batchproof.oracle.values import Array, Floats, Indices

from .alias import Alias, pick
from .bits import Stream, uniform

BLOCK = 16


def empty(n: int) -> Floats:
    return np.zeros(2 << ((n - 1) // BLOCK).bit_length())


@inline
def _sum_block(weights: Floats, scale: float, taken: Array, block: int) -> float:
    part, gone = weights[block * BLOCK : (block + 1) * BLOCK], taken[block * BLOCK :]
    total = 0.0
    for index in range(len(part)):
        total += 0.0 if gone[index] else part[index] * scale
    return total


@inline
def _build(weights: Floats, scale: float, taken: Array, tree: Floats) -> None:
    leaves = len(tree) // 2
    for block in range((len(weights) - 1) // BLOCK + 1):
        tree[leaves + block] = _sum_block(weights, scale, taken, block)
    for node in range(leaves - 1, 0, -1):
        tree[node] = tree[2 * node] + tree[2 * node + 1]


@inline
def _refresh(weights: Floats, scale: float, taken: Array, tree: Floats, item: int) -> None:
    node = len(tree) // 2 + item // BLOCK
    total = _sum_block(weights, scale, taken, item // BLOCK)
    while node:
        tree[node] = total
        total += tree[node ^ 1]
        node >>= 1


@inline
def _find(weights: Floats, scale: float, taken: Array, tree: Floats, stream: Stream) -> int:
    """An item that is not taken, by weight. Rounding can never lead to one of weight zero."""
    target, node = uniform(stream) * tree[1], 1
    while node < len(tree) // 2:
        right = (target >= tree[2 * node]) & (tree[2 * node + 1] > 0)
        target -= tree[2 * node] * right
        node = 2 * node + right
    found = start = (node - len(tree) // 2) * BLOCK
    for item in range(start, min(start + BLOCK, len(weights))):
        weight = 0.0 if taken[item] else weights[item] * scale
        found = item if (weight > 0) & (target >= 0) else found
        target -= weight
    return found


@kernel
def successive(
    weights: Floats, scale: float, taken: Array, tree: Floats,
    alias: Alias, stream: Stream, out: Indices,
) -> None:  # fmt: skip
    """Draw from the alias table, if there is one, and reject repeats.

    Once repeats cost more than the tree would, the tree finishes the batch. Draws have no memory,
    so the switch does not change the law.
    """
    _build(weights, scale, taken, tree)
    k = out.shape[1]
    for row in out:
        filled = 0
        for _ in range(16 * k if len(alias.cuts) else 0):
            item = pick(alias, 0, len(weights), stream)
            row[filled] = item
            filled += 1 - taken[item]
            taken[item] = 1
            if filled == k:
                break
        needs_tree = filled < k
        if needs_tree:
            for item in row[:filled]:
                _refresh(weights, scale, taken, tree, item)
            for place in range(filled, k):
                row[place] = item = _find(weights, scale, taken, tree, stream)
                taken[item] = 1
                _refresh(weights, scale, taken, tree, item)
        for item in row:
            taken[item] = 0
        if needs_tree and len(out) > 1:
            for item in row:
                _refresh(weights, scale, taken, tree, item)
