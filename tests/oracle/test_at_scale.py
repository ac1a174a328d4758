"""Each check for large inputs catches a fault that the others leave, beside right draws."""

import re

import numpy as np
import pytest

import batchproof as bp

N, K = 20_000, 128
WEIGHTS = np.random.default_rng(0).uniform(0.5, 1.5, N)
INCLUSION = bp.capped_marginals(WEIGHTS, K)
INDEPENDENT, FLAT = bp.Multinomial(WEIGHTS, K), bp.Multinomial(np.ones(N), K)
ONLY_INCLUSION = bp.Claim(INCLUSION, size=K, distinct=False)


def scaled(factors):
    return lambda rng, count: bp.Multinomial(WEIGHTS * factors(rng), K).sample(count, rng)


def without(item):
    return scaled(lambda rng: np.arange(N) != item)


def keeping_some(rng, count):
    draws = INDEPENDENT.sample(count, rng)
    draws[1:, :3] = draws[:-1, -3:]
    return draws


def shuffled_epochs(rng, count):
    return np.concatenate([rng.permutation(N) for _ in range(count * K // N + 1)])[
        : count * K
    ].reshape(count, K)


def doubling_one(rng, count):
    draws = INDEPENDENT.sample(count, rng)
    draws[:, 0] = draws[:, 1]
    return draws


def now_and_then_a_block(rng, count):
    draws, blocks = bp.Uniform(N, K).sample(count, rng), rng.integers(N, size=(count, 1))
    return np.where(rng.random((count, 1)) < 1 / 30, (blocks + np.arange(K)) % N, draws)


def one_shard_at_a_time(rng, count):
    return rng.integers(N // 2, size=(count, K)) * 2 + rng.integers(2, size=(count, 1))


def of(design):
    return lambda rng, count: design.sample(count, rng)


FAULTS = {
    "scattered": (scaled(lambda rng: rng.choice([0.9, 1.1], N)), ONLY_INCLUSION, "scatter"),
    "the first item": (without(0), INDEPENDENT, "never drawn"),
    "the last item": (without(N - 1), INDEPENDENT, "never drawn"),
    "any one item": (without(7777), INDEPENDENT, "never drawn"),
    "too much overlap": (keeping_some, ONLY_INCLUSION, "dependence"),
    "too little overlap": (
        shuffled_epochs,
        bp.Claim(np.full(N, K / N), size=K, distinct=False),
        "dependence",
    ),
    "too many repeats": (doubling_one, INDEPENDENT, "repeat"),
    "too few repeats": (of(bp.Uniform(N, K)), FLAT, "repeat"),
    "pools vary too much": (one_shard_at_a_time, FLAT, "spread"),
    "pools vary too little": (of(bp.Systematic(INCLUSION)), bp.Sampford(INCLUSION), "spread"),
    "a rare odd batch": (now_and_then_a_block, bp.Uniform(N, K), "spread"),
    "a light tail": (scaled(lambda rng: np.arange(N) < N - 400), INDEPENDENT, "pool"),
}


@pytest.mark.parametrize(("draw", "claim", "kind"), FAULTS.values(), ids=FAULTS)
def test_the_fault_is_caught(draw, claim, kind):
    report = bp.validate_draws(draw(np.random.default_rng(1), 20_000), claim, seconds=600)
    assert report.verdict == "fail"
    assert report.finding.kind == kind


def test_a_live_run_waits_for_the_last_item():
    design = bp.Multinomial(WEIGHTS * (np.arange(N) < N - 1), K)
    sample = bp.Sampler(lambda w, k, rng, size: design.sample(size, rng), bulk=True)
    report = bp.validate(sample, INDEPENDENT, seconds=600)
    assert f"item {N - 1}," in report.reason


def test_counts_that_are_too_even_fail():
    def build(weights, k, rng):
        owed = np.zeros(len(weights))
        while True:
            chances = np.maximum(weights / weights.sum() + owed / 300, 0)
            batch = rng.choice(len(weights), k, p=chances / chances.sum())
            owed += k * weights / weights.sum() - np.bincount(batch, minlength=len(weights))
            yield batch

    report = bp.validate(bp.Stateful(build, next), "unbiased", weights=[1, 2, 3], k=4, seconds=600)
    assert report.finding.kind == "dependence"


@pytest.mark.slow
@pytest.mark.parametrize(
    "design",
    [
        bp.Multinomial(WEIGHTS[:300] ** 8, 40),
        bp.Poisson(bp.capped_marginals(WEIGHTS[:200], 3)),
        bp.Systematic(bp.capped_marginals(WEIGHTS[:150], 20)),
        bp.Table(np.arange(120).reshape(4, 30), [0.25] * 4, 1200),
    ],
    ids=repr,
)
def test_false_alarms_stay_under_alpha(design):
    claim, options = bp.Claim.of(design, pair_limit=0), {"alpha": 0.1, "allow": 0}
    reports = [bp.validate_draws(design.sample(400, seed), claim, **options) for seed in range(60)]
    assert sum(report.verdict == "fail" for report in reports) <= 20  # 1e-6, at a rate of 0.1


LABELS = np.where(np.random.default_rng(2).random(N) < 0.02, "rare", "usual")


@pytest.mark.parametrize("factor", [1, 0.7])
def test_groups_are_tested_and_reported_with_intervals(factor):
    real = WEIGHTS * np.where(LABELS == "rare", factor, 1)
    draws = bp.Multinomial(real, K).sample(8000, rng=0)
    report = bp.validate_draws(draws, INDEPENDENT, groups=LABELS, seconds=600)
    rare = report.groups["rare"]
    assert rare.low < real[LABELS == "rare"].sum() / real.sum() < rare.high
    assert rare.expected == pytest.approx(WEIGHTS[LABELS == "rare"].sum() / WEIGHTS.sum())
    assert report.verdict == ("pass" if factor == 1 else "fail")
    assert "group" in report.reason or factor == 1
    assert "'rare' gets" in str(report)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({}, "one set of items"), ({"weights": [1, 2], "k": 1}, "one label for each of 2")],
)
def test_groups_must_fit_the_items(options, cause):
    with pytest.raises(bp.InputError, match=cause):
        bp.validate(lambda w, k: [0], "successive", groups=[0, 0, 1], **options)


def test_the_bias_line_names_only_what_is_established():
    draws = bp.Multinomial(WEIGHTS * np.where(np.arange(N) < N // 2, 1.1, 1), K).sample(3000, rng=0)
    bias = bp.validate_draws(draws, INDEPENDENT).notes["Bias"]
    assert not re.search(r"item \d", bias)
    for low, high in re.findall(r"([\d.]+)% to ([\d.]+)%", bias):
        assert float(low) < 4.8 < float(high)
    assert (
        "Bias"
        not in bp.validate_draws(doubling_one(np.random.default_rng(0), 500), INDEPENDENT).notes
    )
