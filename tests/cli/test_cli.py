"""The installed command, run outside the checkout."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import batchproof as bp
from batchproof.cli import app, display, isolation
from batchproof.engine.session import unobserved
from batchproof.options import Options
from batchproof.report import Result

NUMPY = f"{Path(__file__).parents[2] / 'examples/libraries/with_numpy.py'}:choice"


def test_demo(command):
    done = command("demo")
    assert done.returncode == 0
    for expected in "PASS (successive)", "FAIL (proportional)", "0.6130", "bias of +7.1%":
        assert expected in done.stdout
    assert "\x1b" not in done.stdout + done.stderr


def test_a_pass_exits_with_0(command):
    done = command(
        "validate", NUMPY, "--law", "successive", "--weights", "1,2,1/3", "-k", 2, "--json"
    )
    assert (done.returncode, done.json["verdict"], done.json["counterexample"]) == (0, "pass", None)
    assert done.json.keys() >= {"schema", "method", "follows"}


def test_a_fail_exits_with_1_and_its_replay_fails_too(command):
    done = command("validate", NUMPY, "--law", "proportional", "--json")
    assert (done.returncode, done.json["verdict"]) == (1, "fail")
    again = command(*shlex.split(done.json["replay"])[1:], "--json")
    assert again.json["counterexample"] == done.json["counterexample"]


def test_the_table_of_inputs_is_printed_only_if_asked_for(monkeypatch):
    monkeypatch.setattr(
        isolation, "supervised", lambda job, law, options, _: job(options, unobserved)
    )
    words = ["validate", NUMPY, "--law=uniform", "--max-n=4", "--calls=50"]
    brief, verbose = (CliRunner().invoke(app, words + more).stdout for more in ([], ["--verbose"]))
    assert brief.startswith("INCONCLUSIVE (uniform). The budget of 50 calls ran out")
    assert "Status" not in brief
    assert verbose.startswith(f"{brief}  Calls: 50")
    assert "Status" in verbose


@pytest.mark.parametrize("flag", ["--calls=9", "--no-trace", "--extreme"])
def test_saved_draws_take_no_option_that_would_do_nothing(tmp_path, flag):
    np.save(path := tmp_path / "a.npy", [[0, 1], [1, 2]])
    words = ["validate", f"--draws={path}", "--law=uniform", "-n3", flag]
    done = CliRunner().invoke(app, words)
    assert (done.exit_code, f"{flag} does nothing" in done.output) == (2, True)


def test_a_module_that_prints_leaves_the_json_valid(command, tmp_path):
    (tmp_path / "noisy.py").write_text(
        "print('hi')\ndef f(w, k, rng):\n    print(k)\n    return [0]"
    )
    done = command("validate", "noisy:f", "--law", "uniform", "--weights", "1", "-k", 1, "--json")
    assert done.json["verdict"] == "pass"


@pytest.mark.parametrize(("name", "size", "status"), [("a.npy", 40_000, 0), ("a.csv", 50, 3)])
def test_draws_from_a_file(command, tmp_path, name, size, status):
    draws = bp.Successive([1, 2, 3], 2).sample(size, rng=0)
    np.save(tmp_path / "a.npy", draws)
    np.savetxt(tmp_path / "a.csv", draws, delimiter=",")
    (tmp_path / "w.csv").write_text("1\n2\n3\n")
    done = command("validate", "--draws", name, "--law", "successive", "--weights", "w.csv")
    assert done.returncode == status, done.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["missing.py:f"], "no file missing.py"),
        (["missing:f"], "No module named 'missing'"),
        (["json:nothing"], "no function 'nothing'"),
        (["json"], "FILE.py:FUNC"),
        ([NUMPY, "--weights", "1,-2"], "negative"),
        ([NUMPY, "--weights", "1,nan"], "finite"),
        ([NUMPY, "--weights", "1,2", "-k", 3], "only 2 items"),
        ([NUMPY, "--weights", "missing.csv"], "missing.csv"),
        (["--draws", "a.csv"], "--weights"),
        ([], "either a sampler"),
    ],
)
def test_bad_input_exits_with_2_and_no_traceback(command, words, cause):
    done = command("validate", "--law", "successive", *words)
    assert done.returncode == 2
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(("words", "status"), [(["--replace"], 0), ([], 1)])
def test_feasible(command, tmp_path, words, status):
    np.save(tmp_path / "second.npy", bp.Multinomial([1, 2, 3], 2).moments().second)
    done = command("feasible", "second.npy", "-k", 2, *words, "--json")
    assert (done.returncode, done.json["feasible"]) == (status, not status)
    assert done.json["separator" if status else "witness"]
    text = command("feasible", "second.npy", "-k", 2, *words).stdout
    assert text.startswith("INFEASIBLE" if status else "FEASIBLE")


@pytest.mark.parametrize("in_json", [False, True])
def test_a_reader_that_has_left_does_not_disturb_the_command(monkeypatch, in_json):
    reading, writing = os.pipe()
    os.close(reading)
    report = bp.Report("pass", "uniform", "No fault.", Options(), [Result("a", True, "passed", 9)])
    # Closing the file flushes it, as Python does when it exits.
    with open(writing, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        display.report(report, in_json, verbose=True)


def test_importing_loads_nothing_heavy():
    script = "import sys, batchproof.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numba", "cvxpy", "sympy", "matplotlib", "scipy", "hypothesis"} & set(loaded)
