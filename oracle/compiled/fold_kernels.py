"""Kernels that fold a buffer of masses into sums. `space` explains the walk."""

from batchproof.oracle.jit import summing_kernel
from batchproof.oracle.values import Floats, Indices

from .space import advance, next_place


@summing_kernel
def fold_heads(
    runs: Indices, depth: int, gap: int, digits: Indices, offset: int, masses: Floats,
    levels: Floats, totals: Floats, below: Floats, crossed: Floats, pairs: Floats,
) -> None:  # fmt: skip
    """Credit each mass to the items of its head, and to its tail.

    Under the present digit of place p, totals[p] collects all mass, levels[p, t] the mass with
    tail t, and below[p, i] the mass with item i lower in the head. When the digit changes they
    are credited to its item and pass to the place above, so no chain of additions grows long.
    """
    k, done = len(runs) - 1, 0
    while True:
        run = masses[done : done + runs[depth, digits[depth]] - offset]
        above, row = levels[depth + 1, offset:], crossed[digits[depth] + depth * gap, offset:]
        total = 0.0
        for t in range(len(run)):
            total += run[t]
            above[t] += run[t]
            row[t] += run[t]
        totals[depth] = total
        done, offset = done + len(run), 0
        finished = done == len(masses)
        for place in range(depth, k if finished else next_place(digits, depth) + 1):
            item, total = digits[place] + place * gap, totals[place]
            if place > depth:
                level, above, row = levels[place], levels[place + 1], crossed[item]
                for t in range(runs[depth, digits[place]]):
                    above[t] += level[t]
                    row[t] += level[t]
                    level[t] = 0.0
                level, above, row = below[place], below[place + 1], pairs[item]
                for lower in range(item + 1):
                    above[lower] += level[lower]
                    row[lower] += level[lower]
                    level[lower] = 0.0
            totals[place + 1] += total
            totals[place] = 0.0
            below[place + 1, item] += total
        if finished:
            return
        advance(digits, depth)


@summing_kernel
def fold_tails(
    runs: Indices, depth: int, gap: int, tails: Indices, mass: Floats, crossed: Floats,
    singles: Floats, pairs: Floats,
) -> None:  # fmt: skip
    """Credit what `fold_heads` left with each tail to that tail's items. It spoils `crossed`."""
    for t in range(len(tails)):
        for place in range(depth):
            item = tails[t, place]
            singles[item] += mass[t]
            for higher in range(place + 1, depth):
                pairs[item, tails[t, higher]] += mass[t]
    for item in range(depth * gap, len(crossed)):
        highest = min(item - depth * gap, runs.shape[1] - 1)  # digit, in a tail below this item
        _credit(runs, depth, gap, highest, crossed[item], pairs[item])


@summing_kernel
def _credit(runs: Indices, depth: int, gap: int, highest: int, row: Floats, out: Floats) -> None:
    """Add each of the row's numbers to `out` at the items of its tail, one place at a time.

    The tails with one top digit lie in a block, which is the start of the list of shorter tails.
    So adding the blocks up leaves the row for those, and each block is added to the next.
    """
    for place in range(depth - 1, -1, -1):
        before, start = row[:0], 0
        for digit in range(highest + 1):
            block, total = row[start : start + runs[place, digit]], 0.0
            for t in range(len(block)):
                total += block[t]
            for t in range(len(before)):
                block[t] += before[t]
            out[digit + place * gap] += total
            before, start = block, start + len(block)
        row = before


@summing_kernel
def fold_distances(
    runs: Indices, depth: int, gap: int, digits: Indices, offset: int, masses: Floats,
    terms: Floats, tails: Floats, running: Floats,
) -> float:  # fmt: skip
    """Σ mass·‖running[k] + Σ terms[item]‖². tails[:, t] is the sum of the terms of tail t."""
    changed, done, weighted = len(runs) - 2, 0, 0.0
    while True:
        for place in range(changed, depth - 1, -1):
            term = terms[digits[place] + place * gap]
            for axis in range(len(term)):
                running[place, axis] = running[place + 1, axis] + term[axis]
        run = masses[done : done + runs[depth, digits[depth]] - offset]
        subtotal = 0.0
        for axis in range(len(tails)):
            head, tail = running[depth, axis], tails[axis, offset:]
            for t in range(len(run)):
                subtotal += run[t] * (head + tail[t]) ** 2
        weighted += subtotal
        done, offset = done + len(run), 0
        if done == len(masses):
            return weighted
        changed = advance(digits, depth)
