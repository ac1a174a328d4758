"""A pass says what it could not see, and the search looks where faults used to hide."""

import re

import numpy as np
import pytest
import samplers as s

import batchproof as bp
from batchproof import effort
from batchproof.engine.evidence import Evidence
from batchproof.kinds.batches.search import candidates

QUICK = {"tolerance": 0.1, "trace": False}


@pytest.fixture
def no_grid(monkeypatch):
    """The search without its middle sizes, which have tests of their own."""
    monkeypatch.setattr(candidates, "SIZES", candidates.SIZES[-1:])
    monkeypatch.setattr(candidates, "BATCH_SIZES", [])
    monkeypatch.setattr(candidates, "EDGES", [])


def at_least(floor):
    return lambda shares: np.maximum(shares, floor * (shares > 0))


@pytest.mark.parametrize("claim", ["multinomial", pytest.param("unbiased", marks=pytest.mark.slow)])
@pytest.mark.parametrize("change", [at_least(5e-7), lambda shares: shares * (shares > 6e-7)])
@pytest.mark.slow
def test_light_items_are_seen_together(change, claim, no_grid):
    def sample(weights, k, rng):
        is_large = len(weights).bit_length() > 16
        return s.inverse_cdf(change(weights / weights.sum()) if is_large else weights, k, rng)

    assert bp.validate(sample, claim, **QUICK).verdict == "fail"


REPORTS = {
    "a floor": ("reported-probabilities", at_least(2e-6)),
    "clipped weights": ("reported-weights", lambda shares: np.minimum(1 / shares, 5e5)),
    "too small": ("reported-probabilities", lambda p: np.where(p > 1e-6, p, p / 8)),
}


@pytest.mark.slow
@pytest.mark.parametrize(("claim", "report"), REPORTS.values(), ids=REPORTS)
def test_what_is_reported_of_light_items_is_checked(claim, report, no_grid):
    def sample(weights, k, rng):
        items = s.inverse_cdf(weights, k, rng)
        return items, report(weights[items] / weights.sum())

    found = bp.validate(sample, claim, inputs=bp.Inputs(positive=True), **QUICK)
    assert found.finding.kind == "reported"


@pytest.mark.slow
def test_importance_weights_that_are_clipped_at_a_hundred():
    def sample(weights, k, rng):
        items = s.inverse_cdf(weights, k, rng)
        return items, np.minimum(weights.mean() / weights[items], 100)

    found = bp.validate(sample, "reported-weights", inputs=bp.Inputs(max_n=3000), **QUICK)
    assert found.verdict == "fail"


@pytest.mark.slow
def test_a_sampler_that_stops_at_a_large_constant(no_grid):
    def sample(weights, k, rng):
        return rng.integers(min(len(weights), 200_000), size=k)

    assert bp.validate(sample, "uniform-with-replacement", **QUICK).verdict == "fail"


WEIGHTS = np.repeat([1, 1e-8, 0], [50, 1200, 7])


@pytest.mark.parametrize(
    ("sample", "claim"),
    [
        (s.inverse_cdf, "multinomial"),
        (bp.Epochs(lambda w, k, rng: iter(s.inverse_cdf(w, 40 * k, rng))), "multinomial"),
        (lambda w, k, rng: (s.inverse_cdf(w, k, rng), np.full(k, 0.02)), "reported-probabilities"),
    ],
)
def test_a_pass_counts_the_items_that_were_too_light(sample, claim):
    report = bp.assert_follows(sample, claim, weights=WEIGHTS, k=16, **QUICK)
    assert report.unseen == report.as_json()["unseen"] == 1200
    assert "1,200 items were too light" in report.reason


def test_where_all_items_were_seen_it_counts_none():
    report = bp.assert_follows(s.inverse_cdf, "multinomial", weights=[1, 2, 0], k=2, **QUICK)
    assert (report.unseen, "too light" in report.reason) == (0, False)


def test_a_suspicion_that_the_draws_cannot_settle_is_no_pass():
    """Beside batches of 5,000, `allow` could hide that an item of inclusion 0.04 never comes."""
    weights = np.append(np.ones(40), 3.2e-4)

    def sample(weights, k, rng):
        return s.inverse_cdf(weights[:-1], k, rng)

    draws = [sample(weights, 5000, rng) for rng in np.random.default_rng(0).spawn(400)]
    report = bp.validate_draws(draws, "unbiased", weights=weights, k=5000)
    assert report.verdict == "inconclusive"
    assert "[40] should have come by now" in report.reason


def test_a_suspicion_at_a_screened_input_is_no_pass_either(monkeypatch):
    monkeypatch.setattr(effort, "LONG_CHASE_DRAWS", 0)
    monkeypatch.setattr(effort, "LONG_CHASE", 2)

    def sample(weights, k, rng):
        return s.inverse_cdf(weights ** (0.7 if k == 7 else 1), k, rng)

    options = {"inputs": bp.Inputs(max_n=3), "alpha": 1e-300, **QUICK}
    report = bp.validate(sample, "multinomial", **options)
    assert report.verdict == "inconclusive"
    assert "k = 7" in report.reason


def test_a_suspicion_that_further_draws_never_feed_is_chance(monkeypatch):
    monkeypatch.setattr(Evidence, "suspicion", effort.LINGERING + 1)
    design = bp.Uniform(5, 2)
    report = bp.validate(s.choice, design, trace=False, tolerance=0.1)
    assert report
    assert effort.LONG_CHASE_DRAWS <= report.draws < 2 * effort.LONG_CHASE_DRAWS


def test_a_few_items_that_epochs_never_have_are_no_pass():
    def build(weights, k, rng):
        return iter(rng.permutation(len(weights) - 2)[: 10 * k])

    options = {"weights": np.ones(400), "k": 16, "calls": 3000}
    assert not bp.validate(bp.Epochs(build), "proportional", **options)


@pytest.mark.parametrize(("rate", "verdict"), [(0, "pass"), (0.01, "fail")])
def test_batches_that_copy_any_earlier_one(rate, verdict):
    rng = np.random.default_rng(1)
    draws = bp.Uniform(3000, 50).sample(10_000, rng)
    for row in np.flatnonzero(rng.random(len(draws)) < rate):
        draws[row] = draws[rng.integers(row + 1)]
    assert bp.validate_draws(draws, bp.Uniform(3000, 50)).verdict == verdict


class Ring:
    def __init__(self, capacity, k, rng, wraps=2**62):
        self.items, self.k, self.rng, self.wraps, self.place = [], k, rng, wraps, 0
        self.capacity = capacity

    def add(self, item, weight):
        slot, self.place = self.place % self.capacity, (self.place + 1) % self.wraps
        self.items[slot : slot + 1] = [item]

    def draw(self):
        return self.rng.choice(self.items, self.k)


def ring(*options):
    return bp.Buffer(lambda capacity, k, rng: Ring(capacity, k, rng, *options), Ring.add, Ring.draw)


@pytest.mark.parametrize("bits", [8, 15, 16])
def test_a_count_of_additions_that_overflows(bits):
    options = {"weights": np.ones(7), "k": 2, **QUICK}
    assert bp.validate(ring(1 << bits), "uniform-with-replacement", **options).verdict == "fail"


@pytest.mark.slow
def test_a_constant_is_tried_as_a_count_of_additions():
    options = {"inputs": bp.Inputs(max_n=7), **QUICK}
    assert bp.validate(ring(99_999), "uniform-with-replacement", **options).verdict == "fail"


def test_a_pass_gives_its_longest_run():
    options = {"weights": np.ones(7), "k": 2, **QUICK}
    report = bp.assert_follows(ring(), "uniform-with-replacement", **options)
    additions = re.search(r"([\d,]+) additions", report.notes["Longest run"])[1]
    assert int(additions.replace(",", "")) > 2**16
    report = bp.assert_follows(s.permutation, "uniform", **options)
    assert report.notes["Longest run"].startswith(f"{report.draws:,} draws.")
    report = bp.assert_follows(s.Reshuffled(7), "uniform", **options)
    assert report.notes["Longest run"].startswith(f"{report.draws:,} epochs.")
    rebuilt = bp.Epochs(lambda w, k, rng: iter(rng.permutation(len(w))))
    assert bp.assert_follows(rebuilt, "shuffle", **options).notes["Longest run"][:8] == "1 epoch."


@pytest.mark.parametrize("is_above", [np.greater, np.equal])
def test_a_large_constant_is_tried_on_both_sides(is_above, no_grid):
    def sample(weights, k, rng):
        return rng.integers(len(weights) // (1 + is_above(len(weights), 300_000)), size=k)

    assert bp.validate(sample, "uniform-with-replacement", **QUICK).verdict == "fail"


def test_a_pass_names_the_constants_and_lines_that_were_not_tried():
    def sample(weights, k, rng):
        if len(weights) in (6, 500, 2**25):
            rng.random()
        if len(weights) > 500:
            return []
        return s.permutation(weights, k, rng)

    report = bp.assert_follows(sample, "uniform", inputs=bp.Inputs(max_n=8), **QUICK)
    assert "were not tried as sizes: 33,554,432, 500. 1 line of its code did not" in report.reason


@pytest.mark.parametrize(("n", "k"), [(2, 2), (3, 1), (6, 5)])
def test_a_call_that_is_cut_short_on_a_plain_small_input_is_no_pass(n, k):
    def sample(weights, size, rng):
        if (len(weights), size) == (n, k):
            raise MemoryError
        return s.permutation(weights, size, rng)

    report = bp.validate(sample, "uniform", inputs=bp.Inputs(max_n=6), **QUICK)
    assert report.verdict == "inconclusive"
    assert f"k = {k} was not checked: a call ran out of memory" in report.reason


def test_too_many_items_are_refused_at_once(command):
    with pytest.raises(bp.TooLarge, match="20,000,000"):
        bp.validate(s.permutation, "uniform", weights=np.broadcast_to(1.0, 10**12), k=2)
    done = command("validate", "random:sample", "--law=uniform", "-n", 10**12)
    assert (done.returncode, "20,000,000" in done.stderr) == (2, True)
