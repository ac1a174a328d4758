"""Reading a label for each item. Unlike the other files, this one may hold words."""

import csv
from pathlib import Path

import numpy as np

from batchproof.oracle import InputError
from batchproof.oracle.values import Array

from .hints import Hints
from .loading import load, text_of

ARRAYS = (".npy", ".npz", ".json", ".jsonl")


def load_labels(path: Path, n: int | None, hints: Hints) -> Array:
    """`n` is the number of items, if that is known."""
    if path.suffix.lower() in ARRAYS:
        return load(path, "weights", hints)
    try:
        lines = [line for line in text_of(path).splitlines() if line.strip("\t;, ")]
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    separator = next((mark for mark in "\t;," if lines and mark in lines[-1]), "\t")
    rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator)]
    if not rows or len(rows[-1]) > 2 or (len(rows[-1]) == 2 and not rows[-1][0].isdigit()):
        raise InputError(f"{path} must have one label in each row, after at most its number.")
    labels = [row[-1] for row in rows]
    if n is None and hints.header is None and labels.count(labels[0]) == 1:
        raise InputError(
            f"{labels[0]!r} in {path} may be a heading or a label. Give --header or --no-header."
        )
    above = int(bool(hints.header)) if n is None else len(labels) - n
    # Rows too many are a title and a heading only if no item has such a label.
    if not 0 <= above <= 3 or (n and set(labels[:above]) & set(labels[above:]) - {"0"}):
        raise InputError(f"{path} has {len(labels):,} labels, but there are {n:,} items.")
    return np.array(labels[above:])
