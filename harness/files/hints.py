"""What settles a file that could be read in two ways."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from batchproof.oracle import InputError

from .drawn import Role

# A "sample" is independent draws, which can spare a row.
Kind = Literal["weights", "vectors", "square", "labels", "draws", "sample", "ragged draws"]
DRAWS = ("draws", "sample", "ragged draws")
SINGLE = ("weights", "labels")  # which have one value for each item
ROLES: tuple[Role, ...] = get_args(Role.__value__)
COLUMNS = {role: f"it is the {role}" for role in ROLES} | {
    "item": "each row is one drawn item",
    "id": "it numbers the items",
    "data": "it is a part of each batch or vector",
    "ignore": "it is left out",
}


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
    columns: dict[str, str] = field(default_factory=dict)  # names, parted by commas, by role

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be . or , but is {self.decimal!r}.")
        if self.base not in (None, 0, 1) or (self.epoch is not None and self.epoch < 1):
            raise InputError("--base must be 0 or 1, and --epoch at least 1.")
        if unknown := self.columns.keys() - COLUMNS.keys():
            raise InputError(f"--column has no role {min(unknown)!r}. Use {', '.join(COLUMNS)}.")


def ask(doubt: str, option: str) -> InputError:
    choices = "--decimal , or --decimal " if option == "decimal" else f"--{option} or --no-{option}"
    return InputError(f"{doubt}. Say which with {choices}.")


def ask_role(name: str, *roles: str) -> InputError:
    choices = " or ".join(f"--column {role}={name} ({COLUMNS[role]})" for role in roles)
    return InputError(f"the role of {name!r:.60} is not certain. Give it with {choices}.")
