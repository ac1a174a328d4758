"""Whole epochs as observations."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, NoReturn

import numpy as np

from batchproof.checks.observations import Batches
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
    def copies(self) -> Indices:
        """copies[epoch, item] is how often the item came."""
        return self.unit_counts.astype(np.int64)

    def last_steps(self, epoch: int) -> Indices:
        """Of each rank that finished the epoch, since the world size last changed."""
        return np.array(self.occasions[epoch].last_steps or self.lengths[epoch])

    def rank(self, counted_as: int) -> str:
        """Its name, which for replicas is that of the first."""
        return f"rank {counted_as * self.occasions[0].replicas}"

    def step(self, row: int) -> str:
        rank = f" of {self.rank(self.ranks[row])}" if self.lengths.shape[1] > 1 else ""
        return f"step {self.steps[row]}{rank}"

    def place(self, row: int) -> str:
        return f"{self.occasions[self.units[row]]}, {self.step(row)}"

    def places(self, epoch: int, item: int) -> str:
        """Where an item came, in words."""
        rows = np.nonzero((self.rows == item) & (self.units == epoch)[:, None])[0]
        more = ", and more" if len(rows) > 3 else ""
        return f"at {' and at '.join(map(self.step, rows[:3]))}{more}"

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
    ranks, shape = epochs.lengths.shape[1], (epochs.count, epochs.n + 1)
    batch: Array = np.full(shape, epochs.lengths.max() * ranks, dtype=np.int32)
    batch[epochs.units[:, None], epochs.rows] = (epochs.steps * ranks + epochs.ranks)[:, None]
    place = np.zeros_like(batch)
    if ordered:
        place[epochs.units[:, None], epochs.rows] = np.arange(epochs.rows.shape[1])
    batch, is_spare = batch[:, :-1], (epochs.copies != 1).astype(np.int32)
    return Seats(batch // ranks, batch % ranks, batch, is_spare, place[:, :-1])
