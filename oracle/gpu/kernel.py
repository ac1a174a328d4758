"""The Triton kernel. compiled/space.py explains digits, heads and tails.

Each lane has one head of P = k − 2 places. All heads of a launch have the same lowest digit, so
all lanes loop over the same tails (high, low) and none diverges.
"""

import triton
import triton.language as tl

SLOTS = tl.constexpr(128)  # copies of the tails' pair matrix, to spread the atomic additions


@triton.jit
def _forward(matrix, n, items, rows, inverses, item, P: tl.constexpr):
    """The item's row of the Cholesky factor under the first P items of the head, and its pivot."""
    row = ()
    pivot = tl.load(matrix + item * n + item)
    for t in tl.static_range(P):
        entry = tl.load(matrix + item * n + items[t])
        for s in tl.static_range(t):
            entry -= rows[t][s] * row[s]
        entry *= inverses[t]
        row = row + (entry,)
        pivot = pivot - entry * entry
    return row, pivot


@triton.jit
def _backward(rows, inverses, row, P: tl.constexpr):
    """The item's regression on the head. With it, a Schur entry costs P products, not P²."""
    slopes = ()
    for t in tl.static_range(P - 1, -1, -1):
        entry = row[t]
        for s in tl.static_range(t + 1, P):
            entry -= rows[s][t] * slopes[s - t - 1]
        slopes = (entry * inverses[t],) + slopes
    return slopes


@triton.jit(do_not_specialize=["n", "width", "lowest", "start", "count", "lanes"])
def sum_runs(
    runs, factors, matrix, addends, members, singles, pivots, pairs,
    n, width, lowest, start, count, lanes,
    P: tl.constexpr, GAP: tl.constexpr, BITS: tl.constexpr, BLOCK: tl.constexpr,
    MINORS: tl.constexpr, COPIES: tl.constexpr, ADDENDS: tl.constexpr,
):  # fmt: skip
    """mass = Π factors[place, digit], times a minor of `matrix`, over Π c!, or times Σ addends.

    members[i, lane] gets the head's counts, singles[i, lane] the mass with i in the tail, and
    pairs[slot, high, low] the mass of each tail.
    """
    noise = (2 * P + 4) * 2.220446049250313e-16
    lane = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = lane < count
    rank = start + tl.where(live, lane, 0).to(tl.int64)
    head = live.to(tl.float64)
    added = tl.zeros([BLOCK], tl.float64)
    copies = tl.zeros([BLOCK], tl.float64)
    previous = tl.zeros([BLOCK], tl.int32) - 1
    items, rows, inverses = (), (), ()
    for t in tl.static_range(P):
        above = tl.zeros([BLOCK], tl.int32)  # this place's digit, less the lowest
        if t < P - 1:
            counts = runs + (P - 1 - t) * width - 1
            for bit in tl.static_range(BITS - 1, -1, -1):
                trial = above + (1 << bit)
                above = tl.where(tl.load(counts + tl.minimum(trial, width)) <= rank, trial, above)
            rank -= tl.load(counts + above, mask=above > 0, other=0)
        digit = above + lowest
        item = digit + (P + 1 - t) * GAP
        head *= tl.load(factors + (P + 1 - t) * width + digit)
        cell = members + item.to(tl.int64) * lanes + lane
        copies = tl.where(item == previous, copies + 1, 1)
        tl.store(cell, copies)
        previous = item
        if COPIES:
            head /= copies
        if ADDENDS:
            added += tl.load(addends + item)
        if MINORS:
            row, pivot = _forward(matrix, n, items, rows, inverses, item, t)
            head *= tl.where(pivot > noise, pivot, 0)
            rows = rows + (row,)
            inverses = inverses + (
                tl.where(pivot > noise, 1 / tl.sqrt(tl.maximum(pivot, noise)), 0),
            )
        items = items + (item,)

    slot = pairs + (tl.program_id(0) % SLOTS) * n * n
    for high in range(lowest + GAP + 1):
        own = tl.zeros([BLOCK], tl.float64)
        if MINORS:
            high_row, high_pivot = _forward(matrix, n, items, rows, inverses, high, P)
            own += tl.maximum(high_pivot, 0)
            tl.store(pivots + high * lanes + lane, own)
            slopes = _backward(rows, inverses, high_row, P)
        upper = head * tl.load(factors + width + tl.maximum(high - GAP, 0))
        held = tl.where(high == lowest, copies, 0) + 1  # the copies of `high`, with this one
        if COPIES:
            upper /= held
        total = tl.zeros([BLOCK], tl.float64)
        for low in range(high + 1 - GAP):
            mass = upper * tl.load(factors + low)
            if COPIES:
                mass /= tl.where(low == high, held + 1, 1)
            if ADDENDS:
                mass *= added + tl.load(addends + high) + tl.load(addends + low)
            if MINORS:
                cross = tl.zeros([BLOCK], tl.float64) + tl.load(matrix + low * n + high)
                for place in tl.static_range(P):
                    cross -= slopes[place] * tl.load(matrix + low * n + items[place])
                other = tl.load(pivots + low * lanes + lane)
                minor = own * other - cross * cross
                mass *= tl.where(minor > noise * (own + other), minor, 0)
            total += mass
            tl.store(singles + low * lanes + lane, tl.load(singles + low * lanes + lane) + mass)
            tl.atomic_add(slot + high * n + low, tl.sum(mass), sem="relaxed")
        tl.store(singles + high * lanes + lane, tl.load(singles + high * lanes + lane) + total)
