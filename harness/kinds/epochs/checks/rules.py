"""Whole epochs as observations, and the rules that an epoch must keep."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, NoReturn

import numpy as np

from batchproof.checks.observations import Batches
from batchproof.checks.rules import Rule, shown
from batchproof.findings import Fault, Finding, Flaw, Remark, Unsupported, counted
from batchproof.oracle.values import Array, Indices


class Occasion(NamedTuple):
    """How an epoch came about."""

    number: int  # in its run, from 0
    launch: int = 0  # the run. Each has randomness of its own.
    stops: tuple[int, ...] = ()  # the steps after which it was interrupted, and resumed
    was_resumed: bool = False  # whether its run has been, by the end of this epoch
    advice: str = ""  # what is known of the loader that would make all its epochs alike

    def __str__(self) -> str:
        steps = " and ".join(map(str, self.stops))
        if self.stops:
            return f"epoch {self.number}, resumed after {steps} step{'' if steps == '1' else 's'}"
        return f"epoch {self.number}{' of a resumed run' if self.was_resumed else ''}"


@dataclass(frozen=True, eq=False, kw_only=True)
class EpochBatches(Batches):
    """The batches of some epochs, in order of epoch, then rank, then step."""

    units: Indices
    lengths: Indices  # lengths[epoch, rank] is the number of steps
    occasions: list[Occasion]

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

    def place(self, row: int) -> str:
        rank = f" of rank {self.ranks[row]}" if self.lengths.shape[1] > 1 else ""
        return f"{self.occasions[self.units[row]]}, step {self.steps[row]}{rank}"

    def places(self, epoch: int, item: int) -> str:
        """Where an item came, in words."""
        rows = np.nonzero((self.rows == item) & (self.units == epoch)[:, None])[0]
        has_ranks = self.lengths.shape[1] > 1
        places = [
            f"step {self.steps[row]}{f' of rank {self.ranks[row]}' if has_ranks else ''}"
            for row in rows[:3]
        ]
        return f"at {' and at '.join(places)}{', and more' if len(rows) > 3 else ''}"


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


def _break(kind: Flaw, epochs: EpochBatches, epoch: int, what: str) -> NoReturn:
    raise Fault(Finding(kind, what, place=str(epochs.occasions[epoch])))


def _miscounted(epochs: EpochBatches, epoch: int) -> str:
    """Which items came twice, and which never."""
    copies, sentences = epochs.copies[epoch], []
    (twice,), (never,) = np.nonzero(copies > 1), np.nonzero(copies == 0)
    if len(twice):
        first = int(twice[0])
        times = "twice" if copies[first] == 2 else f"{copies[first]} times"
        sentences.append(f"Item {first} came {times}, {epochs.places(epoch, first)}.")
    if len(twice) > 1:
        sentences.append(f"In all, {len(twice):,} items came more than once: {shown(twice)}.")
    if len(never) == 1:
        sentences.append(f"Item {never[0]} never came.")
    elif len(never):
        sentences.append(f"{len(never):,} items never came: {shown(never)}.")
    return " ".join(sentences)


class EachOnce(Rule):
    kind, rule = Flaw.COVERAGE, "every item came exactly once in each epoch"

    def check(self, batches: Batches) -> None:
        assert isinstance(batches, EpochBatches)
        for epoch in np.flatnonzero((batches.copies != 1).any(axis=1))[:1]:
            _break(self.kind, batches, epoch, _miscounted(batches, epoch))


class EvenSteps(Rule):
    """Every rank takes as many steps, and only its last batch may be short."""

    kind, rule = Flaw.STEPS, "the ranks took equal numbers of steps"

    def __init__(self, k: int, is_saved: bool) -> None:
        super().__init__(is_saved)
        self.k = k

    def check(self, batches: Batches) -> None:
        assert isinstance(batches, EpochBatches)
        if batches.lengths.shape[1] == 1:
            self.rule = ""
        for epoch in np.flatnonzero(np.ptp(batches.lengths, axis=1))[:1]:
            steps = batches.lengths[epoch]
            most, least = steps.argmax(), steps.argmin()
            what = (
                f"Rank {most} takes {counted(steps[most], 'step')} and rank {least} takes "
                f"{steps[least]}, so at step {steps[least]} rank {most} would wait for rank "
                f"{least} for ever."
            )
            _break(self.kind, batches, epoch, what)
        sizes = batches.sizes
        for row in np.flatnonzero(
            (sizes > self.k) | (sizes < np.where(batches.is_last, 1, self.k))
        )[:1]:
            what = (
                f"Step {batches.steps[row]} of rank {batches.ranks[row]} has "
                f"{counted(sizes[row], 'item')}, where {self.k} are expected. Only a rank's last "
                "batch may be short. For batches of any size, claim each-once."
            )
            _break(Flaw.MALFORMED, batches, batches.units[row], what)


class NearlyOnce(Rule):
    """Every item once, except for a few that are dropped or repeated to fill the last step."""

    kind, rule = Flaw.COVERAGE, "every item came once in each epoch"

    def __init__(self, k: int, is_saved: bool) -> None:
        super().__init__(is_saved)
        self.k, self.dropped, self.repeated = k, 0, 0
        self.usual: set[int] = set()  # how many items an epoch has, if it is not interrupted

    def check(self, batches: Batches) -> None:
        assert isinstance(batches, EpochBatches)
        n, ranks = batches.n, batches.lengths.shape[1]
        totals, dropped = batches.copies.sum(axis=1), (batches.copies == 0).sum(axis=1)
        repeated, step = totals - n + dropped, ranks * self.k
        if n < step and not totals.any():
            raise Unsupported("there are too few items for one step")
        # Shards may be padded to one length, and then lose a short batch. Nothing else does both.
        fills = (dropped + repeated < step) & ((dropped == 0) | (repeated <= -n % ranks))
        is_even = (dropped < ranks) & (ranks > 1)  # shards of one length, or batches for each rank
        fills &= (n % step > 0) & (is_even | (totals % step == 0))
        for epoch, (total, occasion) in enumerate(zip(totals, batches.occasions, strict=True)):
            if not occasion.stops:
                self.usual.add(total)
            is_usual = len(self.usual) != 1 or total in self.usual
            if dropped[epoch] + repeated[epoch] and not (fills[epoch] and is_usual):
                excuse = " Filling the last step does not explain that." if n % step else ""
                _break(self.kind, batches, epoch, _miscounted(batches, epoch) + excuse)
        self.dropped = max(self.dropped, int(dropped.max()))
        self.repeated = max(self.repeated, int(repeated.max()))
        if self.dropped or self.repeated:
            self.rule = f"{NearlyOnce.rule}, but for those that fill the last step"

    def remarks(self) -> list[Remark]:
        counts = {"dropped": self.dropped, "repeated": self.repeated}
        text = " and ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        weight = self.dropped + self.repeated
        return (
            [Remark("To fill the last step", f"up to {text} in an epoch", weight)] if text else []
        )
