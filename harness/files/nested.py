"""Reading JSON, and the lists and arrays that other formats hold."""

import json
from collections.abc import Iterator
from typing import Any, TextIO

import numpy as np

from batchproof.oracle import InputError

from . import database
from .hints import Hints
from .tables import PIECE, ROW_NAMES, UNNAMED, Table


def read(value: Any, hints: Hints) -> Iterator[Table]:
    while isinstance(value, dict):
        value = _opened(value, hints)
    if not isinstance(value, list | np.ndarray):
        raise InputError("it must hold a list of numbers, or a list of rows.")
    if isinstance(value, np.ndarray):
        value = np.atleast_1d(value)
        count = max(1, PIECE // max(1, value[:1].size))
        for start in range(0, len(value), count):
            yield Table.of({UNNAMED: value[start : start + count]}, start + 1)
    elif value and all(isinstance(row, dict) for row in value):
        names = dict.fromkeys(name for record in value for name in record)
        yield Table.of({name: [record.get(name) for record in value] for name in names})
    elif value:
        yield Table.of({UNNAMED: value})


def read_lines(file: TextIO, may_be_torn: bool) -> Iterator[Table]:
    """JSON lines. A process that is killed may leave a part of a last line, or NUL bytes."""
    start = 1
    while lines := file.readlines(PIECE):
        last = lines[-1]
        if may_be_torn and not last.endswith("\n"):
            lines[-1] = _if_whole(last.rstrip("\0"))
        rows = {number: line for number, line in enumerate(lines, start) if line.strip()}
        start += len(lines)
        if rows:
            text, places = "".join(rows.values()), list(rows)
            table = Table.of(database.json_lines(text, places))
            names = table.names if text.lstrip().startswith("{") else [UNNAMED]
            yield Table(names, table.columns, places, unit="line")
        if lines[-1] != last:
            yield Table([], [], [], is_torn=True)


def _if_whole(line: str) -> str:
    try:
        json.loads(line)
    except ValueError:
        return ""
    return line


def chosen(named: Any, hints: Hints) -> Any:
    if len(named) != 1 and hints.key not in named:
        raise InputError(f"it holds {', '.join(map(str, [*named][:8]))}. Name one with --key.")
    return named[hints.key if hints.key in named else next(iter(named))]


def _opened(named: dict[str, Any], hints: Hints) -> Any:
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
        return [{name: named[name].get(i) for name in named} for i in sorted(parts[0], key=int)]
    if len(named) > 1 and is_frame and hints.key not in named:
        raise InputError('its rows and columns look alike. Use orient="records", or --key.')
    if parts and all(isinstance(part, int | float | str) for part in parts):
        return [{ROW_NAMES: name, "value": part} for name, part in named.items()]
    return chosen(named, hints)
