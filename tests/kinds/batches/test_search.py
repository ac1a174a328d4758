"""The search finds the input on which a sampler is wrong, and inputs that it accepts."""

import numpy as np
import pytest
import samplers as s

import batchproof as bp
from batchproof.clock import Clock
from batchproof.kinds.batches.search.space import space_of
from batchproof.kinds.names import lookup
from batchproof.options import Options

QUICK = {"tolerance": 0.1, "seconds": 600, "trace": False}


def planned(law):
    return space_of(
        bp.Sampler(s.choice), lookup(law), None, None, None, Options(), Clock(np.inf)
    ).scenarios


@pytest.mark.parametrize("law", ["successive", "multinomial", "uniform"])
def test_every_region_that_spans_a_factor_of_four_has_an_input(law):
    n, k = np.transpose([(one.n, one.k) for one in planned(law) if not one.is_brief])
    for least_n in np.geomspace(1, 25_000, 60):
        for least_k in np.geomspace(1, max(least_n / 2, 1), 40):
            assert ((least_n <= n) & (n <= 4 * least_n) & (least_k <= k) & (k <= 4 * least_k)).any()


def test_one_core_input_has_hundreds_of_items():
    assert any(one.core and 200 <= one.n < 1000 for one in planned("successive"))


def scattered_in_a_region(weights, k, rng):
    """A share of 0.1, by a hash of the item. No constant gives the region away."""
    n = len(weights)
    if n.bit_length() in (10, 11) and k.bit_length() in (3, 4):
        weights = weights * np.random.default_rng(n).choice([0.8, 1.2], n)
    return s.inverse_cdf(weights, k, rng)


def test_a_scattered_fault_in_a_region_is_found():
    report = bp.validate(
        scattered_in_a_region, "multinomial", inputs=bp.Inputs(max_n=3000), **QUICK
    )
    assert report.verdict == "fail"


LIMIT = 77


class Chunked:
    CHUNK = 53

    def __call__(self, weights, k, rng):
        return s.permutation(weights[: len(weights) - (k == self.CHUNK)], k, rng)


def with_a_default(weights, k, rng, block=91):
    return s.permutation(weights[: len(weights) - (len(weights) == block + 1)], k, rng)


AT_A_CONSTANT = {
    "a literal": lambda w, k, rng: range(k) if len(w) == 149 else s.permutation(w, k, rng),
    "a global": lambda w, k, rng: range(k) if len(w) == LIMIT else s.permutation(w, k, rng),
    "an attribute": Chunked(),
    "a default": with_a_default,
    "two at once": lambda w, k, rng: range(k) if (len(w), k) == (90, 7) else s.floyd(w, k, rng),
}


@pytest.mark.slow
@pytest.mark.parametrize("sample", AT_A_CONSTANT.values(), ids=AT_A_CONSTANT)
def test_constants_in_the_source_are_tried(sample):
    assert bp.validate(sample, "uniform", inputs=bp.Inputs(max_n=200), **QUICK).verdict == "fail"


def test_a_pass_names_the_lines_that_no_input_reached():
    def sample(weights, k, rng):
        if len(weights) > 10**7:
            return range(k)
        return s.permutation(weights, k, rng)

    report = bp.assert_follows(sample, "uniform", inputs=bp.Inputs(max_n=8), **QUICK)
    line = sample.__code__.co_firstlineno + 2
    assert report.notes["Lines not reached"].startswith(f"test_search.py:{line}, in the calls")


ACCEPTS = {
    "k = n": lambda w, k: k == len(w),
    "normalised and positive": lambda w, k: w.all() and abs(w.sum() - 1) < 1e-9,
    "k divides n, above 1": lambda w, k: k > 1 and len(w) % k == 0 and len(w) > 4,
    "a power of two": lambda w, k: len(w) in (8, 16, 32),
    "only large": lambda w, k: len(w).bit_length() > 9,
}


@pytest.mark.parametrize("accepts", ACCEPTS.values(), ids=ACCEPTS)
@pytest.mark.parametrize("power", [1, 0.5])
@pytest.mark.slow
def test_a_sampler_that_declines_most_inputs_gets_a_verdict(accepts, power):
    def sample(weights, k, rng):
        if not accepts(weights, k):
            raise bp.Unsupported
        return s.inverse_cdf(weights**power, k, rng)

    report = bp.validate(sample, "multinomial", inputs=bp.Inputs(max_n=1000), **QUICK)
    assert report.verdict == ("pass" if power == 1 else "fail")


def test_a_suspicious_input_is_moved_towards_a_larger_error():
    tried = []

    def sample(weights, k, rng):
        tried.append(weights.max() / weights.min())
        return s.inverse_cdf(weights**0.7, k, rng)

    accepted = bp.Inputs(max_n=5, positive=True)
    assert (
        bp.validate(sample, "multinomial", inputs=accepted, alpha=1e-200, trace=False).verdict
        == "fail"
    )
    assert {16.0, 25.0, 144.0} & set(np.round(tried, 6))  # the square of a core input's weights


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_a_small_fault_is_found_in_few_calls(seed):
    def sample(weights, k, rng):
        batch = s.permutation(weights, k, rng)
        is_moved = (len(weights), k) == (5, 2) and 0 not in batch and rng.random() < 0.07 / 0.6
        return [0, batch[1]] if is_moved else batch

    report = bp.validate(sample, "uniform", seed=seed, trace=False, seconds=600)
    assert report.verdict == "fail"
    assert report.draws <= 8000


@pytest.mark.slow
def test_a_right_sampler_takes_under_150_000_calls():
    calls = []

    def sample(weights, k, rng):
        calls.append(k)
        return s.inverse_cdf(weights, k, rng)

    report = bp.assert_follows(sample, "multinomial", seconds=600)
    assert len(calls) < 150_000
    assert max(calls) > 10_000
    assert all(one.bound <= 0.02 for one in report.inputs if one.core)
    assert {one.status for one in report.inputs} == {"passed", "screened"}
