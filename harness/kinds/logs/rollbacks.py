"""Which steps of a run were replaced when it was restarted."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from batchproof.oracle.values import Indices


@dataclass
class Attempt:
    """What one process logged, from time `first` to time `last`."""

    rank: int
    rows: Indices
    first: int
    last: int
    world: int
    cutoff: float = np.inf  # the time from which it was replaced


def rolled_back(
    ranks: Indices, attempts: Indices, times: Indices, worlds: Indices | None
) -> tuple[Indices, dict[int, int]]:
    """The rows that stand and, by the time of each restart, how many steps it replaced."""
    order = np.lexsort((attempts, ranks))
    (cuts,) = np.nonzero(np.diff(ranks[order]) | np.diff(attempts[order]))
    every = [
        Attempt(
            rank=ranks[rows[0]],
            rows=rows,
            first=int(times[rows].min()),
            last=int(times[rows].max()),
            world=0 if worlds is None else worlds[rows[0]],
        )
        for rows in np.split(order, cuts + 1)
    ]
    of_ranks = [list(own) for _, own in groupby(every, key=lambda one: one.rank)]
    restarts: dict[int, int] = {}
    for own in of_ranks:
        for at, later in enumerate(own[1:], start=1):
            restarts[later.first] = max(restarts.get(later.first, 0), _replace(own[:at], later))
    lead = of_ranks[0]
    for at, later in enumerate(lead[1:], start=1):
        if later.first < later.cutoff:
            _replace([one for one in every if _was_left_behind(one, lead[:at], later)], later)
    standing = [one.rows[times[one.rows] < one.cutoff] for one in every]
    return np.concatenate(standing), restarts


def _replace(earlier: list[Attempt], later: Attempt) -> int:
    """Gives how many steps that had stood were rolled back."""
    reached = (min(one.last + 1, one.cutoff) for one in earlier if one.first < one.cutoff)
    replaced = max([later.first, *reached]) - later.first
    for one in earlier:
        one.cutoff = min(one.cutoff, later.first)
    return int(replaced)


def _was_left_behind(one: Attempt, earlier: list[Attempt], later: Attempt) -> bool:
    """Whether it ended with the first rank's `earlier` attempts, as in a world that has shrunk."""
    if one.first > later.first or (one.first == later.first and one.world == later.world):
        return False
    return min(abs(one.last - other.last) for other in earlier) <= abs(one.last - later.last)
