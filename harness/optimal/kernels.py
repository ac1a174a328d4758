"""Compiled loops for swapping items between rows. Importing this loads numba.

Item i has the slots from starts[i] up to starts[i + 1], and slot s is in row rows[s]. A row's error
is the sum of its items' terms.
"""

import numpy as np
from numpy.typing import NDArray

from batchproof.oracle.jit import summing_kernel
from batchproof.oracle.values import Floats, Indices

type Singles = NDArray[np.float32]
BLOCK = 32  # neighbours, among which swaps are looked for; a multiple of 4
NEVER = np.float32(1e30)
ZERO = np.float32(0)


@summing_kernel
def order_by_likeness(
    terms: Singles, order: Indices, leaf: int, uniforms: Floats, is_cut: NDArray[np.bool_]
) -> None:
    """Halve the items by which of two random ones they are nearer, until at most `leaf` are left.

    `is_cut` starts out false, and marks where a part begins. It has one more entry than `order`.
    """
    low, high, used = 0, len(order), 0
    is_cut[high] = True
    while low < len(order):
        if high - low <= leaf:
            low, high = high, high + 1
            while high < len(order) and not is_cut[high]:
                high += 1
            continue
        one = terms[order[low + int(uniforms[used] * (high - low))]]
        other = terms[order[low + int(uniforms[used + 1] * (high - low))]]
        middle, used = low, used + 2
        for place in range(low, high):
            item, side = order[place], ZERO
            for x in range(len(one)):
                side += (one[x] - other[x]) * (terms[item, x] + terms[item, x] - one[x] - other[x])
            order[place], order[middle] = order[middle], item
            middle += int(side < 0)
        high = middle if low < middle < high else (low + high) // 2
        is_cut[high] = True


@summing_kernel
def add_up(terms: Singles, starts: Indices, rows: Indices, errors: Singles) -> float:
    """Find each row's error afresh, so that rounding does not build up. Gives their mean square."""
    errors[:] = 0
    for item in range(len(terms)):
        for row in rows[starts[item] : starts[item + 1]]:
            for x in range(terms.shape[1]):
                errors[row, x] += terms[item, x]
    total = 0.0
    for row in range(len(errors)):
        total += float(_dot(errors[row], errors[row]))
    return total / len(errors)


@summing_kernel
def _dot(one: Singles, other: Singles) -> np.float32:
    total = ZERO
    for x in range(len(one)):
        total += one[x] * other[x]
    return total


@summing_kernel
def _products(rests: Singles, block: Singles, out: Singles) -> None:
    """out = rests @ block.T for two rests. Eight sums at a time fit in the registers."""
    for j in range(0, BLOCK, 4):
        a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = ZERO
        for x in range(block.shape[1]):
            a, b = rests[0, x], rests[1, x]
            a0, b0 = a0 + a * block[j, x], b0 + b * block[j, x]
            a1, b1 = a1 + a * block[j + 1, x], b1 + b * block[j + 1, x]
            a2, b2 = a2 + a * block[j + 2, x], b2 + b * block[j + 2, x]
            a3, b3 = a3 + a * block[j + 3, x], b3 + b * block[j + 3, x]
        out[0, j], out[0, j + 1], out[0, j + 2], out[0, j + 3] = a0, a1, a2, a3
        out[1, j], out[1, j + 1], out[1, j + 2], out[1, j + 3] = b0, b1, b2, b3


@summing_kernel
def _price(
    block: Singles,
    slots: Indices,
    owners: Indices,
    rows: Indices,
    errors: Singles,
    scratch: tuple[Singles, Singles, Singles, NDArray[np.int32]],
) -> None:
    """costs[p, q]: the least rest·(term q − term p) over p's slots, and chosen[p, q]: that slot.

    A slot's rest is its row's error without it. Swapping p and q adds 2·(costs[p, q] + costs[q, p])
    to the sum of squared errors.
    """
    rests, products, costs, chosen = scratch
    costs[:] = NEVER
    for first in range(0, len(slots), 2):
        for half in range(2):
            entry = min(first + half, len(slots) - 1)
            error, term = errors[rows[slots[entry]]], block[owners[entry]]
            for x in range(len(term)):
                rests[half, x] = error[x] - term[x]
        _products(rests, block, products)
        for half in range(2):
            entry = min(first + half, len(slots) - 1)
            p, slot = owners[entry], np.int32(slots[entry])
            own = products[half, p]
            for q in range(BLOCK):
                cost = products[half, q] - own
                chosen[p, q] = slot if cost < costs[p, q] else chosen[p, q]
                costs[p, q] = min(cost, costs[p, q])


@summing_kernel
def _swap(
    one: Singles, other: Singles, error: Singles, other_error: Singles, allowance: float
) -> bool:
    """Move the errors as for a swap, unless it costs too much after the swaps before it."""
    cost = ZERO
    for x in range(len(one)):
        change = other[x] - one[x]
        cost += change * (error[x] - other_error[x] + change)
    if cost >= allowance:
        return False
    for x in range(len(one)):
        change = other[x] - one[x]
        error[x] += change
        other_error[x] -= change
    return True


@summing_kernel
def _is_among(row: int, rows: Indices) -> bool:
    count = 0
    for other in rows:
        count += other == row
    return count > 0


@summing_kernel
def sweep(
    terms: Singles,
    starts: Indices,
    rows: Indices,
    errors: Singles,
    order: Indices,
    shift: int,
    allowances: Floats,
    lists: Indices,
    block: Singles,
    scratch: tuple[Singles, Singles, Singles, NDArray[np.int32]],
) -> None:
    """Within each BLOCK of the order, give each item its best swaps within its allowance."""
    slots, owners, costs, chosen = lists[0], lists[1], scratch[2], scratch[3]
    for low in range(-shift, len(order), BLOCK):
        items, count = order[max(low, 0) : low + BLOCK], 0
        for p, item in enumerate(items):
            for x in range(terms.shape[1]):
                block[p, x] = terms[item, x]
            for slot in range(starts[item], starts[item + 1]):
                slots[count], owners[count] = slot, p
                count += 1
        _price(block, slots[:count], owners[:count], rows, errors, scratch)
        for p, item in enumerate(items):
            own_rows = rows[starts[item] : starts[item + 1]]
            for _ in own_rows:
                best, least = -1, allowances[item]
                for q in range(len(items)):
                    if costs[p, q] + costs[q, p] < least and q != p:
                        best, least = q, costs[p, q] + costs[q, p]
                if best < 0:
                    break
                costs[p, best] = NEVER
                slot, other_slot, other = chosen[p, best], chosen[best, p], items[best]
                row, other_row = rows[slot], rows[other_slot]
                other_rows = rows[starts[other] : starts[other + 1]]
                if _is_among(other_row, own_rows) or _is_among(row, other_rows):
                    continue
                if _swap(block[p], block[best], errors[row], errors[other_row], allowances[item]):
                    rows[slot], rows[other_slot] = other_row, row
