"""Rules that one batch is enough to break."""

import reprlib
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from batchproof.findings import Fault, Finding
from batchproof.oracle.values import Array

from .check import Check
from .observations import Batches


def shown(items: Array) -> str:
    """A list of items, cut short if it is long."""
    writer = reprlib.Repr()
    writer.maxlist = 12
    return writer.repr(items[:13].tolist())


@dataclass
class WellFormed(Check):
    """From `least` to `most` items, each of them possible, and no repeat unless that is claimed."""

    possible: Array
    least: int
    most: int
    distinct: bool

    kind = "malformed"

    def add(self, batches: Batches) -> None:
        sizes, rows = batches.sizes, batches.rows

        def broken(row: np.intp, fault: str) -> NoReturn:
            batch = shown(rows[row, : sizes[row]])
            raise Fault(Finding(self.kind, f"The batch {batch} {fault}."))

        for row in np.flatnonzero((sizes < self.least) | (sizes > self.most))[:1]:
            limit = "" if self.least == self.most else "at most "
            broken(row, f"has {sizes[row]} items, where {limit}{self.most} are expected")
        if not self.possible.all():
            for row, place in np.argwhere(~np.append(self.possible, True)[rows])[:1]:
                broken(row, f"has item {rows[row, place]}, whose weight is zero")
        if self.distinct:
            ordered = batches.sorted_rows
            repeated = (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] < batches.n)
            if repeated.any():
                row, place = np.argwhere(repeated)[0]
                broken(row, f"repeats item {ordered[row, place]}, where all must be distinct")
