"""Where indices stand in for a DataLoader's examples, and what shows that they may."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from batchproof import effort
from batchproof.calling.keeping import Snapshot
from batchproof.calling.subject import Misuse
from batchproof.clock import Clock
from batchproof.findings import Remark, counted
from batchproof.meter import Meter
from batchproof.oracle.values import Indices

from . import datasets
from .indexed import ASK, RealWork, Rehearsal

REHEARSED_PASSES = 2
LABELS = (
    "The data set's examples are whole numbers, and were read as item indices. If they are, say "
    "so with index=lambda batch: batch. If they are labels, give each example its index too."
)


class Examined(NamedTuple):
    """How one rank's DataLoader is run at one input."""

    is_indexed: bool  # rather than run as it is, since its examples are indices
    is_in_order: bool = True
    doubt: str = ""


class Examiner:
    """Examines the DataLoaders of one run, and counts what it has loaded for real."""

    def __init__(self, each_epoch: Callable[[Any, int], object] | None, meter: Meter) -> None:
        self.each_epoch, self.meter = each_epoch, meter
        self.found: dict[tuple[int, ...], list[Examined]] = {}  # by input, then by rank
        self.batches = self.examples = 0
        self.clock = Clock(math.inf)

    def items(self, data: Any, n: int) -> Indices | None:
        return datasets.items_of(data, n)

    def examined(self, loader: Any, n: int, part: float) -> Examined:
        data = loader.dataset
        has_items = self.items(data, n) is not None
        try:
            numbers = datasets.as_numbers(data)
        except (OSError, LookupError):  # as where the data is missing, which a rehearsal reports
            numbers = None
        if numbers is not None:
            are_in_range = ((numbers >= 0) & (numbers < n)).all()
            are_distinct = len(np.unique(numbers)) == len(np.unique(datasets.listed(data, {})))
            is_certain = isinstance(data, range) or (are_in_range and are_distinct)
            if are_in_range or not has_items:
                return Examined(is_indexed=False, doubt="" if is_certain else LABELS)
        if not has_items:
            raise Misuse(
                f"The data set has {len(data):,} examples, and nothing tells which of the {n:,} "
                f"items they are. {ASK}"
            )
        return self.rehearsed(loader, part)

    def rehearsed(self, loader: Any, part: float) -> Examined:
        """`part` is how much of the most real loading it may have."""
        seconds = effort.REAL_TIME * self.clock.left
        work = RealWork(
            int(part * effort.REAL_EXAMPLES), int(part * effort.REAL_BYTES), part * seconds
        )
        self.meter.take(REHEARSED_PASSES)
        self.meter.check()
        before, rehearsal = Snapshot(loader), Rehearsal(loader, self.each_epoch)
        try:
            rehearsal.run(work)
        finally:
            before.restore()
        self.batches += rehearsal.agreement.batches
        self.examples += rehearsal.agreement.examples
        return Examined(is_indexed=True, is_in_order=rehearsal.is_in_order)

    def remarks(self) -> list[Remark]:
        text = (
            f"Indices stood in for the examples, after {counted(self.examples, 'example')} in "
            f"{counted(self.batches, 'batch', 'batches')} had run for real and agreed with them."
        )
        return [Remark("Stand-in", text, self.batches, is_caveat=True)] if self.batches else []
