"""Calling conventions, state, epochs and formulas."""

import random

import numpy as np
import pytest
import samplers as s

import batchproof as bp

ONE = {"weights": [1, 2, 3, 4], "k": 2, "tolerance": 0.05}
QUICK = {"inputs": bp.Inputs(max_n=8), "tolerance": 0.06, "seconds": 600, "trace": False}
REUSED = np.empty(2, dtype=int)


def into_one_array(weights, k, rng):
    REUSED[:] = s.choice(weights, k, rng)
    return REUSED


CONVENTIONS = {
    "seed": lambda w, k, seed: s.choice(w, k, np.random.RandomState(seed)),
    "random_state": lambda w, k, random_state: s.choice(
        w, k, np.random.RandomState(random_state.randint(2**31))
    ),
    "stated": bp.Sampler(lambda w, k, r: s.choice(w, k, np.random.RandomState(r)), rng="seed"),
    "global": lambda w, k: s.global_choice(w, k, None),
    "bulk": bp.Sampler(lambda w, k, rng, size: bp.Successive(w, k).sample(size, rng), bulk=True),
    "iterator": lambda w, k, rng: iter(s.choice(w, k, rng)),
    "set": lambda w, k, rng: set(s.choice(w, k, rng)),
    "mask": lambda w, k, rng: np.isin(np.arange(len(w)), s.choice(w, k, rng)),
    "mask of 0 and 1": lambda w, k, rng: np.bincount(s.choice(w, k, rng), minlength=len(w)),
    "a column": lambda w, k, rng: s.choice(w, k, rng)[:, None],
    "floats": lambda w, k, rng: s.choice(w, k, rng) * 1.0,
    "with values": lambda w, k, rng: (batch := s.choice(w, k, rng), w[batch] / 10),
    "reused array": into_one_array,
}


@pytest.mark.parametrize("sample", CONVENTIONS.values(), ids=CONVENTIONS)
def test_each_convention_gets_a_true_verdict(sample):
    assert bp.assert_follows(sample, "successive", **ONE).replayable is not False
    assert bp.validate(sample, "proportional", **ONE | {"tolerance": 0.02}).verdict == "fail"


def test_seeds_never_repeat():
    seeds = []
    bp.validate(
        lambda w, k, seed: seeds.append(seed) or [seed % 2],
        "uniform",
        weights=[1, 1],
        k=1,
        tolerance=0.004,
    )
    assert len(set(seeds)) == len(seeds) > 200_000  # at random, about ten would come twice


def test_a_run_that_cannot_be_replayed_says_so():
    report = bp.validate(lambda w, k: s.choice(w, k, np.random.default_rng()), "successive", **ONE)
    assert (report.verdict, report.replayable) == ("pass", False)
    assert "Not replayable" in str(report)


def test_the_global_generators_are_left_as_they_were():
    before = random.getstate()
    bp.validate(s.python_sample, "uniform", **ONE)
    assert random.getstate() == before


class Buffer:
    """Prioritised replay, with a running total."""

    def __init__(self, weights, k, rng):
        self.priorities, self.k, self.rng = weights**0.6, k, rng
        self.total = self.priorities.sum()

    def draw(self):
        points = self.rng.random(self.k) * self.total
        items = np.searchsorted(self.priorities.cumsum(), points, side="right")
        return np.minimum(items, np.flatnonzero(self.priorities)[-1])

    def update(self, items, weights):
        self.priorities[items] = weights**0.6
        self.total = self.priorities.sum()

    def update_with_the_exponent_twice(self, items, weights):
        self.update(items, weights**0.6)

    def update_by_differences(self, items, weights):
        """A repeated index is counted each time."""
        self.total += (weights**0.6 - self.priorities[items]).sum()
        self.priorities[items] = weights**0.6

    def update_with_drift(self, items, weights):
        for item, weight in zip(items, weights, strict=True):
            self.total = float(
                np.float16(min(self.total + weight**0.6 - self.priorities[item], 6e4))
            )
            self.priorities[item] = weight**0.6

    def update_but_never_revive(self, items, weights):
        self.update(items, weights * (self.priorities[items] > 0))


def tempered(weights, k):
    return bp.Multinomial(weights**0.6, k)


def test_a_right_buffer_passes_after_any_history():
    report = bp.assert_follows(bp.Stateful(Buffer, Buffer.draw, Buffer.update), tempered, **QUICK)
    assert any("2,502 updates" in one.input for one in report.inputs)


@pytest.mark.parametrize("update", [name for name in vars(Buffer) if name.startswith("update_")])
@pytest.mark.slow
def test_a_faulty_update_fails_with_a_short_history_that_replays(update):
    assert bp.validate(bp.Stateful(Buffer, Buffer.draw), tempered, **ONE)
    sample = bp.Stateful(Buffer, Buffer.draw, getattr(Buffer, update))
    report = bp.validate(sample, tempered, **QUICK)
    assert 1 <= len(report.counterexample.history.updates) <= 10
    assert report.as_json()["counterexample"]["updates"]
    replayed = eval(
        report.replay, {"bp": bp, "sample": sample, "claim": tempered, "report": report}
    )
    assert replayed.verdict == "fail"


def test_a_live_object():
    buffer = Buffer(np.array([1.0, 2, 3]), 2, np.random.default_rng(0))
    buffer.update([0], np.array([9.0]))
    assert bp.validate(buffer.draw, tempered(np.array([9, 2, 3]), 2))
    assert bp.validate(buffer.draw, tempered(np.array([1, 2, 3]), 2)).verdict == "fail"


class Loader:
    def __init__(self, order, k):
        self.order, self.k = order, k

    def __iter__(self):
        order = self.order()
        return (order[start : start + self.k] for start in range(0, len(order), self.k))


def last_two_in_order(order):
    order[-3:-1] = np.sort(order[-3:-1])
    return order


@pytest.mark.parametrize(
    ("build", "verdict"),
    [
        (lambda w, k, rng: Loader(lambda: rng.permutation(len(w)), k), "pass"),
        (lambda w, k, rng: iter(rng.permutation(len(w))), "pass"),
        (lambda w, k, rng: Loader(rng.permutation(len(w)).copy, k), "fail"),
        (lambda w, k, rng: Loader(lambda: s.shuffle_one_step_short(w, len(w), rng), k), "fail"),
        (lambda w, k, rng: Loader(lambda: last_two_in_order(rng.permutation(len(w))), k), "fail"),
    ],
    ids=["shuffled", "single items", "the same each epoch", "biased", "biased at the end"],
)
def test_epochs(build, verdict):
    assert bp.validate(bp.Epochs(build), "uniform", **QUICK).verdict == verdict


def poisson_approximation(weights, k):
    inclusion = bp.capped_marginals(weights, k)
    return np.outer(inclusion, inclusion) * (1 - np.eye(len(weights)))


@pytest.mark.parametrize(
    ("formula", "law", "verdict"),
    [
        (bp.capped_marginals, "sampford", "pass"),
        (bp.capped_marginals, "successive", "fail"),
        (poisson_approximation, "poisson", "pass"),
        (poisson_approximation, "max-entropy", "fail"),
        (lambda weights, k: np.full(len(weights), np.nan), "uniform", "fail"),
    ],
)
def test_formulas(formula, law, verdict):
    assert bp.validate_formula(formula, law).verdict == verdict


def capped_coins(weights, k, rng):
    return rng.binomial(1, bp.capped_marginals(weights, k))


def one_pass_in_batches(weights, k, rng):
    return iter(s.inverse_cdf(weights, len(weights), rng))


def max_entropy(inclusion, k, rng, size):
    return bp.ConditionalPoisson.from_inclusion(inclusion).sample(size, rng)


@pytest.mark.parametrize(
    ("sample", "claim", "options"),
    [
        (capped_coins, "poisson", QUICK),
        (bp.Epochs(one_pass_in_batches), "multinomial", QUICK),
        (
            lambda w, k, rng: (s.permutation(w, k, rng), np.full(k, k / len(w))),
            "reported-inclusion",
            QUICK,
        ),
        (lambda w, k, replace=False: s.python_sample(w, k, None) * (not replace), "uniform", ONE),
        (lambda w, k, rng: s.choice(w, k, rng).astype(object), "successive", ONE),
        (
            bp.Sampler(max_entropy, bulk=True),
            bp.ConditionalPoisson.from_inclusion([0.2, 0.4, 0.6, 0.8]),
            {},
        ),
    ],
    ids=["integer masks", "k above n", "reported", "a flag", "objects", "a fitted design"],
)
@pytest.mark.slow
def test_right_samplers_with_unusual_habits_pass(sample, claim, options):
    bp.assert_follows(sample, claim, **options)


@pytest.mark.slow
def test_histories_keep_to_what_the_sampler_accepts():
    def update(buffer, items, weights):
        assert weights.max() <= 100
        buffer.update(items, weights)

    accepted = bp.Inputs(max_n=5, where=lambda weights, k: weights.max() <= 100)
    bp.assert_follows(
        bp.Stateful(Buffer, Buffer.draw, update), tempered, inputs=accepted, tolerance=0.1
    )


def test_no_verdict_where_rounding_decides_the_law():
    report = bp.validate(s.residual, "residual-resampling", weights=[0.1, 0.3, 0.6], k=10)
    assert report.verdict == "inconclusive"
    assert "within rounding" in report.reason


def test_a_fault_anywhere_in_an_epoch_is_caught():
    def build(weights, k, rng):
        batches = rng.permutation(12).reshape(6, 2)
        batches[2] = 0, 1
        return iter(batches)

    report = bp.validate(bp.Epochs(build), "uniform", weights=np.ones(12), k=2)
    assert report.reason.startswith("The inclusion of item")
