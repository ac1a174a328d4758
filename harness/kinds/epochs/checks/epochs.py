"""Whole epochs as observations."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np

from batchproof.checks.observations import PIECE, Batches, scrambled
from batchproof.findings import Fault, Finding, Flaw, counted
from batchproof.oracle.values import Array, Floats, Indices

BETWEEN = -1  # as a stop: the run was restarted between this epoch and the last


class Occasion(NamedTuple):
    """How an epoch came about."""

    number: int  # in its launch, from 0
    launch: int = 0  # each has randomness of its own
    run: int = 0  # as `launch`, but a loader that is built for each epoch has just one
    stops: tuple[int, ...] = ()  # the steps after which it was interrupted, and resumed
    was_resumed: bool = False  # whether its launch has been, by the end of this epoch
    advice: str = ""  # what is known of the loader that would make all its epochs alike
    # For each rank that finished it, the steps since the world size last changed. By default, all.
    last_steps: tuple[int, ...] = ()
    is_resized: bool = False  # whether the world size changed within it
    replicas: int = 1  # ranks in a row that count as one
    restarts: int = 0  # of a logged run, so far
    is_whole: bool = True  # a log may hold only a part

    def __str__(self) -> str:
        steps = [stop for stop in self.stops if stop != BETWEEN]
        if steps:
            *earlier, last = steps
            after = " and ".join([*map(str, earlier), counted(last, "step")])
            return f"epoch {self.number}, resumed after {after}"
        if self.stops:
            return f"epoch {self.number}, the first after a restart between epochs"
        return f"epoch {self.number}{' of a resumed run' if self.was_resumed else ''}"


@dataclass(frozen=True, eq=False, kw_only=True)
class EpochBatches(Batches):
    """The batches of some epochs, in order of epoch, then rank, then step."""

    units: Indices
    lengths: Indices  # lengths[epoch, rank] is the number of steps
    occasions: list[Occasion]
    noise: list[Floats] | None = None  # what each batch's augmentation drew
    workers: int = 1  # which take turns to make a rank's batches

    @property
    def count(self) -> int:
        return len(self.lengths)

    @cached_property
    def ranks(self) -> Indices:
        return np.indices(self.lengths.shape)[1].ravel().repeat(self.lengths.ravel())

    @cached_property
    def steps(self) -> Indices:
        lengths = self.lengths.ravel()
        return np.arange(len(self)) - (lengths.cumsum() - lengths).repeat(lengths)

    @cached_property
    def is_last(self) -> Array:
        """Whether each batch is the last of its rank."""
        return self.steps == self.lengths[self.units, self.ranks] - 1

    @cached_property
    def items(self) -> Array:
        """Of one batch after another."""
        return self.rows[self.rows < self.n]

    @cached_property
    def totals(self) -> Indices:
        """How many items each epoch has."""
        return np.bincount(self.units, self.sizes, self.count).astype(np.int64)

    @cached_property
    def surplus(self) -> list[Array]:
        """For each epoch, an item for each time that it came again, in order.

        Sorting finds them with memory that follows the items drawn, however large n is.
        """
        kind: Any = np.uint32 if self.count * self.n < 1 << 32 else np.int64
        starts = (np.arange(self.count) * self.n).astype(kind)
        cells = self.items.astype(kind)
        if self.count > 1:
            cells += starts[self.units].repeat(self.sizes)
        cells.sort()
        again = cells[1:][cells[1:] == cells[:-1]]
        cuts = np.searchsorted(again, starts[1:])
        return np.split(np.remainder(again, self.n, out=again), cuts)

    @cached_property
    def repeated(self) -> Indices:
        return np.fromiter(map(len, self.surplus), np.int64, self.count)

    @cached_property
    def dropped(self) -> Indices:
        """In a part of an epoch, that includes the items that are yet to come."""
        return self.n - self.totals + self.repeated

    def never(self, epoch: int, most: int = PIECE) -> Indices:
        """The items that did not come, or the first so many."""
        items = self.items[self.totals[:epoch].sum() :][: self.totals[epoch]]
        is_lacking = np.ones(min(self.n, len(items) + most), dtype=bool)
        is_lacking[items if len(is_lacking) == self.n else items[items < len(is_lacking)]] = False
        end = most
        while end < len(is_lacking) and np.count_nonzero(is_lacking[:end]) < most:
            end *= 2
        return np.flatnonzero(is_lacking[:end])[:most]

    def order_keys(self, first: float = np.inf, last: float = np.inf) -> Array:
        """A hash of each rank's batches in each epoch, or of its first or its last so many."""
        to_go = self.lengths[self.units, self.ranks] - 1 - self.steps
        places = self.steps if last == np.inf else to_go
        hashes = scrambled(self.keys + places.astype(np.uint64))
        keys = np.zeros(self.lengths.shape, np.uint64)
        np.add.at(keys, (self.units, self.ranks), hashes * (places < min(first, last)))
        return keys

    def last_steps(self, epoch: int) -> Indices:
        """Of each rank that finished the epoch, since the world size last changed."""
        return np.array(self.occasions[epoch].last_steps or self.lengths[epoch])

    def rank(self, counted_as: int) -> str:
        """Its name, which for replicas is that of the first."""
        return f"rank {counted_as * self.occasions[0].replicas}"

    def step(self, row: int) -> str:
        rank = f" of {self.rank(self.ranks[row])}" if self.lengths.shape[1] > 1 else ""
        return f"step {self.step_number(row)}{rank}"

    def step_number(self, row: int) -> int:
        return self.steps[row]

    @property
    def first_step(self) -> int:
        """Of a stream."""
        return 0

    def place(self, row: int) -> str:
        return f"{self.occasions[self.units[row]]}, {self.step(row)}"

    def rows_with(self, epoch: int, item: int) -> Indices:
        """A row for each time that the item came."""
        rows = np.searchsorted(self.sizes.cumsum(), np.flatnonzero(self.items == item), "right")
        return rows[self.units[rows] == epoch]

    def broken(self, kind: Flaw, epoch: int, what: str) -> NoReturn:
        raise Fault(Finding(kind, what, place=str(self.occasions[epoch])))


class Seats(NamedTuple):
    """Where each item last came, with a row for each epoch. One that was dropped comes last."""

    step: Indices
    rank: Indices
    batch: Indices
    is_spare: Indices  # whether it was dropped, or repeated
    place: Indices  # within its batch if that counts, and otherwise 0


def seats(epochs: EpochBatches, ordered: bool = False) -> Seats:
    ranks, shape = epochs.lengths.shape[1], (epochs.count, epochs.n)
    sizes, starts = epochs.sizes, epochs.sizes.cumsum() - epochs.sizes
    cells = (epochs.units * epochs.n).repeat(sizes) + epochs.items
    batch: Array = np.full(shape, epochs.lengths.max() * ranks, dtype=np.int32)
    batch.ravel()[cells] = (epochs.steps * ranks + epochs.ranks).repeat(sizes)
    place = np.zeros_like(batch)
    if ordered:
        place.ravel()[cells] = np.arange(len(cells)) - starts.repeat(sizes)
    is_spare = np.bincount(cells, minlength=batch.size).reshape(shape) != 1
    is_spare[[not one.is_whole for one in epochs.occasions]] = False
    return Seats(batch // ranks, batch % ranks, batch, is_spare.astype(np.int32), place)
