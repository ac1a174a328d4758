"""The steps that a log lacks."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from batchproof.checks.rules import shown
from batchproof.oracle.values import Indices

from .log import Log

STRAGGLING = (
    2  # steps that a rank may lack at the end: one that it was behind, and one that it lost
)
SHOWN_GAPS = 3


class Absence(NamedTuple):
    """A rank lacks the times from `start` up to `end`.

    With no rank, every rank lacks the steps between `start` and the next time.
    """

    start: int
    end: int
    rank: int | None = None


def logged_worlds(log: Log) -> Indices:
    """The world size at each time. Where it was not logged, it is taken never to change."""
    worlds = log.timeline.worlds
    return np.full(log.length, log.width) if worlds is None else worlds


def gaps_in(log: Log, worlds: Indices) -> list[Absence]:
    """Without the last few steps of a run that was stopped."""
    is_lacking = np.arange(log.width)[:, None] < worlds
    is_lacking[log.ranks, log.times] = False
    ranks, edges = np.nonzero(np.diff(is_lacking, prepend=False, append=False))
    gaps = map(Absence, edges[::2].tolist(), edges[1::2].tolist(), ranks[::2].tolist(), strict=True)
    last = max(log.length - STRAGGLING, 1)
    return [*_of_all_ranks(log), *(gap for gap in gaps if gap.start < last or gap.end < log.length)]


def _of_all_ranks(log: Log) -> list[Absence]:
    steps, epochs = log.timeline.steps, log.timeline.epochs
    is_skipped = np.diff(steps) > 1
    if epochs is not None and not log.has_whole_epochs:
        if log.timeline.is_by_epoch:
            is_skipped = np.where(np.diff(epochs), steps[1:] > min(int(steps.min()), 1), is_skipped)
        is_skipped |= np.diff(epochs) > 1
    return [Absence(time, time + 2) for time in np.flatnonzero(is_skipped).tolist()]


def in_words(log: Log, gaps: list[Absence]) -> str:
    """A clause, or nothing if there are none."""
    clauses, name = [], log.timeline.name
    for (start, end, is_of_all), alike in groupby(sorted(gaps, key=_span), _span):
        ranks = [gap.rank for gap in alike]
        who = f"rank {ranks[0]} has" if len(ranks) == 1 else f"ranks {shown(np.array(ranks))} have"
        if is_of_all:
            clauses.append(f"no rank has what lies between {name(start)} and {name(end - 1)}")
        elif end - start == log.length:
            clauses.append(f"{who} no log")
        elif end - start == 1:
            clauses.append(f"{who} no {name(start)}")
        else:
            clauses.append(f"{who} nothing from {name(start)} to {name(end - 1)}")
    if len(clauses) > SHOWN_GAPS:
        clauses[SHOWN_GAPS:] = [f"there are {len(clauses) - SHOWN_GAPS:,} more gaps"]
    return ", and ".join(clauses)


def _span(gap: Absence) -> tuple[int, int, bool]:
    return gap.start, gap.end, gap.rank is None
