"""Kernels that write the mass of each outcome, in order of rank. `space` explains the walk.

Those that take `digits` start at that head and write whole runs, until `count` masses are out.
"""

from batchproof.oracle.arithmetic import EPSILON
from batchproof.oracle.jit import inline, kernel, summing_kernel
from batchproof.oracle.values import Floats, Indices

from .space import advance


@summing_kernel
def products(
    runs: Indices, depth: int, factors: Floats, tails: Floats,
    running: Floats, digits: Indices, count: int, out: Floats,
) -> None:  # fmt: skip
    """mass = Π factors[place, digit]. `tails` has the product over each tail."""
    changed, done = len(runs) - 2, 0
    while True:
        for place in range(changed, depth - 1, -1):
            running[place] = running[place + 1] * factors[place, digits[place]]
        head, run = running[depth], out[done : done + runs[depth, digits[depth]]]
        for t in range(len(run)):
            run[t] = head * tails[t]
        done += len(run)
        if done >= count:
            return
        changed = advance(digits, depth)


@summing_kernel
def multinomials(
    runs: Indices, depth: int, shares: Floats, tails: Floats,
    copies: Indices, running: Floats, digits: Indices, count: int, out: Floats,
) -> None:  # fmt: skip
    """mass ∝ Π shares[item] / c_item!.

    tails[c, t] is the factor of tail t when the head already holds c copies of its highest item.
    """
    k = len(runs) - 1
    changed, done = k - 1, 0
    while True:
        for place in range(changed, depth - 1, -1):
            copies[place] = copies[place + 1] + 1 if digits[place] == digits[place + 1] else 1
            growth = (k - place) * shares[digits[place]] / copies[place]
            running[place] = running[place + 1] * growth
        lowest = digits[depth]
        head, run = running[depth], out[done : done + runs[depth, lowest]]
        apart = runs[depth, lowest - 1] if lowest else 0  # the tails without the head's lowest item
        for t in range(apart):
            run[t] = head * tails[0, t]
        sharing, factors = run[apart:], tails[copies[depth], apart:]
        for t in range(len(sharing)):
            sharing[t] = head * factors[t]
        done += len(run)
        if done >= count:
            return
        changed = advance(digits, depth)


@summing_kernel
def minors(
    runs: Indices, factors: Floats, schur: Floats, scratch: Floats,
    running: Floats, digits: Indices, count: int, out: Floats,
) -> None:  # fmt: skip
    """mass = Π factors[place, digit] · det C_S, for k ≥ 3 and a correlation matrix C = schur[-1].

    schur[p − 3] is the Schur complement of C given the items from place p up. A determinant is
    the product of the head's pivots and a 2×2 minor of the last complement.
    """
    k = len(runs) - 1
    noise = 2 * k * EPSILON
    column, diagonal = scratch[0], scratch[1]
    changed, done = k - 1, 0
    while True:
        for place in range(changed, 1, -1):
            item, above = digits[place] + place, schur[place - 2]
            pivot = above[item, item] if above[item, item] > noise else 0.0
            running[place] = running[place + 1] * factors[place, digits[place]] * pivot
            inverse = 1 / pivot if pivot else 0.0
            for a in range(item):
                column[a] = above[item, a] * inverse
            if place > 2:
                below = schur[place - 3]
                for a in range(item):
                    for b in range(a + 1):
                        below[a, b] = above[a, b] - above[item, a] * column[b]
        last, item = schur[0], digits[2] + 2
        for a in range(item):
            diagonal[a] = max(last[a, a] - last[item, a] * column[a], 0.0)
        for a in range(1, item):
            run, head = out[done : done + a], running[2] * factors[1, a - 1]
            own, link = diagonal[a], last[item, a]
            for b in range(a):
                cross = last[a, b] - link * column[b]
                minor = own * diagonal[b] - cross * cross
                run[b] = (
                    head * factors[0, b] * minor if minor > noise * (own + diagonal[b]) else 0.0
                )
            done += a
        if done >= count:
            return
        changed = advance(digits, 2)


@kernel
def successive_level(
    runs: Indices, weights: Floats, smaller: Floats, smaller_outside: Floats,
    digits: Indices, count: int, out: Floats, outside: Floats,
) -> None:  # fmt: skip
    """P(S) = Σ_i P(S − i) w_i / outside(S − i), from the level below. Tails have one place.

    `outside` gets the weight outside each S, unless it is empty. That is summed afresh, because
    the total less the weight inside would cancel.
    """
    size, done = len(runs) - 1, 0
    while True:
        length = digits[1] + 1
        run, rank = out[done : done + length], 0
        for place in range(1, size):
            rank += runs[place, digits[place]]
        for t in range(length):  # the tail is drawn last, and `rank` is the head's
            run[t] = smaller[rank] * (weights[t] / smaller_outside[rank])
        # Without one of the head's items, the run is a run of the level below too.
        for place in range(1, size):
            rank -= runs[place, digits[place]]
            before, rest = smaller[rank:], smaller_outside[rank:]
            weight = weights[digits[place] + place]
            for t in range(length):
                run[t] += before[t] * (weight / rest[t])
            rank += runs[place + 1, digits[place]] - runs[place, digits[place]]
        if len(outside):
            _outside(weights, digits, size, outside[done : done + length])
        done += length
        if done >= count:
            return
        advance(digits, 1)


@inline
def _outside(weights: Floats, digits: Indices, size: int, out: Floats) -> None:
    """For each tail of a run, the weight of the items above it, and then of those below."""
    place, total = 1, 0.0
    for item in range(len(out), len(weights)):
        if place < size and item == digits[place] + place:
            place += 1
        else:
            total += weights[item]
    for t in range(len(out) - 1, -1, -1):
        out[t] = total
        total += weights[t]
    total = 0.0
    for t in range(len(out)):
        out[t] += total
        total += weights[t]


@summing_kernel
def quadratics(
    runs: Indices, gap: int, pairs: Floats, gains: Floats,
    running: Floats, digits: Indices, count: int, out: Floats,
) -> None:  # fmt: skip
    """score = Σ gains[k, item] over the places + Σ pairs[item, item] over each two places.

    gains[p, i] is what item i would add to the items from place p up. Tails have one place.
    """
    changed, done = len(runs) - 2, 0
    while True:
        for place in range(changed, 0, -1):
            item, above, own = digits[place] + place * gap, gains[place + 1], gains[place]
            running[place] = running[place + 1] + above[item]
            for lower in range(item + 1):
                own[lower] = above[lower] + pairs[item, lower]
        run = out[done : done + runs[1, digits[1]]]
        for t in range(len(run)):
            run[t] = running[1] + gains[1, t]
        done += len(run)
        if done >= count:
            return
        changed = advance(digits, 1)
