"""A column of weights or vectors is used, or left out, only if its role is certain."""

import json

import numpy as np
import pytest

import batchproof as bp
from batchproof.files import Hints, lines, load


@pytest.fixture
def read(tmp_path):
    def read(text, kind="weights", **hints):
        path = tmp_path / ("a.json" if text.startswith("{") else "a.csv")
        path.write_text(text)
        return load(path, kind, Hints(**hints)).tolist()

    return read


@pytest.mark.parametrize("key", [None, "count"])
@pytest.mark.parametrize(
    "text",
    [
        "label,count\n1,9\n2,5\n0,2\n",
        "colour,count\n1,9\n2,5\n0,2\n",
        ",count\n1,9\n2,5\n0,2\n",
        ",label,count\n0,1,9\n1,2,5\n2,0,2\n",
        "class_id,Count\n2,9\n3,5\n1,2\n",
        ",count,ID\n0,9,1\n1,5,2\n2,2,0\n",
        "name,label,count\nbee,1,9\ncat,2,5\nant,0,2\n",
        json.dumps({"name": "count", "index": [1, 2, 0], "data": [9, 5, 2]}),
    ],
)
def test_a_column_that_numbers_the_items_puts_them_in_order(read, text, key):
    assert read(text, key=key) == [2, 9, 5]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("id,w\n0,1.5\n1,2\n3,7\n", "id"),
        ("id,w\n0,1.5\n1,2\n1,7\n", "id"),
        ("label,count\n0,1.5\n3,2\n1,7\n", "label"),
        (",w\n0,1.5\n1,2\n3,7\n", "row_names"),
        ('{"0": 1.5, "1": 2, "3": 7}', "row_names"),
    ],
)
def test_a_gap_is_named(read, text, name):
    with pytest.raises(bp.InputError, match=f"has no 2.*--column ignore={name}"):
        read(text)
    assert read(text, columns={"ignore": name}) == [1.5, 2, 7]


def test_a_column_that_may_number_the_items(read):
    text = "bucket,w\n1,9\n2,5\n0,2\n"
    with pytest.raises(bp.InputError, match=r"--column id=bucket.*--column ignore=bucket"):
        read(text, key="w")
    assert read(text, key="w", columns={"id": "Bucket"}) == [2, 9, 5]
    assert read(text, key="w", columns={"ignore": "bucket"}) == [9, 5, 2]


def test_two_columns_that_may_number_the_items(read):
    text = "id,row,w\n1,0,9\n0,1,5\n"
    with pytest.raises(bp.InputError, match="id and row"):
        read(text)
    assert read(text, columns={"id": "id"}) == [5, 9]


def test_a_label_is_not_taken_for_a_coordinate(read):
    text = "x,y,label\n0.5,2,1\n1.5,3,1\n"
    with pytest.raises(bp.InputError, match="--column ignore=label"):
        read(text, "vectors")
    assert read(text, "vectors", columns={"ignore": "label"}) == [[0.5, 2], [1.5, 3]]
    assert read(text, "vectors", columns={"data": "label"}) == [[0.5, 2, 1], [1.5, 3, 1]]


def test_a_column_of_numbers_with_slips_is_not_dropped_as_words(read):
    with pytest.raises(bp.InputError, match="line 3 has 'failed' under 'y'"):
        read("x,y\n0.5,2\n1.5,failed\n2.5,failed\n", "vectors")


def test_an_index_alone_is_not_taken_for_weights(read):
    with pytest.raises(bp.InputError, match="--key"):
        read("id\n1\n2\n")
    assert read("id\n1\n2\n", key="id") == [1, 2]


def test_a_stray_decimal_comma_does_not_cut_a_weight_short(read):
    with pytest.raises(bp.InputError, match="line 3 has cells with no header"):
        read("id,w\n0,1\n1,2,5\n2,3\n", key="w")


def test_vectors_written_as_lists(read):
    assert read('id,x\n1,"[1.5, 2]"\n0,"[3, 4e0]"\n', "vectors") == [[3, 4], [1.5, 2]]


def test_an_unknown_role():
    with pytest.raises(bp.InputError, match="no role 'gpu'"):
        Hints(columns={"gpu": "rank"})


def test_where_a_file_is_cut_into_pieces_changes_nothing(read, monkeypatch):
    monkeypatch.setattr(lines, "PIECE", 16)
    order = np.random.default_rng(0).permutation(12)
    assert read("id,w\n" + "".join(f"{i},{i}.5\n" for i in order)) == [i + 0.5 for i in range(12)]
    for place in range(3, 9):
        with pytest.raises(bp.InputError, match=f"line {place} is empty"):
            read("w\n" + "1.5\n" * (place - 2) + "\n2.5\n")


def test_a_very_long_row(read):
    assert read(",".join(map(str, range(1, 3000)))) == list(range(1, 3000))
