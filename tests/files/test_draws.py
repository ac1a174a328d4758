"""Tables of draws give their batches and the role of each column, or a question."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

import batchproof as bp
from batchproof.files import Hints, batches, draws_of_frame, lines, load_draws, nested

BATCHES = [[4, 1], [0, 7], [9, 2]]


def split(drawn):
    return [part.tolist() for part in np.split(drawn.items, np.cumsum(drawn.sizes))[:-1]]


def roles(drawn):
    return {role: numbers.tolist() for role, numbers in drawn.roles.items()}


@pytest.fixture
def read(tmp_path):
    def read(text, kind="draws", name="a.csv", **hints):
        (tmp_path / name).write_text(text)
        [drawn] = load_draws([tmp_path / name], Hints(**hints), kind)
        return drawn

    return read


@pytest.mark.parametrize(
    "text",
    [
        "Global_Step,a,b\n5,4,1\n6,0,7\n8,9,2\n",
        "step,0,1\n5,4,1\n6,0,7\n8,9,2\n",
        "# step i j\n5 4 1\n6 0 7\n8 9 2\n",
        ",step,loss,V1,V2\n0,5,2,4,1\n1,6,1,0,7\n2,8,1,9,2\n",
        "step,epoch,item_0,item_1\n5,,4,1\n6,,0,7\n8,,9,2\n",
        "step,sample_id,tokens\n5,4,3\n5,1,3\n6,0,3\n6,7,3\n8,9,3\n8,2,3\n",
        'step,batch,tokens\n5,"[4, 1]",3\n6,[0 7],3\n8,"tensor([9, 2], device=\'cuda:0\')",3\n',
    ],
)
def test_layouts(read, text):
    drawn = read(text)
    assert (split(drawn), roles(drawn)) == (BATCHES, {"step": [5, 6, 8]})
    assert (drawn.is_by_item, drawn.items.dtype) == ("sample_id" in text, np.uint32)


def test_what_is_left_out_is_said(read):
    drawn = read("worker,rank,a,b\n0,3,4,1\n1,3,0,7\n0,3,9,2\n")
    assert (split(drawn), roles(drawn)) == (BATCHES, {"rank": [3, 3, 3]})
    assert drawn.readings == ["without the column worker"]


def test_rows_of_items_are_joined_only_where_they_follow_each_other(read):
    drawn = read("rank,step,item\n0,0,4\n0,0,1\n1,0,7\n0,0,9\n")
    assert split(drawn) == [[4, 1], [7], [9]]
    assert roles(drawn) == {"rank": [0, 1, 0], "step": [0, 0, 0]}


@pytest.mark.parametrize("header", ["rank,a,b", "rank,0,1"])
def test_rows_longer_than_their_header(read, header):
    drawn = read(f"{header}\n0,1,2,3\n0,4,5,6\n", "sample")
    assert (split(drawn), roles(drawn)) == ([[1, 2, 3], [4, 5, 6]], {"rank": [0, 0]})


def test_items_stand_as_they_are(read):
    assert split(read("-1,10000000000\n3\n")) == [[-1, 10**10], [3]]


@pytest.mark.parametrize(
    ("text", "option", "hints", "expected"),
    [
        ("tokens,a,b\n3,4,1\n", "ignore=tokens", {"columns": {"ignore": "tokens"}}, [[4, 1]]),
        ("t,a,b\n3,4,1\n", "ignore=t ", {"columns": {"ignore": "t"}}, [[4, 1]]),
        ("left,right\n4,1\n", "data=left,right", {"columns": {"data": "left,right"}}, [[4, 1]]),
        ("step,idx\n0,4\n0,1\n", "item=idx", {"columns": {"item": "idx"}}, [[4, 1]]),
        ("step,idx\n0,4\n0,1\n", "data=idx", {"columns": {"data": "idx"}}, [[4], [1]]),
        ("local_rank,item\n0,4\n1,1\n", "rank=", {"columns": {"rank": "local_rank"}}, [[4], [1]]),
        ("batch,item\n0,4\n1,1\n", "step=batch", {"columns": {"step": "batch"}}, [[4], [1]]),
        ("step,iteration,item\n0,0,4\n0,1,1\n", "step=", {"columns": {"step": "step"}}, [[4, 1]]),
        ("a,b\n[4],[1]\n", "--key", {"key": "b"}, [[1]]),
        ("0,1\n3,2\n", "--no-header", {"header": False}, [[0, 1], [3, 2]]),
        ("1,7\n2,5\n", "--index", {"index": True}, [[7], [5]]),
        ("1,7\n2,5\n", "--no-index", {"index": False}, [[1, 7], [2, 5]]),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(read, text, option, hints, expected):
    with pytest.raises(bp.InputError, match=option):
        read(text)
    assert split(read(text, **hints)) == expected


def test_only_independent_draws_spare_a_row_like_a_header(read):
    assert split(read("0,1\n3,2\n1,0\n", "sample")) == [[3, 2], [1, 0]]


def test_empty_batches(read):
    with pytest.raises(bp.InputError, match="line 2 is empty"):
        read("2,1\n\n0\n", "ragged draws")
    assert split(read("\n2,1\n\n", "ragged draws", empty_batches=True)) == [[], [2, 1], []]
    assert split(read("2,1\n\n0\n", "ragged draws", empty_batches=False)) == [[2, 1], [0]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("step,item\n0,4\n,1\n", "line 3 has a missing value under 'step'"),
        ("step,item\n0,4\n0,\n1,3\n", "line 3 has a missing value under 'item'"),
        ("epoch,item\n0.5,4\n", "epoch 0.5"),
        ("step,item\n0,1\n0,2,9\n0,3\n", "line 3 has cells with no header"),
        ("4,1.5\n", "item 1.5"),
        ("4,3,2\n7,,1\n", "line 2 has a missing"),
        ("step,batch\n0,[4]\n1,\n2,[3]\n", "line 3 has ''"),
        ("step,batch\n0,[4 ... 9]\n", "line 2 has '...'"),
    ],
)
def test_a_broken_table(read, text, cause):
    with pytest.raises(bp.InputError, match=cause):
        read(text)


def test_a_column_that_the_user_names_must_be_there(read):
    with pytest.raises(bp.InputError, match="no column 'gpu'"):
        read("step,item\n0,4\n", columns={"rank": "gpu"})


def test_pieces_are_joined(read, monkeypatch):
    monkeypatch.setattr(lines, "PIECE", 20)
    rows = "".join(f"{i // 9},{i}\n" for i in range(27))
    assert split(read(f"step,item\n{rows}")) == np.arange(27).reshape(3, 9).tolist()
    with pytest.raises(bp.InputError, match="only some rows have a value under 'step'"):
        read("step,item\n0,1\n0,2\n0,3\n" + ",4\n" * 9)
    monkeypatch.setattr(batches, "MAX_ITEMS", 26)
    with pytest.raises(bp.TooLarge):
        read(f"step,item\n{rows}")


def records(*batches, **more):
    fixed = {"log_version": 1, "rank": 3, "world_size": None, "attempt": 0, "epoch": None}
    rows = [fixed | {"step": step, "items": items} | more for step, items in enumerate(batches)]
    return "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)


@pytest.mark.parametrize("more", [{}, {"note": "a"}], ids=["as recorded", "with more keys"])
@pytest.mark.parametrize("end", ["", '{"log_version":1,"ra', "\0" * 9, '{"log\0\0'])
def test_json_lines_are_read_up_to_a_tear(read, end, more):
    drawn = read(records([], [4, 1], [9], **more) + end, name="a.jsonl")
    assert split(drawn) == [[], [4, 1], [9]]
    assert (drawn.roles.keys(), roles(drawn)["step"]) == (
        {"log_version", "rank", "attempt", "step"},
        [0, 1, 2],
    )
    assert ("up to a torn last line" in drawn.readings) == bool(end)
    assert split(read(end, name="a.jsonl")) == []


def test_a_whole_last_line_needs_no_end(read):
    drawn = read(records([], []).strip(), name="a.jsonl")
    assert (split(drawn), drawn.readings) == ([[], []], [])


@pytest.mark.parametrize("more", [{}, {"note": "a"}], ids=["as recorded", "with more keys"])
def test_a_bad_line_is_no_tear(read, more):
    good = records([4], [1], **more)
    with pytest.raises(bp.InputError, match=r"a\.jsonl: line 4 is not JSON"):
        read(good + '\n{"log_version":1,"ra\n' + good, name="a.jsonl")
    with pytest.raises(bp.InputError, match=r"item 1\.5"):
        read(records([4], [1.5], **more), name="a.jsonl")


def test_an_array_of_ranks_by_steps_by_items(tmp_path, monkeypatch):
    monkeypatch.setattr(nested, "PIECE", 1)
    np.save(tmp_path / "a.npy", [BATCHES, BATCHES[::-1]])
    np.save(tmp_path / "b.npy", np.eye(2, dtype=bool))
    ranked, masks = load_draws([tmp_path / "a.npy", tmp_path / "b.npy"], Hints(index=True))
    assert split(ranked) == BATCHES + BATCHES[::-1]
    assert roles(ranked) == {"rank": [0, 0, 0, 1, 1, 1]}
    assert (masks.items.dtype, split(masks)) == (bool, [[1, 0], [0, 1]])


def test_a_frame():
    class Frame(SimpleNamespace):
        def __getitem__(self, name):
            return getattr(self, name)

    lists = np.fromiter(([4, 1], [0]), object)
    drawn = draws_of_frame(Frame(columns=["Step", "batch"], Step=[5, 6], batch=lists), Hints())
    assert (split(drawn), roles(drawn)) == ([[4, 1], [0]], {"step": [5, 6]})
