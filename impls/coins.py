"""Counting the heads of independent coins, with one or two coins left out.

Conditional Poisson, Sampford's design and successive sampling all reduce to this. Coin i is the
polynomial absent[i] + present[i]·z, and a tree multiplies them. No term is ever subtracted, so
ties are harmless and a small result is accurate relative to its size.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import as_strided

from batchproof.oracle.values import Array, Floats

STEP = 2.0**-60  # of a complex-step derivative, whose error is its square
STRIP = 32  # rows that are mirrored at a time, which stay in the cache


def tilted(weights: Floats, k: int, short: float = 0) -> tuple[Floats, Floats]:
    """(absent, present) for odds in proportion to the weights, and about k − short heads."""
    n = len(weights)
    if k == 0:
        return np.ones(n), np.zeros(n)
    ranked = np.partition(weights, [n - k - 1, n - k]) if k < n else np.append(0, weights)
    rest, top = ranked[:-k], ranked[-k:]
    if rest[-1] == 0:
        return 1 - np.sign(weights), np.sign(weights)
    # Newton's method on log(heads among the rest / tails among the top). Its slope in the
    # logarithm of the tilt stays near 1 or 2, so it converges in a few steps.
    root = rest[-1] ** -0.25 * top[0] ** -0.25
    for _ in range(50):
        absent, present = _coins(ranked, root)
        excess, shortfall = present[:-k].sum() + short, absent[-k:].sum()
        imbalance = np.log(excess / shortfall)
        if abs(imbalance) < 0.1 / np.sqrt(k):
            break
        spread = absent * present
        root *= np.exp(
            -imbalance / (spread[:-k].sum() / excess + spread[-k:].sum() / shortfall) / 2
        )
    return _coins(weights, root)


def _coins(weights: Floats, root: float) -> tuple[Floats, Floats]:
    with np.errstate(over="ignore"):
        # The tilt is root², which may itself be out of range.
        odds = np.clip(weights * root * root, 1e-305 * (weights > 0), 1e305)
    return 1 / (1 + odds), odds / (1 + odds)


def product_tree(leaves: Array, width: int) -> list[Array]:
    """Polynomials, a row each, multiplied in pairs up to one. Each level keeps `width` terms."""
    level = np.zeros((1 << (len(leaves) - 1).bit_length(), leaves.shape[1]), leaves.dtype)
    level[:, 0] = 1
    level[: len(leaves)] = leaves
    levels = [level]
    while len(level) > 1:
        multiplier = _toeplitz(level[1::2], level.shape[1], min(2 * level.shape[1] - 1, width))
        level = np.einsum("ba,bad->bd", level[::2], multiplier)
        levels.append(level)
    return levels


def _hankel(rows: Array, height: int, width: int, shift: int = 0) -> Array:
    """A view with out[b, a, d] = rows[b, a + d − shift], and zeros outside the rows."""
    padded = np.zeros((len(rows), max(height + width - 1, shift + rows.shape[1])), rows.dtype)
    padded[:, shift : shift + rows.shape[1]] = rows
    strides = (*padded.strides, padded.itemsize)
    return np.ndarray((len(rows), height, width), rows.dtype, padded, strides=strides)


def _toeplitz(rows: Array, height: int, width: int) -> Array:
    """A view with out[b, a, d] = rows[b, d − a]: the matrix that multiplies by a polynomial."""
    return _hankel(rows, height, width, shift=height - 1)[:, ::-1]


def _siblings(level: Array) -> Array:
    return level.reshape(-1, 2, level.shape[1])[:, ::-1].reshape(level.shape)


@dataclass(frozen=True, eq=False)
class Coins:
    """Independent coins, of whose heads at most k are counted.

    A `score` gives a value to each number of heads, and a method returns its expectation. With
    complex coins imaginary parts carry a derivative, and `without_two` returns only those.
    """

    absent: Array
    present: Array
    k: int

    @cached_property
    def _levels(self) -> list[Array]:
        return product_tree(np.column_stack([self.absent, self.present]), self.k + 1)

    def _scores_below(self, score: Floats) -> list[Array]:
        """For each node, the expected score given the heads under it. Leaves come first."""
        scores = [score[None].astype(self._levels[0].dtype)]
        for level in self._levels[-2::-1]:
            width = level.shape[1]
            above = _hankel(np.repeat(scores[0], 2, axis=0), width, width)
            scores.insert(0, np.einsum("bda,ba->bd", above, _siblings(level)))
        return scores

    def heads(self) -> Array:
        """The chance of each number of heads."""
        return self._levels[-1][0]

    def without_one(self, score: Floats) -> Floats:
        """out[i] = E score[heads among the coins other than i]."""
        return self._scores_below(score)[0][: len(self.absent), 0]

    def without_two(self, score: Floats, factors: Floats) -> Floats:
        """out[i, j] = factors[i]·factors[j]·E score[heads among the others], and 0 for i = j."""
        n = len(self.absent)
        if len(score) == 0:
            return np.zeros((n, n))
        out = np.empty((n, n))
        np.fill_diagonal(out, 0)
        # others[b, i]: the product under node b, less its coin i.
        others = np.zeros((len(self._levels[0]), 1, 1), self._levels[0].dtype)
        others[:n, 0, 0] = factors
        for level, above in zip(self._levels, self._scores_below(score)[1:], strict=False):
            _, size, width = others.shape
            left = others[::2] @ np.ascontiguousarray(_hankel(above, width, width))
            if np.iscomplexobj(left):
                # Im(a·b) as one real dot product, which halves the work.
                _write_blocks(out, (1j * left.conj()).view(float), others[1::2].view(float))
            else:
                _write_blocks(out, left, others[1::2])
            if len(level) > 2:
                multiplier = _toeplitz(_siblings(level), width, min(2 * size, len(score)))
                others = (others @ np.ascontiguousarray(multiplier)).reshape(
                    len(above), 2 * size, -1
                )
        return out

    def flipped_pairs(self, flipped: Array) -> Floats:
        """The chance of k heads, with coins i and j each at tails if flipped, and heads if not."""
        factors, out = np.where(flipped, self.absent, self.present), np.empty((len(flipped),) * 2)
        for heads in range(3):
            pairs = np.add.outer(~flipped, ~flipped, dtype=np.int8) == heads
            if pairs.any():
                out[pairs] = self.without_two(exactly_heads(self.k - heads), factors)[pairs]
        return out


def _write_blocks(out: Floats, left: Floats, right: Floats) -> None:
    """Write left[b] @ right[b].T for the items under each two siblings, and its mirror image."""
    n, size = len(out), left.shape[1]
    whole = n // (2 * size)
    strides = (2 * size * sum(out.strides), *out.strides)
    blocks = as_strided(out, (whole, 2 * size, 2 * size), strides)
    _write_block(blocks, left[:whole], right[:whole])
    last = out[2 * size * whole :, 2 * size * whole :]
    if len(last) > size:
        _write_block(last, left[whole], right[whole, : len(last) - size])


def _write_block(out: Floats, left: Floats, right: Floats) -> None:
    size = left.shape[-2]
    np.matmul(left, right.mT, out=out[..., :size, size:])
    for start in range(0, size, STRIP):
        strip = slice(start, min(start + STRIP, size))
        out[..., size:, strip] = out[..., strip, size:].mT


def exactly_heads(count: int) -> Floats:
    """The score that is 1 at this many heads, and 0 elsewhere."""
    return (np.arange(count + 1) == count) * 1.0
