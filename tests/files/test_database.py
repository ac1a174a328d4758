"""DuckDB reads the one file that is named, and all of it."""

import json
import subprocess
import sys

import duckdb
import numpy as np
import pytest

import batchproof as bp
from batchproof.files import Hints, database, load, load_draws, load_labels, loading


@pytest.fixture(scope="module")
def connection():
    with duckdb.connect() as connection:
        yield connection


@pytest.fixture
def parquet(tmp_path, connection):
    def saved(query, name="a.parquet"):
        connection.sql(query).write_parquet(str(tmp_path / "new"))
        (tmp_path / name).parent.mkdir(exist_ok=True)
        return (tmp_path / "new").rename(tmp_path / name)

    return saved


def test_parquet(parquet):
    path = parquet("from (values (1, 2.5, 'a', [1, 2]), (0, 4, 'b', [3, 4])) t(id, w, source, x)")
    assert load(path, "weights", Hints(key="w")).tolist() == [4, 2.5]
    assert load(path, "vectors", Hints(key="x")).tolist() == [[3, 4], [1, 2]]
    assert load_labels(path, 2, Hints(key="source")).tolist() == ["b", "a"]
    with pytest.raises(bp.InputError, match="--key"):
        load(path, "vectors", Hints())


@pytest.mark.parametrize(
    ("values", "kind"),
    [("(1), (null)", "weights"), ("('a'), (null)", "labels"), ("([1, 2]), ([null, 2])", "vectors")],
)
def test_a_null_is_named(parquet, values, kind):
    with pytest.raises(bp.InputError, match="row 2 has a missing value under 'x'"):
        load(parquet(f"from (values {values}) t(x)"), kind, Hints())


@pytest.mark.parametrize("piece", [20, 1000])
def test_draws_in_parquet(parquet, monkeypatch, piece):
    monkeypatch.setattr(database, "PIECE", piece)
    paths = [
        parquet("select i // 4 as step, null as epoch, i as item from range(12) t(i)"),
        parquet("select i as step, range(4 * i, 4 * i + 4) x from range(3) t(i)", "b.parquet"),
    ]
    for drawn in load_draws(paths, Hints()):
        assert (drawn.items.tolist(), drawn.sizes.tolist()) == (list(range(12)), [4, 4, 4])
        assert {role: x.tolist() for role, x in drawn.roles.items()} == {"step": [0, 1, 2]}


def test_a_column_cannot_choose_the_rows(parquet, monkeypatch):
    monkeypatch.setattr(database, "PIECE", 4)
    path = parquet("select 2 * i as file_row_number, i as item from range(9) t(i)")
    with pytest.raises(bp.InputError, match="file_row_number"):
        list(load_draws([path], Hints()))


def test_parquet_past_the_limit_is_refused_unread(parquet, monkeypatch):
    monkeypatch.setattr(loading, "MAX_PARQUET_CELLS", 8)
    with pytest.raises(bp.TooLarge):
        load(parquet("from range(9)"), "weights", Hints())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not allow such names")
@pytest.mark.parametrize("name", ["a*", "[a]b", "a?", 'it\'s "a"', "~", "s3:/a", "w=5/a"])
def test_a_path_is_only_a_path(parquet, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    parquet("select 9 as w", "ab.parquet")
    path = parquet("select 2 as w", f"{name}.parquet").relative_to(tmp_path)
    assert load(path, "weights", Hints()).tolist() == [2]


def test_a_name_is_only_a_name(tmp_path):
    name = "a\"'); select 1; --"
    (tmp_path / "a.jsonl").write_text(json.dumps({name: 2, "b": 0.5}))
    assert load(tmp_path / "a.jsonl", "weights", Hints(key=name)).tolist() == [2]


def test_no_type_is_taken_from_a_sample(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"w": 1}\n' * 30_000 + '{"w": 1.5}\n')
    assert load(tmp_path / "a.jsonl", "weights", Hints())[-1] == 1.5


def test_wide_records_and_mixed_types(tmp_path):
    record = {f"x{i}": i + 0.5 for i in range(300)}
    (tmp_path / "a.jsonl").write_text(f"{json.dumps(record)}\n{json.dumps(record | {'x0': '1/2'})}")
    values = load(tmp_path / "a.jsonl", "vectors", Hints())
    assert values.tolist() == [(np.arange(300) + 0.5).tolist()] * 2


def test_duckdb_is_not_imported_until_it_is_needed():
    code = "import sys, batchproof.files; sys.exit('duckdb' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
