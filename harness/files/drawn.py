"""The draws in one file, with the numbers that say where in a run each batch came."""

from dataclasses import dataclass, field
from typing import Literal

from batchproof.oracle.values import Array, Indices

type Role = Literal["rank", "step", "epoch", "attempt", "world_size", "log_version"]


@dataclass(frozen=True, eq=False)
class Drawn:
    """Batches in the order of the file.

    Where a table has one row for each item, rows that follow each other and agree in every role
    are one batch here. So a step's items may be in several.
    """

    items: Array  # of one batch after another: uint32 if they all fit, and otherwise int64
    sizes: Indices  # of each batch
    roles: dict[Role, Indices] = field(default_factory=dict)  # each has a number for each batch
    is_by_item: bool = False  # whether the table has one row for each item
    readings: list[str] = field(default_factory=list)  # such as "without the column worker"
