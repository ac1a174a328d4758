"""DuckDB parses JSON lines and Parquet. No path or name from a user becomes SQL."""

import glob
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from batchproof.oracle import InputError

from .tables import PIECE, Sheet, require_cells

SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    # No thread is left behind in a process that may fork its ranks.
    "threads": 1,
    "async_threads": 0,
    "temp_directory": "",  # which is in the current folder by default
    "enable_external_file_cache": False,  # or it would keep every file that it has read
}
# Types come from every line. Those of a sample would round a later 1.5 to 2.
JSON = """from read_json($path, format = 'newline_delimited', sample_size = -1,
    map_inference_threshold = -1, field_appearance_threshold = 0, maximum_object_size = 1 << 26,
    hive_partitioning = false)"""
# The keys that a Recorder writes need no search for their types, which takes as long as reading.
RECORD = dict.fromkeys(["log_version", "rank", "world_size", "attempt", "epoch", "step"], "DOUBLE")
RECORD["items"] = "DOUBLE[]"
RECORDS = """from read_json($path, format = 'newline_delimited', columns = $columns,
    maximum_object_size = 1 << 26, hive_partitioning = false)"""
PARQUET = "from read_parquet($path, hive_partitioning = false)"
PARQUET_PIECE = f"{PARQUET} where file_row_number between $first and $last"
PARQUET_SIZE = """select max(rows), sum(cells) from (
    select sum(row_group_num_rows) rows, sum(num_values) cells
    from parquet_metadata($path) group by column_id)"""


def json_lines(text: str) -> dict[str, Any]:
    with _saved(text) as path, _cursor() as cursor:
        if re.findall(r'"(\w+)":', text[: text.find("\n")]) == list(RECORD):
            return cursor.execute(RECORDS, {"path": path, "columns": RECORD}).fetchnumpy()
        cursor.execute(JSON, {"path": path})
        types = {name: str(type_) for name, type_, *_ in cursor.description}
        columns = cursor.fetchnumpy()
    for name, values in columns.items():
        # Values of mixed types, such as 2 and "1/3", are left as JSON.
        if types[name].startswith("JSON"):
            columns[name] = [_decoded(value) for value in values.tolist()]
    return columns


def parquet(path: Path, max_cells: int) -> Iterator[Sheet]:
    path.open("rb").close()  # for Python's plain error if it cannot be opened
    source = {"path": _literal(path)}
    with _cursor() as cursor:
        [(rows, cells)] = cursor.execute(PARQUET_SIZE, source).fetchall()
        if not rows:
            return
        require_cells(cells, max_cells)
        if cells <= PIECE:
            yield Sheet.of(cursor.sql(PARQUET, params=source).fetchnumpy())
            return
        count = max(1, rows * PIECE // cells)
        for first in range(0, rows, count):
            bounds = {"first": first, "last": first + count - 1}
            piece = cursor.sql(PARQUET_PIECE, params=source | bounds)
            table = Sheet.of(piece.fetchnumpy(), first + 1)
            if table.find("file_row_number"):
                raise InputError("its column file_row_number hides DuckDB's. Rename it.")
            yield table


def _decoded(value: Any) -> Any:
    if isinstance(value, str):
        return json.loads(value)
    return None if value is None else [_decoded(part) for part in value.tolist()]


@cache
def _connection() -> Any:
    import duckdb

    return duckdb.connect(config=SETTINGS)


def _cursor() -> Any:
    return _connection().cursor().execute("set enable_progress_bar = false")


def _literal(path: Path) -> str:
    """An absolute path is never taken for a URL, nor an escaped one for a pattern."""
    return glob.escape(str(path.absolute()))


@contextmanager
def _saved(text: str) -> Iterator[str]:
    """DuckDB gives NumPy a whole result or nothing, so each piece gets a file of its own."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, "piece")).write_bytes(text.encode())
        yield _literal(path)
