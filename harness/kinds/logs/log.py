"""The batches of one run, as columns."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from batchproof.checks.observations import pieces
from batchproof.findings import Finding, counted
from batchproof.kinds.batches.reading import are_masks, not_an_item
from batchproof.oracle.values import Array, Indices

SHOWN_RESTARTS = 20
BLOCK = 12  # items that thinning keeps together, so that neighbours in twos and threes remain


class Restart(NamedTuple):
    time: int  # of its first step
    replaced: int  # steps that it rolled back


class Timeline(NamedTuple):
    """The distinct steps of a run, in order. A step's place among them is its time."""

    steps: Indices
    epochs: Indices | None = None
    worlds: Indices | None = None  # the world size, if that was logged
    is_numbered: bool = True  # whether the log has the steps, which are otherwise counted
    is_by_epoch: bool = False  # whether they begin again in each epoch

    def at(self, times: Indices) -> Timeline:
        epochs, worlds = (None if one is None else one[times] for one in (self.epochs, self.worlds))
        return self._replace(steps=self.steps[times], epochs=epochs, worlds=worlds)

    def name(self, time: int) -> str:
        if self.is_by_epoch and self.epochs is not None:
            return f"step {self.steps[time]:,} of epoch {self.epochs[time]}"
        return f"step {self.steps[time]:,}"


@dataclass(frozen=True, eq=False)
class Log:
    """At most one batch for each rank and time, in order of rank."""

    items: Array  # of one batch after another
    sizes: Indices
    ranks: Indices
    times: Indices
    timeline: Timeline
    width: int = 1  # the most ranks that the run is known to have had
    restarts: list[Restart] = field(default_factory=list)
    readings: list[str] = field(default_factory=list)  # how it was understood
    has_whole_epochs: bool = False  # as a list of epochs says
    is_recorded: bool = False  # by a Recorder, whose items are indices from 0
    parts: Indices | None = None  # the size of each, if some steps came in several
    doubt: str = ""  # what to ask, if it fails

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def length(self) -> int:
        """How many times there are."""
        return len(self.timeline.steps)

    @cached_property
    def ends(self) -> Indices:
        return self.sizes.cumsum()

    @cached_property
    def totals(self) -> Indices:
        """The items at each time, over all ranks."""
        return np.bincount(self.times, self.sizes, self.length).astype(np.int64)

    def batch(self, row: int) -> Array:
        return self.items[self.ends[row] - self.sizes[row] : self.ends[row]]

    def place(self, row: int) -> str:
        rank = f" of rank {self.ranks[row]}" if self.width > 1 else ""
        return f"{self.timeline.name(self.times[row])}{rank}"

    def batches(self) -> Array | list[Array]:
        """A matrix, if they are of one size."""
        if np.ptp(self.sizes):
            return np.split(self.items, self.ends[:-1])
        return self.items.reshape(len(self), self.sizes[0])

    def only(self, rows: Indices) -> Log:
        """These batches, in this order."""
        items, sizes = gathered(self.items, self.ends, self.sizes, rows), self.sizes[rows]
        return replace(
            self, items=items, sizes=sizes, ranks=self.ranks[rows], times=self.times[rows]
        )

    def divided(self, sizes: Indices) -> Log:
        """With its batches cut into these, each of which has a time of its own."""
        sizes = sizes[sizes > 0]
        rows = np.searchsorted(self.ends, sizes.cumsum() - sizes, "right")
        turns = np.arange(len(rows)) - np.searchsorted(rows, rows)
        keys, times = np.unique(self.times[rows] * (turns.max() + 1) + turns, return_inverse=True)
        former = keys // (turns.max() + 1)
        return replace(
            self,
            sizes=sizes,
            ranks=self.ranks[rows],
            times=times,
            timeline=self.timeline.at(former),
            restarts=[
                Restart(int(np.searchsorted(former, at)), lost) for at, lost in self.restarts
            ],
            parts=sizes,
        )

    def of_indices(self, n: int, size: int) -> Log:
        """With the items that its masks stand for, if it has masks. A batch has about this size."""
        # Among two items, 0 and 1 are indices too.
        if (self.sizes != n).any() or self.is_recorded or (n <= 2 and self.items.dtype != bool):
            return self
        rows = self.items.reshape(len(self), n)
        if not are_masks(rows, n, size):
            return self
        return replace(self, items=rows.nonzero()[1], sizes=np.count_nonzero(rows, axis=1))

    def first_stray(self, n: int) -> Finding | None:
        """An index that is no item."""
        if self.items.min(initial=0) >= 0 and self.items.max(initial=0) < n:
            return None
        place = int(((self.items < 0) | (self.items >= n)).argmax())
        row = int(np.searchsorted(self.ends, place, "right"))
        lacks_zero = len(self.items) > 20 and self.items.min() > 0
        return not_an_item(self.batch(row), self.items[place], n, lacks_zero, self.place(row))

    def by_item(self) -> tuple[Indices, Indices]:
        """Each item drawn and its batch, in order of item and then of time."""
        order = np.argsort(self.times, kind="stable")
        in_time = self.only(order)
        items = in_time.items.astype(np.int64)
        if int(abs(items).max(initial=0)) * len(self) >= 1 << 62:
            items = np.unique(items, return_inverse=True)[1]
        keys = items * len(self) + np.arange(len(self)).repeat(in_time.sizes)
        items, places = np.divmod(np.sort(keys), len(self))
        return items, order[places]

    @property
    def notes(self) -> dict[str, str]:
        """What a report says of it, by label."""
        restarts = [
            f"at {self.timeline.name(time)}"
            + (f", which replaced {counted(replaced, 'step')}" if replaced else "")
            for time, replaced in self.restarts
        ]
        if len(restarts) > SHOWN_RESTARTS:
            restarts[SHOWN_RESTARTS:] = [f"and {len(restarts) - SHOWN_RESTARTS:,} more"]
        notes = {"Read as": ", ".join(self.readings), "Restarts": "; ".join(restarts)}
        return {label: text for label, text in notes.items() if text}

    def thinned(self, stride: int) -> Log:
        """With only one block of items in so many, numbered anew."""
        if stride == 1:
            return self
        kept, sizes = [], np.zeros_like(self.sizes)
        for rows, span in pieces(self.sizes):
            items = self.items[span]
            rounds = items // (stride * BLOCK)
            within = items - rounds * (stride * BLOCK)
            (places,) = np.nonzero(within < BLOCK)
            kept.append(rounds[places] * BLOCK + within[places])
            ends = np.searchsorted(places, self.ends[rows] - span.start)
            sizes[rows] = np.diff(ends, prepend=0)
        return replace(self, items=np.concatenate(kept), sizes=sizes)


def kept_by_thinning(n: int, stride: int) -> int:
    rounds, rest = divmod(n, stride * BLOCK)
    return rounds * BLOCK + min(rest, BLOCK)


def gathered(items: Array, ends: Indices, sizes: Indices, rows: Indices) -> Array:
    """The items of these batches. If they lie in a row already, nothing is copied."""
    sizes, starts = sizes[rows], ends[rows] - sizes[rows]
    if len(rows) and (np.diff(rows) == 1).all():
        return items[starts[0] : starts[0] + sizes.sum()]
    shifts, taken = starts - (sizes.cumsum() - sizes), np.empty(sizes.sum(), items.dtype)
    for some, span in pieces(sizes):
        taken[span] = items[np.arange(span.start, span.stop) + shifts[some].repeat(sizes[some])]
    return taken
