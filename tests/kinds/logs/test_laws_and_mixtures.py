"""Logs under a law of batches, and under a mixture."""

import re

import numpy as np
import pytest

import batchproof as bp

WEIGHTS = np.arange(1, 7)
SOURCES = np.repeat(["web", "code"], [30_000, 10_000])
MIXTURE = bp.Mixture(SOURCES, {"web": 0.5, "code": 0.5})


def record(folder, logs, first=0, epoch=None):
    for rank, log in enumerate(logs):
        with bp.Recorder(folder, rank=rank) as recorder:
            for step, items in enumerate(log, start=first):
                recorder.log(items, step=step, epoch=epoch and step // epoch)


@pytest.mark.parametrize("epoch", [None, 500])
@pytest.mark.parametrize("design", [bp.Multinomial, bp.Successive])
def test_a_few_long_epochs_are_judged_by_their_steps(tmp_path, design, epoch):
    record(tmp_path, [design(WEIGHTS, 2).sample(1000, rng=rank) for rank in (0, 1)], epoch=epoch)
    assert bp.validate_draws(tmp_path, design(WEIGHTS, 2), tolerance=0.1)
    assert not bp.validate_draws(tmp_path, design(WEIGHTS[::-1], 2), tolerance=0.1)
    report = bp.validate_draws(tmp_path, design(WEIGHTS, 2), tolerance=0.1, ranks=3)
    assert (report.verdict, "rank 2 has no log" in report.reason) == ("inconclusive", True)


def test_errors_of_two_ranks_that_cancel_are_not_pooled_into_a_pass():
    logs = np.random.default_rng(0).integers(6, size=(24, 400, 2))
    logs[3], logs[17] = logs[3] // 2, logs[17] // 2 + 3
    report = bp.validate_draws(logs, "uniform-with-replacement", n=6, tolerance=0.1)
    assert re.search(r"FAIL.*rank (3|17)", str(report))


def test_a_short_batch_within_a_rank_s_steps_fails():
    logs = [list(bp.Multinomial(WEIGHTS, 2).sample(100, rng=rank)) for rank in (0, 1)]
    logs[1][30] = logs[1][30][:1]
    reason = bp.validate_draws(logs, "multinomial", weights=WEIGHTS, ranks=2).reason
    assert reason.startswith("In step 30 of rank 1: The batch")


def test_every_batch_of_a_few_long_epochs_is_checked_for_its_form(monkeypatch):
    monkeypatch.setattr("batchproof.effort.ITEMS_OF_FEW_EPOCHS", 100)
    epochs = [np.random.default_rng(seed).permutation(1000).reshape(-1, 4) for seed in range(3)]
    assert bp.validate_draws(epochs, "uniform", n=1000).verdict == "inconclusive"
    epochs[1][7] = 5
    assert "repeats item 5" in bp.validate_draws(epochs, "uniform", n=1000).reason


@pytest.mark.parametrize("k", [None, 2])
def test_each_part_of_a_step_may_be_a_batch(tmp_path, k):
    with bp.Recorder(tmp_path) as recorder:
        for at, items in enumerate(bp.Uniform(6, 2).sample(3000, rng=0)):
            recorder.log(items, step=at // 2)
    assert bp.validate_draws(tmp_path, "uniform", n=6, k=k, tolerance=0.1)
    assert bp.validate_draws(tmp_path, "uniform", n=6, k=4).verdict == "fail"


def test_ranks_with_one_seed_fail_under_a_law():
    log = bp.Multinomial(WEIGHTS, 2).sample(1000, rng=0)
    assert bp.validate_draws(np.stack([log, log]), "multinomial", weights=WEIGHTS).verdict == "fail"


@pytest.mark.parametrize(("n", "k", "ranks", "steps"), [(191, 32, 3, 400), (10_001, 8, 2, 500)])
def test_padded_or_unfinished_shuffles_do_not_fail_as_uniform(n, k, ranks, steps):
    rng, size = np.random.default_rng(0), n + -n % (k * ranks)
    stream = np.concatenate(
        [np.resize(rng.permutation(n), size) for _ in range(steps * k * ranks // n + 1)]
    )
    logs = stream.reshape(-1, ranks, k)[:steps].swapaxes(0, 1)
    report = bp.validate_draws(logs, "uniform", n=n, ranks=ranks, tolerance=0.2)
    assert report.verdict == ("pass" if n < 1000 else "inconclusive")


VAST = 10**10
SLIVERS = {
    "none": lambda draws: draws,
    "the lower half": lambda draws: draws // 2,
    "even items": lambda draws: draws // 2 * 2,
    "a repeat in a batch": lambda draws: np.vstack([draws, np.full(32, 5)]),
    "batches that come again": lambda draws: np.vstack([draws[:1000]] * 2),
}


@pytest.mark.parametrize("fault", SLIVERS)
def test_a_law_on_far_more_items_than_were_drawn(fault):
    draws = SLIVERS[fault](np.random.default_rng(0).integers(VAST, size=(2000, 32)))
    report = bp.validate_draws(draws, "uniform", n=VAST)
    assert report.verdict == ("inconclusive" if fault == "none" else "fail")


def blend(seed, steps=1500, share=0.5):
    rng = np.random.default_rng(seed)
    web, code = rng.integers(30_000, size=(steps, 2)), rng.integers(30_000, 40_000, (steps, 2))
    return np.where(rng.random((steps, 2)) < share, web, code)


BLENDS = {
    "no source's share is off": [[blend(0), blend(1)], [blend(2), blend(3)]],
    "on rank 1, from step 1,": [[blend(0), blend(1)], [blend(2), blend(3, share=0.2)]],
    "of rank 0": [[blend(0), blend(0)]],
    "had come from step 500": [[blend(0)], [np.vstack([blend(0)[500:520], blend(1)])]],
    "had come from step 900 of rank 0": [[blend(0), np.vstack([blend(1)[:900], blend(0)[900:]])]],
    "after a restart are those of rank 0": [[blend(0), blend(1)], [blend(2), blend(2)]],
    "after a restart are those that it took before": [[blend(0)], [blend(1)], [blend(1)]],
}


@pytest.mark.parametrize("words", BLENDS)
def test_a_recorded_mixture(tmp_path, words):
    for restarts, logs in enumerate(BLENDS[words]):
        record(tmp_path, logs, first=1500 * restarts)
    report = bp.validate_draws(tmp_path, MIXTURE, tolerance=0.05)
    assert words in report.reason
    assert report.verdict == ("pass" if "no source" in words else "fail")


def test_a_stream_that_goes_round_is_no_replay_at_a_restart(tmp_path):
    stream = np.resize(np.column_stack([np.arange(50), 30_000 + np.arange(50)]), (3000, 2))
    record(tmp_path, [stream[:1510]])
    record(tmp_path, [stream[1510:]], first=1510)
    assert bp.validate_draws(tmp_path, MIXTURE, tolerance=0.05)


def test_far_ranks_that_copy_each_other():
    logs = np.stack([blend(rank % 32, steps=200) for rank in range(40)])
    assert "rank 32 takes" in bp.validate_draws(logs, MIXTURE).reason


def test_a_short_stream_says_how_many_steps_a_pass_takes():
    report = bp.validate_draws(blend(0, steps=300), MIXTURE)
    assert (report.verdict, report.reason[-7:]) == ("inconclusive", " steps.")


def test_a_pass_of_a_few_epochs_rests_on_every_step(monkeypatch):
    """Every second step is biased, and a sample of the steps would leave out just those."""
    monkeypatch.setattr("batchproof.effort.ITEMS_OF_FEW_EPOCHS", 39 * 200)
    rng = np.random.default_rng(0)
    options = {"n": 20, "ranks": 1, "tolerance": 0.4}
    epochs = [bp.Uniform(20, 2).sample(200, rng=rng) for _ in range(39)]
    assert bp.validate_draws([epochs], "uniform", **options)
    for epoch in epochs:
        epoch[1::2] = 0, 1
    assert bp.validate_draws([epochs], "uniform", **options).verdict == "fail"
