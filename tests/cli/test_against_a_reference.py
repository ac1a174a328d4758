"""--reference, --probabilities and --inputs."""

import shlex

import pytest
from typer.testing import CliRunner

from batchproof.cli import app

SOURCE = """
from hypothesis import strategies as st

class Graph:
    nodes = 3

def plain(n, rng): return rng.integers(n)
def law(n): return dict.fromkeys(range(n), 1 / n)
def capped(n, rng): return rng.integers(min(n, 4))
def node(graph, rng): return rng.integers(graph.nodes)
def not_the_last(graph, rng): return rng.integers(graph.nodes - 1)

sizes = st.fixed_dictionaries({"n": st.integers(1, 9)})
graphs = [{"graph": Graph()}]
"""


@pytest.fixture(autouse=True)
def source(tmp_path):
    (tmp_path / "mine.py").write_text(SOURCE)


@pytest.mark.parametrize(
    ("words", "arguments"),
    [
        ("mine.py:capped --probabilities mine.py:law --inputs mine.py:sizes", {"n": 5}),
        # The command's own process cannot load this class.
        (
            "mine.py:not_the_last --reference mine.py:node --inputs mine.py:graphs",
            {"graph": "<mine.Graph object>"},
        ),
    ],
)
def test_a_fail_and_its_replay(command, words, arguments):
    done = command("validate", *words.split(), "--json")
    assert (done.returncode, done.json["counterexample"]) == (1, {"arguments": arguments})
    again = command(*shlex.split(done.json["replay"])[1:], "--json")
    assert again.json["counterexample"] == done.json["counterexample"]


def test_a_pass(command):
    done = command("validate", "mine.py:capped", "--reference=mine.py:plain", '--inputs={"n": 4}')
    assert (done.returncode, done.stdout[:4]) == (0, "PASS")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("a.py:f", "Give one claim"),
        ("a.py:f --law uniform --reference a.py:g", "Give one claim"),
        ("a.py:f --reference a.py:g -n 3", "from --inputs"),
        ("a.py:f --law uniform --inputs a.py:x --max-n 3", "Drop one"),
    ],
)
def test_options_that_do_not_go_together(words, said):
    done = CliRunner().invoke(app, ["validate", *words.split()])
    assert done.exit_code == 2
    assert said in " ".join(done.output.split())
