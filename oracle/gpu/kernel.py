"""The Triton kernel. compiled/space.py explains digits, heads and tails.

Each lane has one head of k − 3 places. All heads of a program have the same lowest digit, so its
lanes loop over the same tails and none diverges. A program is one warp, which can sum over its
lanes without a barrier.
"""

import triton
import triton.language as tl


@triton.jit
def _head_digits(runs, width, lowest, rank, P: tl.constexpr):
    """The P digits, highest first, of the head of this rank among those with this lowest digit."""
    digits = ()
    for t in tl.static_range(P - 1):
        # counts[d − 1] heads have, in this place, less than d above the lowest digit.
        counts = runs + (P - 1 - t) * width
        above = tl.zeros(rank.shape, tl.int32)
        span = width - lowest
        while span > 1:
            trial = above + span // 2
            above = tl.where(tl.load(counts + trial - 1) <= rank, trial, above)
            span -= span // 2
        rank -= tl.load(counts + above - 1, mask=above > 0, other=0)
        digits = digits + (lowest + above,)
    return digits + (lowest,)


@triton.jit
def _eliminated(matrix, n, factor, items, item, K: tl.constexpr):
    """The item's pivot under the items before it, and the LDLᵀ factor with the item's row added."""
    noise = 2 * K * 2.220446049250313e-16  # as on the CPU
    rows, inverses = factor
    entries, row = (), ()
    pivot = tl.load(matrix + item * n + item)
    least = noise
    for t in tl.static_range(len(items)):
        entry = tl.load(matrix + item * n + items[t])
        for s in tl.static_range(t):
            entry -= rows[t][s] * entries[s]
        if t == K - 2:  # a small pivot magnifies the rounding in the next
            least = noise + pivot * (noise * inverses[t])
        entries, row = entries + (entry,), row + (entry * inverses[t],)
        pivot -= entry * row[t]
    inverse = 1 / tl.where(pivot > least, pivot, float("inf"))
    return tl.where(pivot > least, pivot, 0), (rows + (row,), inverses + (inverse,))


@triton.jit
def _extended(
    tables, part, digit,
    K: tl.constexpr, GAP: tl.constexpr, MINORS: tl.constexpr, COPIES: tl.constexpr,
):  # fmt: skip
    """A part of an outcome, from its highest place down, with one more place filled."""
    factors, matrix, addends, reciprocals, n, width = tables
    mass, added, copies, items, factor = part
    place: tl.constexpr = K - 1 - len(items)
    item = digit + place * GAP
    mass *= tl.load(factors + place * width + digit)
    added += tl.load(addends + item)
    if COPIES and len(items) > 0:
        copies = tl.where(item == items[len(items) - 1], copies + 1, 1)
        mass *= tl.load(reciprocals + copies)  # dividing is slow
    if MINORS:
        pivot, factor = _eliminated(matrix, n, factor, items, item, K)
        mass *= pivot
    return mass, added, copies, items + (item,), factor


# Triton would otherwise compile again whenever one of these is 1, or a multiple of 16.
@triton.jit(do_not_specialize=["n", "width", "slots", "first_lane"])
def sum_runs(
    runs, factors, matrix, addends, reciprocals, blocks, owners, scratch, pairs,
    n, width, slots, first_lane: tl.int64,
    K: tl.constexpr, GAP: tl.constexpr, LANES: tl.constexpr, SLAB: tl.constexpr,
    MINORS: tl.constexpr, COPIES: tl.constexpr, ADDENDS: tl.constexpr,
):  # fmt: skip
    """Sums over outcomes. blocks[owners[program]] says which: `launches._blocks` has its fields.

    An outcome's mass is Π factors[place, digit]. It is then multiplied by a minor of `matrix`,
    divided by Π c!, or multiplied by Σ addends.

    pairs[slot, high, low] gains the mass of each pair of places in a tail. scratch[slab, side,
    item, lane] starts at zero. One side gets the head's count of each item. The other gets the mass
    with each item in the tail, and half of that in the head. So their product is a sum of
    mass·c_i·c_j, once it is added to its transpose.
    """
    program = tl.program_id(0)
    block = blocks + 5 * tl.load(owners + program)
    lowest = tl.load(block).to(tl.int32)
    lane = program * LANES + tl.arange(0, LANES)
    rank = tl.load(block + 1) + first_lane + lane
    live = rank < tl.load(block + 2)
    digits = _head_digits(runs, width, lowest, tl.where(live, rank, 0), K - 3)

    tables = factors, matrix, addends, reciprocals, n, width
    zeros = tl.zeros([LANES], tl.float64)
    head = live.to(tl.float64), zeros, tl.full([LANES], 1, tl.int32), (), ((), ())
    for t in tl.static_range(K - 3):
        head = _extended(tables, head, digits[t], K, GAP, MINORS, COPIES)

    counts = scratch + lane // SLAB * 2 * n * SLAB + lane % SLAB
    masses = counts + n * SLAB
    slot = pairs + program % slots * n * n
    with_head = zeros
    for top in range(tl.load(block + 3).to(tl.int32), tl.load(block + 4).to(tl.int32)):
        to_top = _extended(tables, head, top, K, GAP, MINORS, COPIES)
        top_item = top + 2 * GAP
        with_top = zeros
        for middle in range(top + 1):
            to_middle = _extended(tables, to_top, middle, K, GAP, MINORS, COPIES)
            middle_item = middle + GAP
            with_middle = zeros
            for low in range(middle + 1):
                mass, added, _, _, _ = _extended(tables, to_middle, low, K, GAP, MINORS, COPIES)
                if ADDENDS:
                    mass *= added
                with_middle += mass
                _add(masses + low * SLAB, mass)
                of_tail = tl.sum(mass)
                _add(slot + top_item * n + low, of_tail)
                _add(slot + middle_item * n + low, of_tail)
            with_top += with_middle
            _add(masses + middle_item * SLAB, with_middle)
            _add(slot + top_item * n + middle_item, tl.sum(with_middle))
        with_head += with_top
        _add(masses + top_item * SLAB, with_top)

    for t in tl.static_range(K - 3):
        item = digits[t] + (K - 1 - t) * GAP
        _add(counts + item * SLAB, zeros + 1)
        _add(masses + item * SLAB, with_head / 2)


@triton.jit
def _add(cells, values):
    """Nothing waits for this, as it would for a load and a store."""
    tl.atomic_add(cells, values, sem="relaxed")
