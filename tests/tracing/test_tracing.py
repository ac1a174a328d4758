"""Exact laws from unmodified code, and the cases in which a trace must not be believed."""

import math
import random
from itertools import count

import numba
import numpy as np
import pytest
import samplers as s

import batchproof as bp

pytestmark = pytest.mark.usefixtures("briefly_confirmed")

EXACT = {"weights": [1, 2, 3, 4], "k": 2, "allow": 1e-12, "tolerance": 0.2}
TRACEABLE = {
    "successive": [
        s.choice,
        s.global_choice,
        s.gumbel,
        s.exponential,
        s.log_keys,
        s.power_keys,
        s.rejection,
    ],
    "multinomial": [s.inverse_cdf, s.alias, s.python_choices],
    "stratified-resampling": [s.sum_tree],
    "systematic": [s.systematic],
    "poisson": [s.coins],
    "residual-resampling": [s.residual],
    "uniform": [s.floyd, s.reservoir, s.shuffle, s.permutation, s.python_sample, s.sorted_uniforms],
}
pairs = [(law, sample) for law, samples in TRACEABLE.items() for sample in samples]


@pytest.mark.parametrize(("law", "sample"), pairs)
def test_a_right_sampler_is_at_distance_zero(law, sample):
    report = bp.validate(sample, law, **EXACT)
    assert (report.verdict, report.method) == ("pass", "exact")
    assert report.distance + report.inputs[0].untraced_mass < 1e-13


@pytest.mark.parametrize(("law", "sample"), [pair for pair in pairs if pair[0] != "uniform"])
def test_an_error_of_1e_9_fails(law, sample):
    def nudged(weights, k, rng):
        weights[0] += 1e-8
        return sample(weights, k, rng)

    report = bp.validate(nudged, law, **EXACT)
    assert (report.verdict, report.method) == ("fail", "exact")
    assert 1e-10 < report.distance < 1e-8
    assert "Assumes" in str(report)


def test_the_distance_is_the_total_variation():
    real, due = (
        bp.oracle.distribution(d([1, 2, 3, 4], 2).law).probabilities
        for d in (bp.Successive, bp.ConditionalPoisson)
    )
    report = bp.validate(s.gumbel, "conditional-poisson", **EXACT)
    assert report.distance == pytest.approx(abs(real - due).sum() / 2, rel=1e-12)


def test_global_functions_are_restored():
    def state():
        return (
            np.random.choice,
            random.random,
            math.log,
            random.Random.seed,
            vars(random.shuffle.__self__).copy(),
        )

    before = state()
    bp.validate(s.python_sample, "uniform", **EXACT)
    assert state() == before


def rare_branch(coin):
    """Right for weights (1, 1, 0.002), but the rare item is decided out of the trace's sight."""
    return lambda weights, k, rng: [(rng.integers(2), 2)[bool(coin(rng) < 0.002 / 2.002)]]


def buffered():
    pool = []

    def coin(rng):
        pool.extend([] if pool else rng.random(7))
        return pool.pop()

    return coin


PRIVATE, PYTHON = np.random.default_rng(0), random.Random(0)
HIDDEN = {
    "compiled": numba.njit(lambda rng: rng.random()),
    "numba's own state": lambda rng, draw=numba.njit(lambda: np.random.random()): draw(),  # noqa: NPY002, B008
    "a seed as a number": lambda rng: int(rng.integers(2**32)) / 2**32,
    "fresh": lambda rng: np.random.default_rng().random(),
    "private": lambda rng: PRIVATE.random(),
    "python": lambda rng: PYTHON.random(),
    "system": lambda rng: random.SystemRandom().random(),
    "another method": lambda rng: rng.beta(1, 1),
    "buffered": buffered(),
    "type test": lambda rng: u if isinstance(u := rng.random(), float) else 1,
    "sum": lambda rng: (rng.random() + rng.random()) % 1,
}


@pytest.mark.parametrize("coin", HIDDEN.values(), ids=HIDDEN)
def test_randomness_out_of_sight_never_fails_a_right_sampler(coin):
    report = bp.validate(
        rare_branch(coin), "multinomial", weights=[1, 1, 0.002], k=1, tolerance=0.1
    )
    assert (report.verdict, report.method) == ("pass", "statistical")
    assert report.notes["No exact law"]


def test_a_call_that_the_trace_does_not_cover_is_not_the_samplers_error():
    def sample(weights, k, rng):
        if rng.random() < 1e-3:
            rng.standard_exponential(method="inv")
        return [rng.integers(2)]

    report = bp.validate(sample, "uniform", weights=[1, 1], k=1)
    assert report.verdict == "pass"
    assert "standard_exponential" in report.notes["No exact law"]


def test_hidden_state_is_noticed():
    calls = count()

    def rotated(weights, k, rng):
        return (s.permutation(weights, k, rng) + next(calls)) % len(weights)

    report = bp.validate(rotated, "uniform", **EXACT)
    assert report.verdict == "pass"
    assert "gives another result" in report.notes["No exact law"]


def test_real_draws_fail_what_a_trace_cannot_see():
    report = bp.validate(s.power_keys, "successive", weights=[1e-6, 2e-6, 3e-6], k=1)
    assert (report.verdict, report.method) == ("fail", "statistical")
