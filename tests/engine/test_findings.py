"""A finding says whose fault it is, and offers no cause that was not established."""

import numpy as np
import pytest
import samplers as s

import batchproof as bp

ONE = {"weights": np.arange(1.0, 41), "k": 4}


def on_ranks(epoch):
    def build(weights, k, rng, rank, ranks):
        return iter(epoch(weights, rng.spawn(ranks)[rank], rank))

    return bp.Epochs(build, ranks=3)


def by_weight(weights, rng):
    return s.inverse_cdf(weights, 40, rng)


def raises(weights, rng):
    raise KeyError("shard")


FAULTS = {
    "biased": lambda weights, rng: by_weight(weights**0.5, rng),
    "out of range": lambda weights, rng: by_weight(weights, rng) + 1,
    "of a wrong size": lambda weights, rng: by_weight(weights, rng).reshape(8, 5),
    "raising": raises,
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_the_rank_that_is_wrong_is_named(fault):
    loader = on_ranks(lambda w, rng, rank: (fault if rank == 2 else by_weight)(w, rng))
    report = bp.validate(loader, "multinomial", **ONE)
    assert report.verdict == "fail"
    assert "rank 2" in report.reason


def test_errors_on_two_ranks_do_not_cancel():
    def epoch(weights, rng, rank):
        tilt = np.where(np.arange(40) < 20, 1, -1) * 0.3 * (rank - 1)
        return by_weight(weights + tilt, rng)

    report = bp.validate(on_ranks(epoch), "uniform-with-replacement", **ONE)
    assert report.verdict == "fail"
    assert "of rank" in report.reason


def test_a_rank_that_is_stuck_is_named():
    loader = on_ranks(lambda w, rng, r: by_weight(w, np.random.default_rng(0) if r == 2 else rng))
    assert "rank 2" in bp.validate(loader, "multinomial", **ONE).reason


def test_ranks_that_share_a_seed_are_named():
    def build(weights, k, seed, rank, ranks):
        return iter(by_weight(weights, np.random.default_rng([seed, min(rank, 1)])))

    reason = bp.validate(bp.Epochs(build, ranks=3), "multinomial", **ONE).reason
    assert "ranks 1 and 2 gave the same batches" in reason


@pytest.mark.slow
def test_right_ranks_pass():
    bp.assert_follows(on_ranks(lambda w, rng, _: by_weight(w, rng)), "multinomial", **ONE)


def test_the_rare_group_that_is_wrong_is_named():
    labels = np.repeat([*"abcdefg", "rare"], [100] * 7 + [2])

    def sample(weights, k, rng):
        return s.inverse_cdf(weights * np.where(labels == "rare", 3, 1), k, rng)

    report = bp.validate(sample, "uniform-with-replacement", k=32, groups=labels)
    assert "'rare'" in report.reason
    assert report.notes["Groups"].startswith("'rare'")
    assert "group 'rare'" in report.notes["Bias"]


def test_a_pure_function_is_not_said_to_have_state():
    def favours_a_tenth(weights, k, rng):
        return rng.choice(len(weights) // 10, k, replace=False) * 7 % len(weights)

    report = bp.validate(favours_a_tenth, "uniform", weights=np.ones(5000), k=64)
    assert report.verdict == "fail"
    assert not any(word in str(report) for word in ("state", "seed?", "workers"))


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda w, k: list(range(len(w))), "order: `build` gave a sequence."),
        (lambda w, k: range(len(w)), "Every epoch has the same order.\n"),
    ],
)
def test_set_epoch_is_suggested_only_where_there_is_one(build, words):
    assert words in str(bp.validate(bp.Epochs(build), "shuffle", **ONE))


def test_the_replay_has_the_rule_and_the_groups():
    names = {"sample": s.permutation, "require": all, "groups": [0, 0, 1, 1]}
    report = bp.validate(**names, claim="uniform", k=2)
    assert eval(report.replay, {"bp": bp, **names}).reason == report.reason
