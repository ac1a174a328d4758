"""Files as people save them give the clean file's numbers, or a message that names the option."""

import gzip
import json
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from typer.testing import CliRunner

import batchproof as bp
from batchproof.cli import app, saved_draws
from batchproof.files import Hints, load, load_labels, loading

VECTORS = [[1.5, -2.25], [0.5, 4.0], [3.0, 1000.125]]
CLEAN = "1.5,-2.25\n0.5,4.0\n3.0,1000.125\n"


def read(tmp_path, content, kind, name="a.csv", **hints):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load(tmp_path / name, kind, Hints(**hints))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", "; "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", ",,\n,,,\n").encode("utf-16"),
        "Gradients, step 100\n\nx,y\n" + CLEAN,
        "Größen;\nx;y\n".encode("cp1252") + CLEAN.replace(",", ";").encode(),
        "# x y\n" + CLEAN.replace(",", " "),
        "0,1\n" + CLEAN,
        "name,0,1\na,1.5,-2.25\nb,0.5,4.0\nc,3.0,1000.125\n",
        "x,y,remark\n" + CLEAN.replace("\n", ",fine\n"),
        ",0,1\n0,1.5,-2.25\n1,0.5,4.0\n2,3.0,1000.125\n",
        '"","V1","V2"\n"1",1.5,-2.25\n"2",0.5,4\n"3",3,1000.125\n',
        '"V1" "V2"\n"1" 1.5 -2.25\n"2" 0.5 4\n"3" 3 1000.125\n',
        "name,x,y\nant,1.5,-2.25\nbee,0.5,4\ncat,3,1000.125\n",
        '"1,5","-2,25"\n"0,5",4\n3,"1000,125"\n',
        "3/2,−9/4\n1/2,4\n3,8001/8\n",
        '"V1" "V2"\n"9" 1.5 -2.25\n"2" 0.5 4\n"5" 3 1000.125\n',
        '"9" 1.5 -2.25\n"2" 0.5 4\n"5" 3 1000.125\n',
        "V1 V2\n1 1.5 -2.25\n2 0.5 4\n3 3 1000.125\n",
        '"";"V1";"V2"\n"1";1,5;-2,25\n"2";0,5;4\n"3";3;1000,125\n',
        "x,y,ID\n3,1000.125,2\n1.5,-2.25,0\n0.5,4,1\n",
        ",Unnamed: 0,x,kind,y\n0,4,1.5,a,-2.25\n1,6,0.5,b,4\n2,9,3,a,1000.125\n",
        "name,x,y,note\nant,1.5,-2.25,odd\nbee,0.5,4,\ncat,3,1000.125,\n",
        "Gradients at step 100\n" + CLEAN.replace(",", " "),
        "x,y\n,kg\n" + CLEAN,
        "Gradients, step 100\n,0,1\n0,1.5,-2.25\n1,0.5,4.0\n2,3.0,1000.125\n",
        "Gradients, step 100\n" + CLEAN.replace(",", " "),
        'x,y\n1.5,-2.25\n# an "open, "quote\n0.5,4\n3,1000.125\n',
        'x,y,text\n1.5,-2.25,"two\n\n# lines"\n0.5,4,b\n3,1000.125,c\n',
        "```csv\n" + CLEAN + "```\n",
    ],
)
def test_text(tmp_path, content):
    assert read(tmp_path, content, "vectors", name="A.CSV").tolist() == VECTORS


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("0.5 1 2 8 3\n4 1 1 9 2\n6\n", [0.5, 1, 2, 8, 3, 4, 1, 1, 9, 2, 6]),
        ("1 2 3 4 5\n2 7\n", [1, 2, 3, 4, 5, 2, 7]),
        ("100,200,300\n", [100, 200, 300]),
        ("item,weight\na,1\nb,2\nc,3\n", [1, 2, 3]),
        ("item,weight\na,1\nb,2\nc,3\nd,6\n", [1, 2, 3, 6]),
        ("1\n1\n2\n4\n8\n16\n", [1, 1, 2, 4, 8, 16]),
        ("1\n1\n1\n1\n4\n", [1, 1, 1, 1, 4]),
        ("sample,weight\n0,5\n1,2\n", [5, 2]),
        ('"x"\n"1" 5\n"2" 2\n', [5, 2]),
        ("1e-9\n1e-9\n1\n1\n", [1e-9, 1e-9, 1, 1]),
        ('Title\n""\nweight\n5\n2\n', [5, 2]),
        ('"weight\nin kg"\n5\n2\n', [5, 2]),
        ("1.250\n2.500\n", [1.25, 2.5]),
        ("item;weight\na;1.125\nb;0.125\nc;7\n", [1.125, 0.125, 7]),
        ("item,weight\na,1.125\nb,7\n", [1.125, 7]),
        ("9007199254740993\n1\n", [2**53 + 1, 1]),
    ],
)
def test_weights(tmp_path, content, expected):
    assert read(tmp_path, content, "weights").tolist() == expected


@pytest.mark.parametrize(
    ("content", "kind", "option", "hints", "expected"),
    [
        ("1,5\n2,5\n", "weights", "--decimal", {"decimal": ","}, [1.5, 2.5]),
        ("1,5\n2,5\n", "weights", "--decimal", {"decimal": "."}, [5, 5]),
        ("0\n2.5\n3.5\n", "weights", "--header", {"header": True}, [2.5, 3.5]),
        ("0\n2.5\n3.5\n", "weights", "--no-header", {"header": False}, [0, 2.5, 3.5]),
        ("1,7.5\n2,8.5\n", "vectors", "--index", {"index": True}, [[7.5], [8.5]]),
        ("1,7.5\n2,8.5\n", "vectors", "--no-index", {"index": False}, [[1, 7.5], [2, 8.5]]),
        ('w\n"1,234"\n12\n', "weights", "--decimal", {"decimal": "."}, [1234, 12]),
        ("1.234,5;2\n7,5;9\n", "vectors", "--decimal", {"decimal": ","}, [[1234.5, 2], [7.5, 9]]),
        ("id;w\na;2.500\nb;75\n", "weights", "--decimal", {"decimal": ","}, [2500, 75]),
        ("id;w\na;2.500\nb;7.125\n", "weights", "--decimal", {"decimal": "."}, [2.5, 7.125]),
        ("2.500\n" * 200 + "75", "weights", "--decimal", {"decimal": ","}, [2500] * 200 + [75]),
        ("1,200\n2,300\n", "weights", "--decimal", {"decimal": "."}, [1200, 2300]),
        ("a 1,5\nb 2,5\n", "weights", "--decimal", {"decimal": ","}, [1.5, 2.5]),
        ("a,0\nb,1.5\n", "weights", "--no-header", {"header": False}, [0, 1.5]),
        ("w\n1.5\n\n2\n", "weights", "--no-empty-batches", {"empty_batches": False}, [1.5, 2]),
        ("name,10,20\na,1,2\n", "vectors", "--header", {"header": True}, [[1, 2]]),
        ("Rate 0.1\n5,2.5\n3,4\n", "vectors", "--header", {"header": True}, [[5, 2.5], [3, 4]]),
        ("case,x\n1,5\n4,2\n6,2\n", "vectors", "--index", {"index": True}, [[5], [2], [2]]),
        ("case,x\n6,.5\n1,2\n4,2\n", "vectors", "--index", {"index": True}, [[0.5], [2], [2]]),
        ("case,w\n1,5\n0,2\n", "weights", "--index", {"index": True}, [2, 5]),
        ("Weight,cost\n1,5\n2,7\n", "weights", "--key", {"key": "weight"}, [1, 2]),
        ("size,cost\n5.5,2\n3,1\n", "weights", "--key", {"key": "cost"}, [2, 1]),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(
    tmp_path, content, kind, option, hints, expected
):
    with pytest.raises(bp.InputError, match=option):
        read(tmp_path, content, kind)
    assert_array_equal(read(tmp_path, content, kind, **hints), expected)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1.5,abc\n2.5,3\n7,1\n", "line 1 has 'abc'"),
        ("NA\n2.5\n", "line 1 has a missing"),
        (CLEAN + "Total,5\n", "line 4 has 'Total'"),
        (CLEAN + "7\n", "line 4 has a missing"),
        ("x,y\n,1.5\n2.5,3\n", "line 2 has a missing"),
        ('w\n""\n2.5\n', "line 2 has a missing"),
        ("w\n#DIV/0!\n2.5\n3\n", "line 2 has '#DIV/0!'"),
        ("w\nabout 1.5\n2.5\n3\n", "line 2 may be a heading"),
        ("name,w\na,\nb,2\nc,3\n", "line 2 may be a heading"),
        ("w\n?\n2.5\n3\n", "line 2 may be a heading"),
        ("w\n1.5x\n2.5\n3\n", "line 2 has '1.5x'"),
        ("w\n１．５\n2.5\n3\n", "line 2 has '１．５'"),
        ("w\n1\xa0200\n2\xa0400\n", "line 2 has '1"),
        ("[5, 2, 3]\n[1, 0, 4]\n", r"line 1 has '\[5'"),
        ('x,note\n1,"odd\n2,fine\n', "line 2 opens a quote"),
        ('x,y,note\n1,2,a"b,"c\n3,4,d\n', "line 2 has a quote out of place"),
        ("x,y\n", "no rows of numbers"),
        ("", "no rows of numbers"),
        (b"\x00\xff\xfe\x01" * 50, "Cannot read"),
    ],
)
def test_a_broken_file_is_not_guessed_at(tmp_path, content, cause):
    with pytest.raises(bp.InputError, match=cause):
        read(tmp_path, content, "vectors")


@pytest.mark.parametrize(
    ("content", "kind", "cause"),
    [
        ("item,weight\na,4\nb,5\nGESAMT:,9\n", "weights", "last row"),
        ("item,weight\na,4\nb,5\n,9\n", "weights", "last row"),
        ("item,weight\na,4\nb,5\nc,2\nd,3\nRazem,14\n", "weights", "last row"),
        ("0.3333\n0.1667\n0.2\n0.2999\n1\n", "weights", "last row"),
        ("id,x\n0,4\n1,5\nMean,4.5\n", "vectors", "last row"),
        (CLEAN + "5,1001.875\n", "vectors", "last row"),
        (",a,b\n1,5,2\n0,2,7\n", "square", "out of order"),
        ("5 2 3 4 5\n3 7 1 1 1\n", "weights", "one value on each line"),
    ],
)
def test_rows_that_may_not_be_the_items(tmp_path, content, kind, cause):
    with pytest.raises(bp.InputError, match=cause):
        read(tmp_path, content, kind)


RECORDS = [{"x": x, "y": y} for x, y in VECTORS]


@pytest.mark.parametrize("key", [None, "x"])
@pytest.mark.parametrize(
    "value",
    [
        RECORDS,
        [RECORDS[0], {"y": 4, "x": "0.5"}, RECORDS[2]],
        {"x": {"0": 1.5, "2": 0.5, "10": 3}, "y": {"0": -2.25, "2": 4, "10": 1000.125}},
        {"0": RECORDS[0], "10": RECORDS[2], "2": RECORDS[1]},
        {"columns": [0, 1], "index": [0, 1, 2], "data": VECTORS},
        {"schema": {}, "data": [{"index": i} | record for i, record in enumerate(RECORDS)]},
    ],
    ids=["records", "keys in another order", "columns", "index", "split", "table"],
)
def test_a_frame_in_json_keeps_every_column(tmp_path, value, key):
    assert read(tmp_path, json.dumps(value), "vectors", "a.json", key=key).tolist() == VECTORS


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.NDJSON"])
def test_json_lines(tmp_path, name):
    lines = "\r\n\r\n".join(map(json.dumps, RECORDS))
    assert read(tmp_path, lines, "vectors", name).tolist() == VECTORS
    assert read(tmp_path, lines, "weights", name, key="x").tolist() == [1.5, 0.5, 3]
    with pytest.raises(bp.InputError, match="line 6"):
        read(tmp_path, lines + "\n{oops", "vectors", name)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (RECORDS, "'x', 'y'.*--key"),
        ([{"w": 1}, {}], "row 2 has a missing"),
        ({"0": {"0": 1, "1": 2}, "1": {"0": 3, "1": 4}}, "rows and columns"),
        ({"a": 1, "b": 2, "Total": 3}, "last row"),
    ],
)
def test_json_that_is_not_plainly_weights(tmp_path, value, cause):
    with pytest.raises(bp.InputError, match=cause):
        read(tmp_path, json.dumps(value), "weights", "a.json")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.CSV.GZ", CLEAN),
        ("a.json.gz", json.dumps(RECORDS)),
        ("a.jsonl.gz", "\n".join(map(json.dumps, VECTORS))),
    ],
)
def test_gzip(tmp_path, name, text):
    packed = gzip.compress(text.encode())
    assert read(tmp_path, packed, "vectors", name).tolist() == VECTORS
    with pytest.raises(bp.InputError, match="damaged"):
        read(tmp_path, packed[:-9], "vectors", name)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.XLSX", CLEAN, "format .xlsx is not read"),
        ("a.pkl.gz", CLEAN, "format .pkl is not read"),
        ("a.csv", b"\x93NUMPY\x01\x00", "binary.*NUMPY"),
        ("a.json", gzip.compress(b"[1]", mtime=0), "binary"),
        ("a.npy", CLEAN, "misnamed"),
        ("a.csv.gz", CLEAN, "misnamed"),
    ],
)
def test_a_format_that_is_not_read_is_named(tmp_path, name, content, cause):
    with pytest.raises(bp.InputError, match=cause):
        read(tmp_path, content, "vectors", name)


def test_other_formats(tmp_path):
    np.savez(tmp_path / "a.npz", x=VECTORS, y=[1])
    assert load(tmp_path / "a.npz", "vectors", Hints(key="x")).tolist() == VECTORS
    with pytest.raises(bp.InputError, match=r"x, y.*--key"):
        load(tmp_path / "a.npz", "vectors", Hints())
    assert read(tmp_path, json.dumps({"x": VECTORS}), "vectors", "a.JSON").tolist() == VECTORS
    assert read(tmp_path, '{"0": "1/3", "1": 2}', "weights", "a.json").tolist() == [
        Fraction(1, 3),
        2,
    ]


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(loading.MAX_TEXT_BYTES + 1)
    with pytest.raises(bp.TooLarge, match="1,024 MiB"):
        load(tmp_path / "a.csv", "vectors", Hints())


def test_the_limits_hold_once_a_file_is_unpacked_and_padded(tmp_path, monkeypatch):
    with pytest.raises(bp.TooLarge, match="cells"):
        read(tmp_path, "1,2\n" * 20_000 + "1," * 20_000, "vectors")
    monkeypatch.setattr(loading, "MAX_TEXT_BYTES", 1000)
    with pytest.raises(bp.TooLarge):
        read(tmp_path, gzip.compress(b"1\n" * 501), "weights", "a.gz")


@pytest.mark.parametrize("rows", [[[0, np.inf]], [[0, 0.5]], [[np.nan, np.nan]]])
def test_draws_that_are_not_items(tmp_path, rows):
    np.save(tmp_path / "d.npy", rows)
    with pytest.raises(bp.InputError, match="one batch in each row"):
        saved_draws.of_a_stream([tmp_path / "d.npy"], None, None, Hints())


def validated(tmp_path, rows, *words):
    (tmp_path / "d.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    done = CliRunner().invoke(
        app, ["validate", "--draws", str(tmp_path / "d.csv"), "--tolerance=0.05", "--json", *words]
    )
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    "saved",
    [
        lambda draws: draws + 1,
        lambda draws: np.eye(5, dtype=int)[draws].sum(axis=1),
        lambda draws: np.eye(5, dtype=bool)[draws].any(axis=1),
        lambda draws: np.column_stack([np.arange(len(draws)), draws]),
    ],
    ids=["from 1", "masks", "true and false", "with an index"],
)
def test_draws_saved_in_other_ways_keep_their_verdict(tmp_path, saved):
    rows = saved(bp.Successive([1, 2, 3, 4, 5], 2).sample(30_000, rng=0))
    for law, verdict in ("successive", "pass"), ("proportional", "fail"):
        assert validated(tmp_path, rows, "--law", law, "--weights=1,2,3,4,5")["verdict"] == verdict


@pytest.mark.parametrize("kept", [6, 7])
def test_draws_cut_from_epochs(tmp_path, kept):
    orders = np.random.default_rng(0).permuted(np.tile(np.arange(7), (8000, 1)), axis=1)
    for epochs, verdict in (orders, "pass"), (orders[[0] * 100], "fail"):
        rows = [
            order[start : min(start + 3, kept)] for order in epochs for start in range(0, kept, 3)
        ]
        report = validated(tmp_path, rows, "--law=uniform", "--weights=1,1,1,1,1,1,1")
        assert (report["verdict"], report["notes"]["Read as"][:6]) == (verdict, "epochs")


def test_draws_that_could_be_numbered_either_way(tmp_path):
    words = "--law=uniform", "--weights=1,1,1,1"
    assert "--base" in validated(tmp_path, [[1, 2], [3, 1]] * 99, *words)["error"]
    assert validated(tmp_path, [[1, 2], [3, 1]] * 99, *words, "--base=0")["verdict"] == "fail"


@pytest.mark.parametrize("k", [2, 5])
def test_draws_saved_as_counts(tmp_path, k):
    rows = np.random.default_rng(0).multinomial(k, np.arange(1, 6) / 15, size=40_000)
    assert (
        validated(tmp_path, rows, "--law=multinomial", "--weights=1,2,3,4,5")["verdict"] == "pass"
    )


def test_draws_of_varying_size(tmp_path):
    rows = bp.Poisson([0.25, 0.25, 0.5]).sample(8000, rng=0)
    words = "--law=poisson", "--weights=1,1,2", "-k", "1"
    assert validated(tmp_path, rows, *words, "--empty-batches")["verdict"] == "pass"


def test_fractions_in_a_file_get_an_exact_proof(tmp_path):
    (tmp_path / "m.csv").write_text("1/2,1/1000000000000\n1/1000000000000,1/2\n")
    assert CliRunner().invoke(app, ["feasible", str(tmp_path / "m.csv"), "-k", "1"]).exit_code == 1


def test_pages_are_self_contained_and_keep_names_as_text(tmp_path, monkeypatch):
    def command(*words):
        return CliRunner().invoke(app, list(map(str, words)))

    monkeypatch.chdir(tmp_path)
    (tmp_path / "bad.py").write_text(
        "def f(w, k, rng):\n    raise ValueError('<script>1</script>')"
    )
    np.save(tmp_path / "x.npy", VECTORS)
    command("validate", "bad.py:f", "--law=uniform", "--html", "a.html")
    command("compare", "x.npy", "-k", 2, "--html", "b.html")
    first, second = ((tmp_path / name).read_text(encoding="utf-8") for name in ("a.html", "b.html"))
    assert "&lt;script&gt;" in first
    assert "data:image/svg+xml" in second
    assert not any(text in first + second for text in ("<script", "http"))
    assert command("compare", "x.npy", "-k", 2, "--html", "x.npy").exit_code == 2
    assert np.load(tmp_path / "x.npy").tolist() == VECTORS


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "web\nold books\nweb\n"),
        ("a.csv", "Sources\nid;source;\n0.0;web;\n\n1.0;old books;\n2.0;web;\n"),
        ("a.csv", "size,Source\n5,web\n5,old books\n7,web\n"),
        ("a.txt", '"x"\n"1" "web"\n"2" "old books"\n"3" "web"\n'),
        ("a.csv", "id,source\n1,old books\n0,web\n2,web\n"),
        ("a.json", '["web", "old books", "web"]'),
        ("a.jsonl", '{"id": 0, "s": "web"}\n{"id": 1, "s": "old books"}\n{"id": 2, "s": "web"}'),
    ],
)
def test_labels(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    labels = load_labels(tmp_path / name, 3, Hints(key="source"))
    assert labels.tolist() == ["web", "old books", "web"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,x\n0,a\n1,b\ntotal\n", "last row"),
        ("a\nb\na\nb\n", "4 labels"),
        ("", "under two"),
        ("2,a\n0,b\n1,a\n", "--index"),
        ("id,x\n0,a\n1,b\n3,a\n", "has no 2"),
        ("id,x\n0,\n1,\n2,\n", "line 2 has a missing value"),
        ("web\ncode\nWeb\n", "'web' may be 'Web'"),
    ],
)
def test_labels_that_do_not_fit_the_items(tmp_path, text, cause):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(bp.InputError, match=cause):
        load_labels(tmp_path / "labels.csv", 3, Hints())
