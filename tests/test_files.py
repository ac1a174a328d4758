"""Files as people save them give the clean file's numbers, or a message that names the option."""

import json
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from typer.testing import CliRunner

import batchproof as bp
from batchproof.cli import app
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
    ],
)
def test_text(tmp_path, content):
    assert read(tmp_path, content, "vectors", name="A.CSV").tolist() == VECTORS


@pytest.mark.parametrize(
    ("content", "kind", "option", "hints", "due"),
    [
        ("1,5\n2,5\n", "weights", "--decimal", {"decimal": ","}, [1.5, 2.5]),
        ("1,5\n2,5\n", "weights", "--decimal", {"decimal": "."}, [5, 5]),
        ("0\n2.5\n3.5\n", "weights", "--header", {"header": True}, [2.5, 3.5]),
        ("0\n2.5\n3.5\n", "weights", "--no-header", {"header": False}, [0, 2.5, 3.5]),
        ("1,7.5\n2,8.5\n", "vectors", "--index", {"index": True}, [[7.5], [8.5]]),
        ("1,7.5\n2,8.5\n", "vectors", "--no-index", {"index": False}, [[1, 7.5], [2, 8.5]]),
        ('w\n"1,234"\n12\n', "weights", "--decimal", {"decimal": "."}, [1234, 12]),
        ("1.234,5;2\n7,5;9\n", "vectors", "--decimal", {"decimal": ","}, [[1234.5, 2], [7.5, 9]]),
        ("size,cost\n5,2\n3,1\n", "weights", "--key", {"key": "cost"}, [2, 1]),
        (
            "2,1\n\n0\n",
            "ragged draws",
            "--empty-batches",
            {"empty_batches": True},
            [[2, 1], [np.nan] * 2, [0, np.nan]],
        ),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(
    tmp_path, content, kind, option, hints, due
):
    with pytest.raises(bp.InputError, match=option):
        read(tmp_path, content, kind)
    assert_array_equal(read(tmp_path, content, kind, **hints), due)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1.5,abc\n2.5,3\n7,1\n", "line 1 has 'abc'"),
        ("NA\n2.5\n", "line 1 has a missing"),
        (CLEAN + "Total,5\n", "line 4 has 'Total'"),
        (CLEAN + "7\n", "line 4 has a missing"),
        ("x,y\n,1.5\n2.5,3\n", "line 2 has a missing"),
        ('w\n""\n2.5\n', "line 2 has a missing"),
        ("w\n#DIV/0!\n2.5\n3\n", "line 2 may be a heading"),
        ("w\nabout 1.5\n2.5\n3\n", "line 2 may be a heading"),
        ("name,w\na,\nb,2\nc,3\n", "line 2 may be a heading"),
        ("w\n?\n2.5\n3\n", "line 2 may be a heading"),
        ("w\n1.5x\n2.5\n3\n", "line 2 may be a heading"),
        ("x,y\n", "no rows of numbers"),
        ("", "no rows of numbers"),
        (b"\x00\xff\xfe\x01" * 50, "Cannot read"),
    ],
)
def test_a_broken_file_is_not_guessed_at(tmp_path, content, cause):
    with pytest.raises(bp.InputError, match=cause):
        read(tmp_path, content, "vectors")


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
    assert read(tmp_path, '{"batch": [1, 2]}\n{"batch": [0, 1]}', "draws", "a.jsonl").shape == (
        2,
        2,
    )


def test_no_file_runs_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.save(tmp_path / "a.npy", np.array([Trap()]))
    np.savez(tmp_path / "a.npz", np.array([Trap()]))
    for name in "a.npy", "a.npz":
        with pytest.raises(bp.InputError):
            load(tmp_path / name, "weights", Hints())
    assert not (tmp_path / "ran").exists()


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(loading.MAX_TEXT_BYTES + 1)
    with pytest.raises(bp.TooLarge, match="256 MiB"):
        load(tmp_path / "a.csv", "draws", Hints())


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


def test_pages_are_self_contained_and_keep_names_as_text(command, tmp_path):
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
    assert command("compare", "x.npy", "-k", 2, "--html", "x.npy").returncode == 2
    assert np.load(tmp_path / "x.npy").tolist() == VECTORS


@pytest.mark.parametrize(
    "text",
    ["web\nold books\nweb\n", "Sources\nid;source;\n0.0;web;\n\n1.0;old books;\n2.0;web;\n"],
)
def test_labels(tmp_path, text):
    (tmp_path / "labels.csv").write_text(text)
    labels = load_labels(tmp_path / "labels.csv", 3, Hints())
    assert labels.tolist() == ["web", "old books", "web"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("id,x\n0,a\n1,b\ntotal\n", "has the row"), ("a\nb\na\nb\n", "4 labels"), ("", "under two")],
)
def test_labels_that_do_not_fit_the_items(tmp_path, text, cause):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(bp.InputError, match=cause):
        load_labels(tmp_path / "labels.csv", 3, Hints())
