"""From the text of cells to numbers."""

import re
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import chain

import numpy as np

from batchproof.oracle import InputError
from batchproof.oracle.values import Array, Number

from .hints import Kind

MISSING = {"", "na", "nan", "n/a", "#n/a", "null", "none"}
TRUTH = {"true": 1, "false": 0}
NUMERIC = re.compile(
    r"[-+−(]?[$€£]?[.,]?\d[\d.,/' \u00a0\u202f]*([eE][-+]?\d+)?\s*[%)]?|[-+]?inf", re.I
)
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def is_value(cell: str) -> bool:
    """Whether a cell is meant as a number, readable or not, rather than as a name."""
    return (
        bool(NUMERIC.fullmatch(cell))
        or cell.lower() in TRUTH
        or (cell != "" and cell.lower() in MISSING)
    )


def decimal_mark(rows: Sequence[Sequence[str]]) -> str:
    with_comma = [cell for cell in chain.from_iterable(rows) if "," in cell]
    if not with_comma:
        return "."
    if any("." in cell for cell in chain.from_iterable(rows)) or all(
        map(GROUPED.fullmatch, with_comma)
    ):
        raise InputError(
            f"the comma in {with_comma[0]!r} may mark decimals or thousands. "
            "Say which is the decimal mark, with --decimal , or --decimal ."
        )
    return ","


def _number(cell: str, decimal: str) -> Number:
    if (lower := cell.lower()) in TRUTH or lower in MISSING:
        return TRUTH.get(lower, np.nan)
    if (grouping := "," if decimal == "." else ".") in cell:
        if not re.fullmatch(rf"[-+]?\d{{1,3}}([{grouping}]\d{{3}})+([{decimal}]\d*)?", cell):
            raise ValueError
        cell = cell.replace(grouping, "")
    cell = cell.replace(",", ".").replace("−", "-")
    if "/" in cell:
        return Fraction(cell)
    return int(cell) if cell.lstrip("+-").isdigit() else float(cell)


def numbers(
    rows: Sequence[Sequence[str]],
    lines: Sequence[int],
    kind: Kind,
    decimal: str,
    place: str = "line",
) -> Array:
    """Whole numbers and fractions stay exact. Only a row of draws may end in missing cells."""
    with suppress(ValueError, OverflowError):
        return np.array(rows, dtype=np.int64)
    is_draws = kind.endswith("draws")
    with suppress(ValueError):
        if decimal == "." and not np.isnan(values := np.array(rows, dtype=np.float64)).any():
            return values
    width, table = max(map(len, rows)), []
    for line, row in zip(lines, rows, strict=True):
        table.append(parsed := [np.nan] * width)
        for column, cell in enumerate(row):
            try:
                parsed[column] = _number(cell, decimal)
            except (ValueError, ZeroDivisionError):
                raise InputError(
                    f"{place} {line} has {cell[:40]!r}, which is not a plain number."
                ) from None
        missing = [value != value for value in parsed]
        if any(missing) and not (is_draws and missing == sorted(missing)):
            raise InputError(f"{place} {line} has a missing value. Fill it in, or remove the row.")
    return np.array(table)
