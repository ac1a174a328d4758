"""`seconds` holds in every piece of code that a run waits for.

What is waited for here never ends, so no result depends on how quick the machine is.
"""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import samplers as s

import batchproof as bp
from batchproof.clock import TICK, Clock, OutOfTime
from batchproof.engine.feed import Feed

SHORT = {"weights": [1, 2, 3], "k": 2, "seconds": 0.3}


def forever(*arguments):
    while True:
        time.sleep(0.001)


def waits_on_a_lock(weights, k, rng):
    while True:
        threading.Event().wait(0.5)


def hides_the_interruption(weights, k, rng):
    try:
        forever()
    except BaseException:
        return [99, 99]


WAITS = {
    "a sampler": lambda: bp.validate(forever, "successive", **SHORT),
    "one that catches everything": lambda: bp.validate(hides_the_interruption, "uniform", **SHORT),
    "one that waits on a lock": lambda: bp.validate(waits_on_a_lock, "uniform", **SHORT),
    "a claim": lambda: bp.validate(s.choice, forever, **SHORT),
    "a claim that is searched": lambda: bp.validate(s.choice, forever, seconds=0.3),
    "a formula": lambda: bp.validate_formula(forever, "successive", **SHORT),
    "a formula's claim": lambda: bp.validate_formula(bp.capped_marginals, forever, seconds=0.3),
    "a loader": lambda: bp.validate(bp.Epochs(lambda w, k: map(forever, w)), "uniform", **SHORT),
}


@pytest.mark.slow
@pytest.mark.parametrize("run", WAITS.values(), ids=WAITS)
@pytest.mark.parametrize("on_a_thread", [False, True])
def test_the_run_ends_as_inconclusive(run, on_a_thread):
    with ThreadPoolExecutor(1) as pool:
        report = pool.submit(run).result() if on_a_thread else run()
    assert report.verdict == "inconclusive"
    assert "0.3 s ran out" in report.reason


def test_results_that_keep_coming_are_stopped_between_two_and_never_within_one():
    clock, finished = Clock(600), []

    def results():
        while True:
            time.sleep(2 * TICK)
            clock.deadline = 0 if finished else clock.deadline
            finished.append(True)
            yield

    with pytest.raises(OutOfTime):
        clock.collect(results(), 100, [])
    assert len(finished) == 2


def test_compare_stops_waiting_for_a_sampler():
    with pytest.raises(bp.InputError, match="Raise seconds"):
        bp.compare(np.eye(4), 2, sampler=forever, seconds=0.3)


def test_tasks_on_workers_stop():
    with ThreadPoolExecutor(2) as executor:
        assert not bp.validate(forever, "successive", executor=executor, **SHORT)
    assert not [thread for thread in threading.enumerate() if "ThreadPool" in thread.name]


def test_a_call_that_hangs_leaves_its_input_unchecked_and_the_first_line_says_so(monkeypatch):
    def hangs(scenario):
        return scenario.weights.max() == 1e9

    def sample(weights, k, rng):
        return forever() if weights.max() == 1e9 else s.choice(weights, k, rng)

    monkeypatch.setattr(Feed, "patience", property(lambda f: 0.2 if hangs(f.input) else np.inf))
    options = {"inputs": bp.Inputs(max_n=4), "seconds": 600, "tolerance": 0.1}
    report = bp.validate(sample, "successive", **options)
    assert report.verdict == "pass"
    assert "1 other input was not checked" in report.reason
    assert "1e+09" in report.details["Not checked"]
