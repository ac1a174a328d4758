"""A run shares its process with timers, coverage tools, debuggers and event loops.

Each test starts a process. What it waits for either never ends, or is bound to come.
"""

import json
import os
import signal
import subprocess
import sys

import pytest

on_unix = pytest.mark.skipif(not hasattr(signal, "SIGALRM"), reason="needs Unix's signals")


@pytest.fixture
def python(tmp_path):
    def run(source, *words, typed="", **variables):
        (tmp_path / "test_it.py").write_text(source)
        done = subprocess.run(
            [sys.executable, *words, "test_it.py"],
            cwd=tmp_path,
            input=typed,
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )
        return done.stdout

    return run


TIMED_OUT = """
import itertools
import pytest
import batchproof as bp

def sample(weights, k, rng):
    for turn in itertools.count():
        if turn < 0:
            return [0]

@pytest.mark.timeout(1)
@pytest.mark.parametrize("limit", [{"seconds": 999}, {"calls": 9}])
def test_hangs(limit):
    bp.assert_follows(sample, "uniform", weights=[1], **limit)

def test_next():
    pass
"""


@pytest.mark.parametrize(
    ("method", "ending"),
    [pytest.param("signal", "2 failed, 1 passed", marks=on_unix), ("thread", "+ Timeout +")],
)
def test_pytest_timeout_ends_a_test_as_it_would_any_other(python, method, ending):
    pytest.importorskip("pytest_timeout")
    printed = python(TIMED_OUT, "-m", "pytest", f"--timeout-method={method}")
    assert ending in printed
    assert "Timeout" in printed
    assert "INTERNALERROR" not in printed


COVERED = """
import batchproof as bp

def test_it():
    calls = []

    def sample(weights, k, rng):
        if not calls:
            calls.append("only the first call, which is watched, comes here")
        return rng.permutation(len(weights))[:k]

    try:
        bp.assert_follows(sample, "uniform", inputs=bp.Inputs(max_n=3), calls=200)
    except bp.Inconclusive:
        calls.clear()
    assert not calls

def test_the_watch_sees_what_it_would_alone():
    import sys
    from fractions import Fraction
    from batchproof.calling.watch import SourceWatch

    def steps():
        with (watch := SourceWatch()).watching(is_new_input=True):
            Fraction(1, 3) + Fraction(1, 2)
        return watch.steps

    steps()
    beside = steps()
    tracer = sys.gettrace(); sys.settrace(None); alone = steps(); sys.settrace(tracer)
    assert beside == alone > 20
"""


@pytest.mark.parametrize("core", ["ctrace", "pytrace"])
def test_pytest_cov_sees_the_lines_within_a_run_and_after_it(python, tmp_path, core):
    pytest.importorskip("pytest_cov")
    printed = python(COVERED, "-m", "pytest", "--cov=.", "--cov-report=json", COVERAGE_CORE=core)
    assert "2 passed" in printed
    measured = json.loads((tmp_path / "coverage.json").read_text())["files"]["test_it.py"]
    assert measured["functions"]["test_it"]["missing_lines"] == []
    assert measured["functions"]["test_it.sample"]["missing_lines"] == []


# The time is made to leap while the debugger waits, so that no test need wait that long.
DEBUGGED = """
import time
import batchproof as bp
from batchproof.clock import Clock

real, leaps, calls = time.monotonic, [], []
time.monotonic = lambda: real() + sum(leaps)

def think():
    clock = Clock(999)
    time.sleep(0.2)
    leaps.append(9999)
    while clock.elapsed > 999:
        time.sleep(0.01)

def sample(weights, k, rng):
    calls.append(k)
    if len(calls) == {call}:
        breakpoint()
    first = "one step"
    second = "two steps"
    return rng.permutation(len(weights))[:k]

print(bp.validate(sample, "uniform", inputs=bp.Inputs(max_n=3), seconds=999, calls=200).reason)
"""


def test_time_in_a_debugger_does_not_count(python):
    typed = "think()\nnext\nnext\nnext\np first, second\ncontinue\n"
    printed = python(DEBUGGED.format(call=30), typed=typed)
    assert "('one step', 'two steps')" in printed
    assert "The budget of 200 calls ran out, with no fault found" in printed


def test_a_debugger_that_begins_in_a_watched_call_stays(python):
    typed = "break 21, len(calls) == 30\ncontinue\np 'call', len(calls)\ncontinue\n"
    assert "('call', 30)" in python(DEBUGGED.format(call=1), typed=typed)


def test_a_debugger_that_was_there_before_stops_in_a_watched_call(python):
    typed = "tbreak 20\ncontinue\nnext\np first, len(calls)\ncontinue\nquit\n"
    assert "('one step', 1)" in python(DEBUGGED.format(call=0), "-m", "pdb", typed=typed)


IN_A_LOOP = """
import asyncio, signal, time
import batchproof as bp
from batchproof import clock

clock.TICK = 0.001  # so that a signal at each look would fill the loop's socket soon

def sample(weights, k, rng):
    for _ in range(1000):
        time.sleep(clock.TICK)
    signal.raise_signal(signal.SIGTERM)
    return [0]

async def main():
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, print, "terminated")
    bp.validate(sample, "uniform", weights=[1], seconds=999, calls=1)
    for _ in range(5):
        await asyncio.sleep(0)

asyncio.run(main())
"""


@on_unix
def test_an_event_loop_gets_a_signal_that_came_during_a_run(python):
    assert python(IN_A_LOOP) == "terminated\n"


FORKED = """
import os, time
from batchproof.clock import Clock, OutOfTime

with Clock(999).watching():
    if not os.fork():
        try:
            with Clock(999).watching(), Clock(0.1).watching():
                os.read(os.pipe()[0], 1)
        except OutOfTime:
            os._exit(7)
    print("status", os.waitstatus_to_exitcode(os.wait()[1]))
try:
    with Clock(0.1).watching(), Clock(999).watching():
        time.sleep(999)
except OutOfTime:
    print("the outer deadline holds")
"""


@on_unix
def test_deadlines_hold_within_each_other_and_in_a_forked_process(python):
    assert python(FORKED).endswith("status 7\nthe outer deadline holds\n")
