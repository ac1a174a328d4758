"""Reading JSON, and the lists and arrays that other formats hold."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

import numpy as np

from batchproof.oracle import InputError

from . import database
from .hints import Hints
from .tables import PIECE, ROW_NAMES, UNNAMED, Sheet


def read(value: Any, hints: Hints) -> Iterator[Sheet]:
    while isinstance(value, dict):
        value = _opened(value, hints)
    if not isinstance(value, list | np.ndarray):
        raise InputError("it must hold a list of numbers, or a list of rows.")
    if isinstance(value, np.ndarray):
        value = np.atleast_1d(value)
        count = max(1, PIECE // max(1, value[:1].size))
        for start in range(0, len(value), count):
            yield Sheet.of({UNNAMED: value[start : start + count]}, start + 1)
    elif value and all(isinstance(row, dict) for row in value):
        names = dict.fromkeys(name for record in value for name in record)
        yield Sheet.of({name: [record.get(name) for record in value] for name in names})
    elif value:
        yield Sheet.of({UNNAMED: value})


def read_lines(file: TextIO, may_be_torn: bool) -> Iterator[Sheet]:
    """JSON lines. A process that is killed may leave a part of a last line, or NUL bytes."""
    start = 1
    while lines := file.readlines(PIECE):
        last = lines[-1]
        if may_be_torn and not last.endswith("\n"):
            whole = last.rstrip("\0")
            lines[-1] = whole if _is_json(whole) or whole.isspace() else ""
        if rows := {number: line for number, line in enumerate(lines, start) if line.strip()}:
            yield _table_of(rows)
        if lines[-1] != last:
            yield Sheet([], [], [], is_torn=True)
        start += len(lines)


def _table_of(lines: dict[int, str]) -> Sheet:
    text = "".join(lines.values())
    try:
        table = Sheet.of(database.json_lines(text))
    except Exception:
        # The line that DuckDB names may be one off.
        for number, line in lines.items():
            if not _is_json(line):
                raise InputError(f"line {number} is not JSON. Mend it or remove it.") from None
        raise
    names = table.names if text.lstrip().startswith("{") else [UNNAMED]
    return Sheet(names, table.columns, list(lines), "line")


def _is_json(line: str) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True


def chosen(named: Any, hints: Hints) -> Any:
    if len(named) != 1 and hints.key not in named:
        raise InputError(f"it holds {', '.join(map(str, [*named][:8]))}. Name one with --key.")
    return named[hints.key if hints.key in named else next(iter(named))]


def _opened(named: dict[str, Any], hints: Hints) -> Any:
    """One step towards a list of rows, from any layout of pandas' `to_json`."""
    if "data" in named and named.keys() & {"columns", "index", "schema"}:
        rows = named["data"]
        if "columns" in named:
            rows = [dict(zip(map(str, named["columns"]), row, strict=True)) for row in rows]
        return _records(zip(named["index"], rows, strict=True)) if "index" in named else rows
    parts = list(named.values())
    is_frame = all(isinstance(part, dict) for part in parts)
    is_by_row = all(map(str.isdigit, named))
    is_by_column = is_frame and all(key.isdigit() for part in parts for key in part)
    if len(named) > 1 and is_by_column != is_by_row:
        if is_by_row:
            return _records((i, named[i]) for i in sorted(named, key=int))
        numbers = sorted({i for part in parts for i in part}, key=int)
        return _records((i, {name: named[name].get(i) for name in named}) for i in numbers)
    if len(named) > 1 and is_frame and hints.key not in named:
        raise InputError('its rows and columns look alike. Use orient="records", or --key.')
    if parts and all(isinstance(part, int | float | str) for part in parts):
        return _records(named.items())
    return chosen(named, hints)


def _records(rows: Iterable[tuple[Any, Any]]) -> list[dict[str, Any]]:
    """Each with its name, so that a gap in an index is seen."""
    return [
        {ROW_NAMES: name} | (row if isinstance(row, dict) else {"value": row}) for name, row in rows
    ]
