"""The compiled loop of `Overlaps`. Importing it loads numba, so that is done late."""

from batchproof.oracle.jit import kernel
from batchproof.oracle.values import Array, Floats, Indices


@kernel
def overlaps(
    rows: Indices,
    start: int,
    inclusion: Floats,
    windows: Indices,
    last_seen: Indices,
    history: Array,
    masses: Floats,
    counts: Floats,
    means: Floats,
) -> None:
    """For each batch and window: how many of its items the window has, and the mean of that.

    masses[w] is the inclusion of all the items in window w. `history` is a ring of the latest
    batches, each as the number of its distinct items, and then those.
    """
    n = len(inclusion)
    for row in range(len(rows)):
        now, size = start + row, 0
        entry = history[now % len(history)]
        for w in range(len(windows)):
            means[w, row] = masses[w]
            count = 0
            for item in rows[row]:
                count += item < n and now - last_seen[item] <= windows[w]
            counts[w, row] = count
        for item in rows[row]:
            if item < n and last_seen[item] != now:
                for w in range(len(windows)):
                    masses[w] += inclusion[item] * (now - last_seen[item] > windows[w])
                last_seen[item] = now
                size += 1
                entry[size] = item
        entry[0] = size
        for w in range(len(windows)):
            then = now - windows[w]
            if then >= 0:
                leaving = history[then % len(history)]
                for item in leaving[1 : leaving[0] + 1]:
                    masses[w] -= inclusion[item] * (last_seen[item] == then)
