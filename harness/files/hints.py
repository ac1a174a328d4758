"""What settles a file that could be read in two ways."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from batchproof.oracle import InputError

Kind: TypeAlias = Literal["weights", "vectors", "square", "draws", "ragged draws"]


@dataclass(frozen=True)
class Hints:
    """None leaves it to the file. Each has a command-line option of the same name."""

    header: bool | None = None  # whether a first row of numbers names the columns
    index: bool | None = None  # whether the first column numbers the rows
    decimal: str | None = None
    key: str | None = None  # the array in a .npz or a JSON object, or the column of weights
    empty_batches: bool | None = None  # whether an empty row is a batch
    base: int | None = None  # the number of the first item
    epoch: int | None = None  # the batches in each epoch, or 1 if they are independent

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be . or , but is {self.decimal!r}.")
        if self.base not in (None, 0, 1) or (self.epoch is not None and self.epoch < 1):
            raise InputError("--base must be 0 or 1, and --epoch at least 1.")
