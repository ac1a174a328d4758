"""Whatever a sampler or a program does, the command ends with a clear outcome and valid JSON."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import batchproof as bp
from batchproof import clock

SAMPFORD = Path(__file__).parents[2] / "examples" / "sampford.R"


@pytest.mark.parametrize(
    ("body", "status", "reason"),
    [
        ("raise KeyError('[bold]x')", 1, "KeyError('[bold]x')"),
        ("sys.exit(0)", 1, "SystemExit"),
        ("os._exit(0)", 1, "ended its process, with status 0"),
        ("ctypes.string_at(0)", 1, "SIGSEGV"),
        ("os.kill(os.getpid(), 15)", 3, "ended by SIGTERM"),
        ("return object()", 1, "not a flat list"),
        ("return [10**30] * k", 1, "not a flat list"),
        ("time.sleep(999)", 3, "ran out"),
        ("return sum(range(10**12))", 3, "ran out"),
        ("os.write(1, b'{'); return [0]", 0, "no inclusion"),
        (
            "rng.random(); type(rng).__module__[0] == 'b' and os._exit(1); return [0]",
            0,
            "no inclusion",
        ),
    ],
)
def test_functions(command, tmp_path, body, status, reason):
    (tmp_path / "bad.py").write_text(f"import ctypes, os, sys, time\ndef f(w, k, rng):\n    {body}")
    seconds = 1 if status == 3 else 60
    done = command(
        "validate", "bad.py:f", "--law=uniform", "--weights=1", f"--seconds={seconds}", "--json"
    )
    assert done.returncode == status
    assert reason in done.json["reason"]


def test_a_module_that_ends_the_process_on_import(command, tmp_path):
    (tmp_path / "bad.py").write_text("import os; os._exit(3)")
    done = command("validate", "bad.py:f", "--law=uniform", "--json")
    assert (done.returncode, "status 3" in done.json["error"]) == (2, True)


PROGRAM = """
import json, random, sys, time
for line in sys.stdin:
    request = json.loads(line)
    n, k = len(request["weights"]), request["k"]
    random.seed(request["seed"])
    print("[1, 2] chatter")
    {}
    for _ in range(request["count"]):
        print(json.dumps(dict(batch=random.sample(range(n), k))))
    sys.stdout.flush()
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "status", "shown"),
    [
        ("pass", 0, "PASS"),
        ('if k == 3: print(\'{"unsupported": "3"}\', flush=True); continue', 0, "Declined"),
        ("n -= k > 2 and n > k", 1, "weights [1, 1, 1, 1], k = 3"),
        ('if k == 3: print(\'{"error": "oops"}\', flush=True); continue', 1, "oops"),
        ("assert k < 3, 'too many'", 1, "too many"),
        ("sys.exit('no licence')", 2, "no licence"),
        ("time.sleep(999)", 3, "ran out"),
    ],
)
def test_programs(command, tmp_path, line, status, shown):
    (tmp_path / "a b.py").write_text(PROGRAM.format(line))
    limits = "--seconds", 1 if status == 3 else 200, "--tolerance=0.1", "--max-n=40"
    done = command(
        "validate", "--exec", shlex.join([sys.executable, "a b.py"]), "--law=uniform", *limits
    )
    assert done.returncode == status
    assert shown in done.stdout + done.stderr


def test_a_line_of_another_form_is_quoted_once_the_time_is_out(monkeypatch):
    """The time runs out when that line has been read."""
    program = bp.Exec([sys.executable, "-uc", "input(); print([2, 0]); input()"])
    monkeypatch.setattr(clock._watchdog, "now", lambda: 1e4 * bool(program.passed_over))
    monkeypatch.setattr(bp.Exec, "metered", lambda self, meter: self)
    report = bp.validate(program, "uniform", n=3, k=2)
    assert report.verdict == "inconclusive"
    assert "it printed '[2, 0]', where it must print" in report.notes["No reply"]


def test_a_missing_program():
    with pytest.raises(bp.InputError, match="Cannot start"):
        bp.validate(bp.Exec("no-such-program"), "uniform")


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R, with sampling and jsonlite")
def test_rs_sampling_package():
    program, small = bp.Exec(["Rscript", str(SAMPFORD)]), bp.Inputs(max_n=8)
    assert bp.assert_follows(program, "sampford", inputs=small, tolerance=0.05, seconds=600)
    report = bp.validate(program, "successive", inputs=small, tolerance=0.05, seconds=600)
    assert report.verdict == "fail"
    assert report.counterexample.n <= 4


def test_a_pytest_failure_reads_well_and_hides_our_frames(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import batchproof as bp\n"
        "def test_it():\n"
        "    bp.assert_follows(lambda w, k, rng: range(k), 'uniform')\n"
    )
    words = sys.executable, "-m", "pytest", "--junitxml=out.xml"
    printed = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "AssertionError: FAIL (uniform). The inclusion of item" in printed
    assert "api.py" not in printed
    assert "FAIL (uniform)" in (tmp_path / "out.xml").read_text()
