"""Reading a label for each item. Unlike the other files, this one may hold words."""

import csv
import io
import re
from pathlib import Path

import numpy as np

from batchproof.oracle import InputError
from batchproof.oracle.values import Array

from .hints import Hints
from .loading import load, text_of

ARRAYS = (".npy", ".npz", ".json", ".jsonl")
NUMBER = re.compile(r"\d+(\.0*)?")


def load_labels(path: Path, n: int | None, hints: Hints) -> Array:
    """`n` is the number of items, if that is known."""
    if path.suffix.lower() in ARRAYS:
        return load(path, "weights", hints)
    rows = _rows(path)
    labels = [row[-1] for row in rows]
    if n is None and hints.header is None and labels.count(labels[0]) == 1:
        raise InputError(
            f"{labels[0]!r} in {path} may be a heading or a label. Give --header or --no-header."
        )
    above = int(bool(hints.header)) if n is None else len(labels) - n
    # Rows too many are a title and a heading only if no item has such a label.
    if not 0 <= above <= 3 or (n and set(labels[:above]) & set(labels[above:]) - {"0"}):
        raise InputError(f"{path} has {len(labels):,} labels, but there are {n:,} items.")
    width = len(rows[above])
    for row in rows[above:]:
        if len(row) != width or width > 2 or (width == 2 and not NUMBER.fullmatch(row[0])):
            raise InputError(f"{path} has the row {row}. Give one label, after at most its number.")
    return np.array(labels[above:])


def _rows(path: Path) -> list[list[str]]:
    """The cells that are not empty, in the rows that have any."""
    try:
        text = text_of(path)
        last = text.strip().splitlines()[-3:]
        separator = next((mark for mark in "\t;," if any(mark in line for line in last)), "\t")
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator)
        rows = [
            cells for row in reader if (cells := [cell.strip() for cell in row if cell.strip()])
        ]
    except (OSError, csv.Error) as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    if len(rows) < 2:
        raise InputError(f"{path} has under two labels. Give one for each item.")
    return rows
