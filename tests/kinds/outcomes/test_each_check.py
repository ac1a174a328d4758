"""Each check of outcomes catches a fault by itself, and no bound passes what it should not."""

import re
from functools import partial
from itertools import cycle

import numpy as np
import pytest
from scipy.stats import binom

import batchproof as bp
from batchproof.checks.check import Limit
from batchproof.checks.observations import Batches
from batchproof.kinds.outcomes import known, paired, parts
from batchproof.kinds.outcomes.case import OutcomeCase


@pytest.fixture
def only(monkeypatch):
    def keep(kind):
        every = OutcomeCase.checks

        def some(self, alpha):
            return [one for one in every(self, alpha) if isinstance(one, kind | Limit)]

        monkeypatch.setattr(OutcomeCase, "checks", some)

    return keep


def die(rng):
    return rng.integers(6)


def loaded(rng):
    return max(rng.integers(7) - 1, 0)


def coins(rng):
    return rng.integers(2, size=24)


def subset(rng):
    return set(np.flatnonzero(coins(rng)))


def twinned(rng):
    return set(np.flatnonzero(np.resize(rng.integers(2, size=23), 24)))


def order(rng):
    return rng.permutation(20)


def turned(rng):
    return np.roll(np.arange(20), rng.integers(20))


def edges(rng, least=1):
    sources = rng.integers(200, size=16)
    return np.stack([sources, (sources + rng.integers(least, 200, size=16)) % 200])


def edge_set(rng, least=1):
    return set(map(tuple, edges(rng, least).T))


def large(rng, top=10**12):
    return rng.integers(top)


def sticky():
    """Each call changes half of the last one's coins."""
    last = np.zeros(24, dtype=int)

    def sample(rng):
        last[:] = np.where(rng.random(24) < 0.5, last, coins(rng))
        return last

    return sample


def cached():
    pool = np.random.default_rng(0).integers(2, size=(3000, 24))
    return lambda rng: pool[rng.integers(len(pool))]


def in_turn():
    faces = cycle(range(6))
    return lambda: next(faces)


def favouring(rng):
    return rng.integers(150) if rng.random() < 0.3 else rng.integers(300)


FAIR = bp.Probabilities(lambda: dict.fromkeys(range(6), 1 / 6))


@pytest.mark.parametrize(
    ("check", "sample", "claim", "said"),
    [
        (known.Possible, lambda rng: die(rng) if rng.random() < 0.99 else 6, FAIR, "of 6 is"),
        (known.KnownOutcomes, loaded, FAIR, "probability of 0 is"),
        (paired.SameOutcomes, loaded, die, "probability of 0 is"),
        (paired.SameParts, lambda rng: subset(rng) - {7}, subset, "has 7 is"),
        (paired.SameParts, lambda rng: set(rng.permutation(24)[:12]), subset, "a size of 12"),
        (paired.SameParts, lambda rng: [*coins(rng)[1:], 0], coins, "outcome[23]"),
        (paired.SameParts, turned, order, "the neighbours"),
        (paired.SameParts, partial(edges, least=0), edges, "a column with 1 distinct"),
        (paired.SameParts, partial(edge_set, least=0), edge_set, "an element with 1 distinct"),
        (paired.SamePairs, twinned, subset, " and "),
    ],
)
def test_a_check_alone_catches_its_fault(only, check, sample, claim, said):
    only(check)
    claim = claim if isinstance(claim, bp.Probabilities) else bp.Reference(claim)
    report = bp.validate(sample, claim, trace=False)
    assert report.verdict == "fail"
    assert said in report.reason


@pytest.mark.parametrize(
    ("feature", "sample", "plain"),
    [
        (0, cached(), coins),
        (1, sticky(), coins),
        (2, lambda rng: set(rng.permutation(24)[:9]), subset),
        (3, lambda rng: large(rng, top=5 * 10**11), large),
        (4, lambda rng: set(np.flatnonzero(rng.random(24) < np.resize([0.4, 0.6], 24))), subset),
        (5, favouring, lambda rng: rng.integers(300)),
    ],
)
def test_a_feature_alone_catches_its_fault(only, monkeypatch, feature, sample, plain):
    def one(self, batches, both=paired.Features.both):
        return [side * (np.arange(side.shape[1]) == feature) for side in both(self, batches)]

    only(paired.Features)
    monkeypatch.setattr(paired.Features, "both", one)
    report = bp.validate(sample, bp.Reference(plain), trace=False)
    assert report.verdict == "fail"
    assert paired.Features.NAMES[feature][1] in report.reason


@pytest.mark.parametrize("claim", [FAIR, bp.Reference(die)])
def test_the_right_shares_in_turn_are_not_independent(claim):
    assert bp.validate(in_turn(), claim, trace=False).finding.kind == "dependence"


@pytest.mark.parametrize("plain", [die, coins, subset, order])
@pytest.mark.slow
def test_a_right_sampler_fails_no_more_often_than_alpha(plain):
    options = {"alpha": 0.2, "tolerance": 0.2, "trace": False}
    reports = [bp.validate(plain, bp.Reference(plain), seed=seed, **options) for seed in range(20)]
    assert sum(one.verdict == "fail" for one in reports) <= binom.ppf(0.999, 20, 0.2)
    assert sum(map(bool, reports)) >= 10


@pytest.mark.parametrize("chances", [[0.5, 0.5], [1 / 16] * 16, [0.496, 0.004, 0.25, 0.25]])
def test_an_error_at_the_tolerance_passes_once_in_a_hundred_over_all_looks(chances):
    rng, chances, runs, passes = np.random.default_rng(0), np.array(chances), 1500, 0
    real = chances * np.where(np.arange(len(chances)) < len(chances) / 2, 1.04, 0.96)
    for _ in range(runs):
        limit = known.variation_limit(chances, allow=0)
        last, draws = 8 * limit.draws_needed(0.02), 0
        while draws < last and not (draws and limit.is_within(0.02)):
            limit.counts[:-1] += rng.multinomial(count := max(draws // 8, 1000), real)
            draws += count
        passes += draws < last
    assert passes <= binom.ppf(0.999, runs, 0.01)


@pytest.mark.parametrize("outcomes", [2, 16, 300, 5000])
def test_a_bound_covers_the_true_distance(outcomes):
    chances, rng = np.full(outcomes, 1 / outcomes), np.random.default_rng(0)
    real = chances * np.resize([1.2, 0.8], outcomes)
    limit = known.variation_limit(chances, allow=0)
    limit.add(Batches(rng.choice(outcomes, (200_000, 1), p=real), outcomes))
    assert 0.1 <= limit.bound(0.02) < 0.16


@pytest.mark.parametrize(
    ("sample", "plain"),
    [(loaded, die), (lambda rng: set(np.flatnonzero(rng.random(24) < 0.6)), subset)],
)
def test_with_no_check_to_catch_it_a_fault_still_does_not_pass(only, sample, plain):
    only(Limit)
    assert bp.validate(plain, bp.Reference(plain), trace=False, tolerance=0.08)
    assert not bp.validate(sample, bp.Reference(plain), trace=False, tolerance=0.08)


@pytest.mark.parametrize("form", [set, list])
def test_running_out_of_room_for_parts_favours_neither_side(monkeypatch, form):
    def wide(rng):
        return form(rng.integers(10**9, size=10))

    monkeypatch.setattr(parts, "MAX_PARTS", 1000)
    report = bp.validate(wide, bp.Reference(wide))
    assert (report.verdict, "coarser" in report.reason) == ("inconclusive", True)


def test_parts_that_are_only_tested_leave_room_for_those_that_are_bounded(monkeypatch):
    def negatives(rng):
        return rng.integers(100, size=5)

    monkeypatch.setattr(parts, "MAX_PARTS", 1000)  # for 500 values at places, and 10,000 neighbours
    assert bp.validate(negatives, bp.Reference(negatives), tolerance=0.1)


def test_a_fault_that_a_feature_finds_is_put_as_one_of_a_part(monkeypatch):
    monkeypatch.setattr(paired.Events, "evidence", lambda self: np.zeros(1))
    report = bp.validate(lambda rng: subset(rng) - {22, 23}, bp.Reference(subset))
    assert re.search(r"the outcome has 2[23] is 0 over .* as many of the reference", report.reason)
