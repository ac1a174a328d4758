"""A dear sampler gets thinner screens and the whole core. Time passes only as it says."""

import re

import numpy as np
import pytest

import batchproof as bp
from batchproof import clock

SOME = bp.Inputs(max_n=2048)


class Time:
    def __init__(self):
        self.now = 0.0

    def costing(self, seconds, is_wrong=lambda n: False):
        """A sampler of independent uniform draws, whose call takes seconds(n, k)."""

        def sample(weights, k, rng):
            n = len(weights)
            self.now += seconds(n, k)
            return rng.integers(n // 2 if is_wrong(n) else n, size=k)

        return sample


def compiling(seconds):
    """A cost that comes once for each shape."""
    compiled = set()

    def cost(n, k):
        is_new = (n, k) not in compiled
        compiled.add((n, k))
        return seconds * is_new

    return cost


@pytest.fixture
def time(monkeypatch):
    time = Time()
    monkeypatch.setattr(clock._watchdog, "now", lambda: time.now)
    return time


def judged(sample, **options):
    options = {"inputs": SOME, "tolerance": 0.08, "trace": False, "seconds": 60} | options
    return bp.validate(sample, "uniform-with-replacement", **options)


def linear(n, k):
    return 2e-5 * n


def test_a_sampler_that_is_linear_in_n_passes_on_thinner_screens(time):
    report = judged(time.costing(linear))
    assert report.verdict == "pass"
    assert report.bound <= 0.08
    thinned = [one for one in report.inputs if one.thinned_from]
    assert f"For lack of time, {len(thinned)} screens were thinned" in report.reason
    assert not any(one.core for one in thinned)
    assert max(one.items for one in report.inputs if one.status == "screened") == 2048


def test_a_thinned_screen_still_catches_a_fault(time):
    report = judged(time.costing(linear, is_wrong=lambda n: n == 2048))
    assert (report.verdict, report.counterexample.n) == ("fail", 2048)


def test_a_quick_sampler_and_a_budget_of_calls_are_not_thinned(time):
    quick = judged(time.costing(lambda n, k: 1e-5))
    dear = judged(time.costing(linear), calls=10**6, seconds=10**3)
    assert "lack of time" not in quick.reason
    assert (dear.reason, dear.inputs) == (quick.reason, quick.inputs)


def test_inputs_that_each_compile_are_left_out_evenly_and_counted(time):
    report = judged(time.costing(compiling(0.8)))
    left_out = [one for one in report.inputs if one.status == "unchecked"]
    assert report.verdict == "pass"
    assert f"{len(left_out)} inputs were left out" in report.reason
    assert max(one.items for one in report.inputs if one.status == "screened") > 1000
    assert all(one.note == "there was no time for it" for one in left_out)


def test_the_core_comes_first_where_it_takes_most_of_the_time(time):
    given = {"weights": np.ones(5), "k": 2, "inputs": None}
    assert judged(time.costing(lambda n, k: 0.02), **given).verdict == "pass"
    time.now = 0
    report = judged(time.costing(lambda n, k: 0.008))
    assert report.verdict == "pass"
    assert sum(one.draws for one in report.inputs if one.core) * 0.008 > 25


@pytest.mark.parametrize("given", [{}, {"weights": np.ones(5), "k": 2, "inputs": None}])
def test_a_core_that_cannot_fit_is_told_early_with_the_seconds_that_do(time, given):
    sample = time.costing(lambda n, k: 0.2)
    report = judged(sample, **given)
    assert report.verdict == "inconclusive"
    assert time.now < 12
    seconds = float(re.search(r"Raise seconds to (\d+)", report.reason)[1])
    assert judged(sample, seconds=seconds, **given).verdict == "pass"


def test_a_gross_fault_of_such_a_sampler_is_still_followed(time):
    assert judged(time.costing(lambda n, k: 0.2, is_wrong=lambda n: True)).verdict == "fail"


def test_a_sampler_that_warms_up_is_measured_again(time):
    calls = iter(range(10**9))
    assert judged(time.costing(lambda n, k: 0.1 if next(calls) < 60 else 1e-5)).verdict == "pass"


def test_a_slow_first_call_thins_no_screen_that_fits_after_it(time):
    calls = iter(range(10**9))
    report = judged(time.costing(lambda n, k: 3e-4 if next(calls) else 15))
    assert report.verdict == "pass"
    assert "lack of time" not in report.reason


def test_a_dear_set_up_is_not_repeated_for_a_trace_or_for_chosen_words(time):
    def build(weights, k, rng):
        time.now += 0.5
        return lambda: rng.integers(len(weights), size=k)

    given = {"weights": np.ones(4), "k": 2, "inputs": None, "trace": True}
    report = judged(bp.Stateful(build, lambda draw: draw()), **given)
    assert report.verdict == "pass"
    assert report.notes["No exact law"] == "its calls take too long"
    assert report.notes["Rare draws"] == "not looked for, since its calls take too long"


def test_a_pass_needs_some_of_the_largest_inputs(time):
    report = judged(time.costing(compiling(1.75)))
    assert report.verdict == "inconclusive"
    assert "largest third" in report.reason
