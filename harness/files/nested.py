"""Finding the numbers among the lists and dicts of a JSON or PyTorch file."""

from typing import Any

import numpy as np

from batchproof.oracle import InputError
from batchproof.oracle.values import Array

from . import cells, tables
from .hints import DRAWS, Hints, Kind


def read(value: Any, kind: Kind, hints: Hints) -> Array:
    while isinstance(value, dict):
        value = _opened(value, kind, hints)
    if isinstance(value, np.ndarray):
        return value
    if not isinstance(value, list) or not value:
        raise InputError("it must hold a list of numbers, or a list of rows.")
    if not all(isinstance(row, dict) for row in value):
        table = tables.padded([row if isinstance(row, list) else [row] for row in value])
    elif any(isinstance(field, list | dict) for field in value[0].values()):
        return read([chosen(record, hints) for record in value], kind, hints)
    else:
        names = list({name: None for record in value for name in record})
        table = tables.padded([[str(record.get(name, "")) for name in names] for record in value])
        table = tables.data(table, dict(enumerate(names)), kind, hints)
    places = [f"row {i + 1}" for i in range(len(table))]
    return table if kind == "labels" else cells.numbers(table, places, ".", kind in DRAWS)


def chosen(named: Any, hints: Hints) -> Any:
    if len(named) != 1 and hints.key not in named:
        raise InputError(f"it holds {', '.join(map(str, [*named][:8]))}. Name one with --key.")
    return named[hints.key if hints.key in named else next(iter(named))]


def _opened(named: dict[str, Any], kind: Kind, hints: Hints) -> Any:
    """One step towards a list of rows, from any layout of pandas' `to_json`."""
    if "data" in named and named.keys() & {"columns", "index", "schema"}:
        columns, rows = [*map(str, named.get("columns", []))], named["data"]
        return [dict(zip(columns, row, strict=True)) for row in rows] if columns else rows
    parts = list(named.values())
    is_frame = all(isinstance(part, dict) for part in parts)
    is_by_row = all(map(str.isdigit, named))
    is_by_column = is_frame and all(key.isdigit() for part in parts for key in part)
    if len(named) > 1 and is_by_column != is_by_row:
        if is_by_row:
            return [named[number] for number in sorted(named, key=int)]
        return [{name: named[name].get(i, "") for name in named} for i in sorted(parts[0], key=int)]
    if len(named) > 1 and is_frame and hints.key not in named:
        raise InputError('its rows and columns look alike. Use orient="records", or --key.')
    if parts and all(isinstance(part, int | float | str) for part in parts):
        return [{"": name, "value": part} for name, part in named.items()]
    return chosen(named, hints)
