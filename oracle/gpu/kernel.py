"""The Triton kernel. compiled/space.py explains digits, heads and tails.

Each lane has one head of P = k − 2 places. All heads of a launch have the same lowest digit, so
all lanes loop over the same tails and none diverges. A program is one warp, which can sum over its
lanes without a barrier.

A lane needs, for each item, the mass of the tails that hold it. Registers cannot be indexed, so it
finishes one item before it starts the next, and meets each tail once for each of its two items.
"""

import triton
import triton.language as tl


@triton.jit
def _head_digits(runs, width, lowest, rank, P: tl.constexpr):
    """The digits of the head that has this rank in its launch, from the highest place down."""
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
    return digits + (lowest + tl.zeros(rank.shape, tl.int32),)


@triton.jit
def _cholesky_row(matrix, n, items, rows, inverses, item, P: tl.constexpr):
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


# Triton would otherwise compile again whenever one of these is 1, or a multiple of 16.
@triton.jit(do_not_specialize=["n", "width", "slots", "lowest", "start", "count"])
def sum_runs(
    runs, factors, tails, matrix, addends, scratch, pairs,
    n, width, slots, lowest, start: tl.int64, count,
    P: tl.constexpr, GAP: tl.constexpr, LANES: tl.constexpr, SLAB: tl.constexpr,
    MINORS: tl.constexpr, COPIES: tl.constexpr, ADDENDS: tl.constexpr,
):  # fmt: skip
    """Sums over the runs of `count` heads, from number `start` of those with this lowest digit.

    An outcome's mass is Π factors[place, digit] over its head, times tails[item, other]. It is then
    multiplied by a minor of `matrix`, divided by Π c!, or multiplied by Σ addends.

    pairs[slot, high, low] gains the mass of each tail. scratch[slab, row, lane] gets a column for
    each head. With t the mass of its run, that has first the mass with each item in the tail, over
    √t, and then the head's count of each item, times √t. So the product of two rows is a sum of
    mass·c_i·c_j, and one matrix serves as both sides of the product.
    """
    noise = (2 * P + 4) * 2.220446049250313e-16  # as on the CPU
    reach = lowest + GAP + 1  # every item of a tail is below this
    floor = lowest + 2 * GAP  # and no item of a head is below this
    program = tl.program_id(0)
    lane = program * LANES + tl.arange(0, LANES)
    live = lane < count
    digits = _head_digits(runs, width, lowest, start + tl.where(live, lane, 0).to(tl.int64), P)

    zeros = tl.zeros([LANES], tl.float64)
    head = tl.where(live, zeros + 1, zeros)
    copies = zeros + 1  # of the latest item
    factorials = zeros + 1
    added = zeros
    items, rows, inverses = (), (), ()
    for t in tl.static_range(P):
        place = P + 1 - t
        member = digits[t] + place * GAP
        head *= tl.load(factors + place * width + digits[t])
        if COPIES and t > 0:
            copies = tl.where(member == items[t - 1], copies + 1, 1)
            factorials *= copies
        if ADDENDS:
            added += tl.load(addends + member)
        if MINORS:
            row, pivot = _cholesky_row(matrix, n, items, rows, inverses, member, t)
            head *= tl.where(pivot > noise, pivot, 0)
            inverse = tl.where(pivot > noise, 1 / tl.sqrt(tl.maximum(pivot, noise)), 0)
            rows = rows + (row,)
            inverses = inverses + (inverse,)
        items = items + (member,)
    if COPIES:
        # A tail may add one or two copies of the head's lowest item. Dividing is slow, so it is
        # done here. The 2 undoes the division by 2! in `tails`.
        head /= factorials
        with_one = head / (copies + 1)
        with_two = 2 * with_one / (copies + 2)

    column = scratch + lane // SLAB * (reach + n - floor) * SLAB + lane % SLAB
    slot = pairs + program % slots * n * n
    total = zeros
    for item in range(reach):
        if MINORS:
            own_row, own = _cholesky_row(matrix, n, items, rows, inverses, item, P)
            own = tl.maximum(own, 0)
        with_item = zeros
        for other in range(reach):
            if GAP == 0 or other != item:
                mass = head
                if COPIES:
                    mass = tl.where((item == lowest) | (other == lowest), with_one, mass)
                    mass = tl.where((item == lowest) & (other == lowest), with_two, mass)
                mass *= tl.load(tails + item * n + other)
                if ADDENDS:
                    mass *= added + (tl.load(addends + item) + tl.load(addends + other))
                if MINORS:
                    other_row, left = _cholesky_row(matrix, n, items, rows, inverses, other, P)
                    left = tl.maximum(left, 0)
                    cross = zeros + tl.load(matrix + item * n + other)
                    for s in tl.static_range(P):
                        cross -= own_row[s] * other_row[s]
                    minor = own * left - cross * cross
                    mass *= tl.where(minor > noise * (own + left), minor, 0)
                with_item += mass
                if GAP == 0:
                    with_item += tl.where(other == item, mass, 0)  # the second copy
                if other <= item:
                    tl.atomic_add(slot + item * n + other, tl.sum(mass), sem="relaxed")
        tl.store(column + item * SLAB, with_item)
        total += with_item

    root = tl.sqrt(total / 2)  # each tail has two items
    shrink = 1 / tl.where(root > 0, root, 1)
    tl.debug_barrier()  # Triton does not promise that the thread that stored a cell will load it
    for item in range(reach):
        tl.store(column + item * SLAB, tl.load(column + item * SLAB) * shrink)
    for item in range(floor, n):
        in_head = tl.zeros([LANES], tl.int32)
        for t in tl.static_range(P):
            in_head += (items[t] == item).to(tl.int32)
        tl.store(column + (reach + item - floor) * SLAB, in_head * root)
