"""Status 1 means a fail. No mishap of the command's own may end with it."""

import json
import os
import signal
import subprocess
import sys
from functools import wraps
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest
from typer.testing import CliRunner

import batchproof as bp
from batchproof.cli import app

PROGRAM = Path(sys.executable).with_name("batchproof")
DRAWS = ["--draws=a.npy", "-n3"]
VALIDATE = ["validate", "--law=uniform", *DRAWS]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", bp.Uniform(3, 2).sample(50, rng=0))
    np.save("b.npy", np.eye(2) / 2)


@pytest.mark.parametrize(
    ("error", "status", "said"),
    [
        (MemoryError(), 2, "out of memory"),
        (KeyError("x"), 2, "KeyError('x')"),
        (EOFError(), 2, "EOFError"),
        (SystemExit(1), 2, "SystemExit"),
        (KeyboardInterrupt(), 130, "interrupted"),
    ],
)
@pytest.mark.parametrize(
    ("words", "place"),
    [
        (["demo"], "demo.run"),
        (VALIDATE, "api.validate_draws"),
        (VALIDATE, "cli.display.report"),
        ([*VALIDATE, "--html=a.html"], "cli.html.of_report"),
        (["measure", *DRAWS], "measuring.measure"),
        (["compare", "b.npy", "-k1"], "comparison.compare"),
        (["feasible", "b.npy"], "cli.commands.feasibility"),
    ],
)
def test_an_error_in_any_command(monkeypatch, words, place, error, status, said):
    @wraps(resolve_name(f"batchproof.{place}"))
    def crash(*arguments, **keywords):
        raise error

    monkeypatch.setattr(f"batchproof.{place}", crash)
    done = CliRunner().invoke(app, [*words, "--json"])
    assert done.exit_code == status
    assert said in json.loads(done.stdout)["error"]


@pytest.mark.parametrize(("words", "status"), [(VALIDATE, 3), (["measure", *DRAWS], 0)])
def test_a_label_that_the_terminal_lacks_is_escaped(command, monkeypatch, words, status):
    Path("labels.json").write_text(json.dumps(["猫", "猫", "犬"]))
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    done = command(*words, "--groups=labels.json")
    assert done.returncode == status
    assert "\\u732b" in done.stdout


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("form", [[], ["--json"]])
def test_output_that_cannot_be_written(form):
    with open("/dev/full", "w") as full:
        done = subprocess.run([PROGRAM, *VALIDATE, *form], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 2
    assert b"Error: " in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs Unix's signals")
def test_ctrl_c_while_the_sampler_runs():
    Path("slow.py").write_text(
        "import time\ndef f(w, k, rng):\n    print('begun', flush=True)\n    time.sleep(999)"
    )
    with subprocess.Popen(
        [PROGRAM, "validate", "slow.py:f", "--law=uniform", "--calls=9", "--json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A suite that runs in the background would hand down that Ctrl-C is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert b"begun\n" in process.stderr
        process.send_signal(signal.SIGINT)
        printed, _ = process.communicate()
    assert (process.returncode, json.loads(printed)["schema"]) == (130, "batchproof/error/1")


# The child process runs this file, which breaks a part of batchproof there.
SABOTAGE = """
import os
from batchproof.engine.evidence import Evidence
from batchproof.report import Report
from batchproof.kinds.batches.external import Exec

def f(weights, k, rng):
    return [0]

def rule(batch):
    return True

def broken(*arguments):
    {}

{} = broken
"""


@pytest.mark.parametrize(
    ("sampler", "part", "mishap", "status"),
    [
        ("it.py:f", "Evidence.add", "raise GeneratorExit", 2),
        ("it.py:f", "Evidence.add", "raise SystemExit(1)", 2),
        ("it.py:f", "Report.__reduce_ex__", "raise MemoryError", 2),
        ("it.py:f", "Evidence.add", "os._exit(1)", 3),
        ("it.py:f", "Evidence.add", "os.abort()", 3),
        ("--exec=any", "Exec.send", "os._exit(1)", 3),
    ],
)
def test_a_death_in_our_code_is_no_fail_of_the_sampler(command, sampler, part, mishap, status):
    Path("it.py").write_text(SABOTAGE.format(mishap, part))
    options = "--law=uniform", "--weights=1", "--require=it.py:rule", "--json"
    done = command("validate", sampler, *options)
    assert (done.returncode, done.json.get("verdict", "inconclusive")) == (status, "inconclusive")
