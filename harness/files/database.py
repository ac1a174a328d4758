"""DuckDB parses CSV, JSON lines and Parquet. No path or name from a user becomes SQL."""

import glob
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from batchproof.oracle import InputError
from batchproof.oracle.values import Array

from .tables import PIECE, Table, require_cells

SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",  # which is in the current folder by default
    "enable_external_file_cache": False,  # or it would keep every file that it has read
}
# Left to sniff, DuckDB may skip rows or take one for a header, so it is told everything.
CSV = """from read_csv($path, columns = $columns, delim = $separator, quote = '"', escape = '"',
    auto_detect = false, header = false, null_padding = true, parallel = false,
    max_line_size = 1 << 22, hive_partitioning = false)"""
# Types come from every line. Those of a sample would round a later 1.5 to 2.
JSON = """from read_json($path, format = 'newline_delimited', sample_size = -1,
    map_inference_threshold = -1, field_appearance_threshold = 0, maximum_object_size = 1 << 26,
    hive_partitioning = false)"""
PARQUET = """from read_parquet($path, hive_partitioning = false)
    where file_row_number >= $start and file_row_number < $start + $count"""
PARQUET_SIZE = """select max(rows), sum(cells) from (
    select sum(row_group_num_rows) rows, sum(num_values) cells
    from parquet_metadata($path) group by column_id)"""


def csv(text: str, places: Sequence[int], separator: str, width: int, type_: str) -> list[Array]:
    """The columns, or none if a cell does not have that type."""
    import duckdb

    columns = {f"c{i}": type_ for i in range(width)}
    with _saved(text, places) as path, _cursor() as cursor:
        try:
            cursor.execute(CSV, {"path": path, "columns": columns, "separator": separator})
            return list(cursor.fetchnumpy().values())
        except duckdb.ConversionException:
            return []


def json_lines(text: str, places: Sequence[int]) -> dict[str, Any]:
    with _saved(text, places) as path, _cursor() as cursor:
        types = {
            name: str(type_) for name, type_, *_ in cursor.execute(JSON, {"path": path}).description
        }
        columns = cursor.fetchnumpy()
    for name, values in columns.items():
        # Values of mixed types, such as 2 and "1/3", are left as JSON.
        if types[name].startswith("JSON"):
            columns[name] = [_decoded(value) for value in values.tolist()]
    return columns


def parquet(path: Path, max_cells: int) -> Iterator[Table]:
    with _cursor() as cursor:
        rows, cells = cursor.execute(PARQUET_SIZE, {"path": _literal(path)}).fetchone()
        require_cells(cells or 0, max_cells)
        count = max(1, rows * PIECE // cells) if cells else 1
        for start in range(0, rows or 0, count):
            cursor.execute(PARQUET, {"path": _literal(path), "start": start, "count": count})
            yield Table.of(cursor.fetchnumpy(), start + 1)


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
def _saved(text: str, places: Sequence[int]) -> Iterator[str]:
    """Lines in a file of their own. An error names the line that they had in the user's."""
    import duckdb

    with TemporaryDirectory() as folder:
        (path := Path(folder, "piece")).write_bytes(text.encode())
        try:
            yield _literal(path)
        except duckdb.InvalidInputException as error:
            if not (found := re.search(r"(?:CSV Error on Line:|in line) (\d+)", str(error))):
                raise
            raise InputError(f"line {places[int(found[1]) - 1]} is malformed. Mend it.") from None
