"""`calls` is never exceeded, and with it the clock decides nothing."""

import json
import math
import re
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from types import SimpleNamespace

import buffers
import numpy as np
import pytest
import samplers as s

import batchproof as bp
from batchproof import clock
from batchproof.engine.trial import Trial
from batchproof.kinds.buffers.history import DRAW, History, Operation
from batchproof.kinds.buffers.lived import Lived

ONE = {"weights": np.ones(4), "k": 2, "tolerance": 0.2}
SEARCH = {"inputs": bp.Inputs(max_n=4, k=2), "tolerance": 0.2}


@pytest.fixture(autouse=True)
def no_race_with_the_clock():
    """Unlike other tests, these leave `seconds` at its real default."""


# Each kind of sampler appends to `made` once for each call, as the manual defines a call.
def function(made, sample=s.choice):
    def counted(weights, k, random_state):  # a name that takes 100 calls to settle
        made.append(1)
        return sample(weights, k, random_state)

    return counted


def bulk(made):
    def sample(weights, k, rng, size):
        made.extend([1] * size)
        return rng.random((size, len(weights))).argsort()[:, :k]

    return bp.Sampler(sample, bulk=True)


def buffer(made):
    class Counted(buffers.Ring):
        def draw(self):
            made.append(1)
            return super().draw()

    return buffers.as_buffer(Counted)


def loader(made):
    def build(weights, k, rng):
        made.append(1)
        return iter(rng.permutation(len(weights)))

    return bp.Epochs(build)


def resumed(made):
    class Items:
        def __init__(self, weights, k):
            self.n, self.left = len(weights), None

        def __iter__(self):
            made.append(1)
            self.left = list(range(self.n)) if self.left is None else self.left
            return self.rest()

        def rest(self):
            while self.left:
                yield [self.left.pop()]
            self.left = None

    def resume(interrupted, fresh):
        fresh.left = interrupted.left

    return bp.Epochs(Items, resume=resume)


FILLING = Operation("add", np.arange(3), np.ones(3))
WITH_DRAWS = Lived(np.ones(3), 1, history=History("given", 3, (FILLING, DRAW, DRAW), (DRAW,)))
KINDS = {
    "function": (function, "uniform", ONE | {"trace": False}),
    "bulk": (bulk, "uniform", ONE),
    "buffer": (buffer, buffers.tempered, {"inputs": [WITH_DRAWS], "tolerance": 0.2}),
    "loader": (loader, "shuffle", ONE),
    "resumed": (resumed, "each-once", ONE | {"k": 1}),
}


@pytest.mark.parametrize(("kind", "claim", "options"), KINDS.values(), ids=KINDS)
@pytest.mark.parametrize("workers", [0, 2])
def test_every_call_is_counted_and_none_is_made_beyond_the_budget(kind, claim, options, workers):
    def within(calls):
        made = []
        with ThreadPoolExecutor(2) as pool:
            executor = pool if workers else None
            report = bp.validate(kind(made), claim, calls=calls, executor=executor, **options)
        assert len(made) == report.calls <= calls
        return report

    whole = within(10**6)
    assert whole.verdict == "pass"
    for calls in 1, 7, min(130, whole.calls // 4), whole.draws - 1:
        assert within(calls).verdict == "inconclusive"


def test_the_budget_holds_within_a_trace_and_a_larger_one_changes_nothing():
    sampler = bp.Sampler(function(made := []))
    whole = bp.validate(sampler, "uniform", calls=10**6, **ONE)
    assert whole.method == "exact"
    assert bp.validate(sampler, "uniform", calls=whole.calls, **ONE).inputs == whole.inputs
    made.clear()
    short = bp.validate(sampler, "uniform", calls=whole.calls - 50, **ONE)
    assert short.draws == whole.draws  # so it is the trace that was cut short
    assert (short.verdict, len(made)) == ("inconclusive", whole.calls - 50)


def test_a_program_is_asked_for_no_more_batches(tmp_path):
    program = (
        "import json, random, sys\n"
        "for line in sys.stdin:\n"
        "    count = json.loads(line)['count']\n"
        "    with open(sys.argv[1], 'a') as log: log.write('.' * count)\n"
        "    for _ in range(count): print(json.dumps({'batch': [count % 2, 2]}), flush=True)"
    )
    command = bp.Exec([sys.executable, "-c", program, str(tmp_path / "log")])
    assert bp.validate(command, "uniform", calls=5, **ONE).verdict == "inconclusive"
    assert (tmp_path / "log").read_text() == "....."


def test_the_budget_that_the_report_names_suffices():
    taken = bp.validate(s.permutation, bp.Uniform(3, 2), calls=10**6).calls
    for calls in 1, 50, 1500:
        reason = bp.validate(s.permutation, bp.Uniform(3, 2), calls=calls).reason
        named = re.search(r"takes about ([\d,]+) calls", reason)[1]
        assert taken <= int(named.replace(",", "")) < 4 * taken


def test_a_traced_fault_that_is_not_yet_confirmed_is_named():
    report = bp.validate(s.choice, "proportional", weights=[1, 2, 3, 4, 5], k=2, calls=2000)
    assert report.verdict == "inconclusive"
    assert "before real draws confirmed a traced fault" in report.reason
    assert "The inclusion of item" in report.reason


def test_a_small_budget_is_spent_on_draws_that_can_fail():
    assert bp.validate(s.with_replacement, "uniform", calls=40, **ONE).verdict == "fail"


def test_a_lot_that_is_cut_short_is_not_misread():
    """Alone, the mask [1, 1, 1] looks like a batch that repeats item 1."""

    def sample(weights, k, rng):
        return (rng.random(3) < 0.8).astype(int)

    for seed in range(10):
        report = bp.validate(sample, bp.Poisson([0.8] * 3), calls=2, seed=seed)
        assert report.verdict == "inconclusive"


def test_a_failure_stands_wherever_the_budget_ends_after_it():
    def within(calls):
        made = []
        report = bp.validate(function(made, s.permutation), "successive", calls=calls, **SEARCH)
        assert len(made) == report.calls <= calls
        return report

    whole = within(10**6)
    found = 100 + whole.inputs[0].draws
    reports = [within(int(calls)) for calls in np.geomspace(found, whole.calls - 1, 4)]
    assert {report.verdict for report in reports} == {"fail"}
    assert reports[0].counterexample.n > whole.counterexample.n
    assert reports[0].follows is None is not whole.follows


def test_a_failure_on_the_workers_stands_once_it_has_recurred(monkeypatch):
    def spending_everything(trial):
        if not trial.session.executor:
            trial.kind.subject.meter.take(10**9)
            trial.kind.subject.meter.check()

    monkeypatch.setattr(Trial, "trace", spending_everything)
    with ThreadPoolExecutor(1) as pool:
        report = bp.validate(s.with_replacement, "uniform", calls=1000, executor=pool, **ONE)
    assert report.verdict == "fail"


def test_a_slow_machine_gives_the_same_report(monkeypatch):
    def reports():
        budgets = 1500, 10**6
        return [bp.validate(s.permutation, "uniform", calls=n, **SEARCH).as_json() for n in budgets]

    usual, hours = reports(), count(step=3600)
    assert [report["verdict"] for report in usual] == ["inconclusive", "pass"]
    monkeypatch.setattr(clock, "time", SimpleNamespace(monotonic=lambda: next(hours)))
    assert reports() == usual
    assert "The 60 s ran out" in bp.validate(s.choice, "uniform", **ONE).reason
    assert "The 60 s ran out" in bp.validate(s.choice, "uniform", calls=9, seconds=60, **ONE).reason


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs Unix")
def test_with_no_time_limit_the_timer_is_left_to_others():
    handler = signal.getsignal(signal.SIGALRM)
    with clock.Clock(math.inf).watching():
        assert signal.getsignal(signal.SIGALRM) is handler


@pytest.mark.parametrize(("seconds", "stated"), [(None, ""), (60, "seconds=60, ")])
def test_a_replay_and_the_json_have_the_limits_that_were_given(seconds, stated):
    report = bp.validate(s.with_replacement, "uniform", calls=40, seconds=seconds, **ONE)
    assert report.replay.endswith(f"tolerance=0.2, {stated}calls=40, seed=0)")
    assert json.loads(json.dumps(report.as_json()["options"]))["seconds"] == seconds


@pytest.mark.parametrize("calls", [0, -1, 2.5, "9", True])
def test_a_bad_budget(calls):
    with pytest.raises(bp.InputError, match="calls must be a whole number"):
        bp.validate(s.choice, "uniform", calls=calls)


def test_the_command_does_not_start_again_after_a_trace_has_ended_its_process(command, tmp_path):
    (tmp_path / "bad.py").write_text(
        "import os\n"
        "def f(w, k, rng):\n"
        "    if type(rng).__module__.startswith('batchproof'): os._exit(1)\n"
        "    return [0]"
    )
    done = command("validate", "bad.py:f", "--law=uniform", "--weights=1", "--calls=9999", "--json")
    assert (done.returncode, done.json["options"]["calls"]) == (3, 9999)
    assert "--no-trace" in done.json["reason"]
