"""Recorded runs: restarts, parts of epochs, gaps, worlds that change, and sizes."""

import tracemalloc

import numpy as np
import pytest

import batchproof as bp

N, K = 400, 4


def order(epoch, n=N):
    return np.random.default_rng(epoch).permutation(n)


def batch(step, rank, ranks=2):
    epoch, place = divmod(step, N // (K * ranks))
    return order(epoch).reshape(-1, ranks, K)[place, rank]


def record(folder, steps, items=batch, ranks=(0, 1), epochs=True):
    for rank in ranks:
        with bp.Recorder(folder, rank=rank) as recorder:
            for step in steps:
                recorder.log(items(step, rank), step=step, epoch=step // 50 if epochs else None)


def judged(folder, claim="training", **options):
    return bp.validate_draws(folder, claim, n=N, **options)


@pytest.mark.parametrize("epochs", [True, False])
def test_restarts_replace_what_they_rolled_back_and_are_listed(tmp_path, epochs):
    for steps in range(70), range(60, 65), range(40, 100), range(100, 120):
        record(tmp_path, steps, epochs=epochs)
    report = judged(tmp_path)
    assert "every item came exactly once in each whole epoch" in report.reason
    assert "Epoch 2 is unfinished, with 160 items (40%)" in report.reason
    assert report.notes["Restarts"] == (
        "at step 40, which replaced 25 steps; at step 60, which replaced 10 steps; at step 100"
    )


@pytest.mark.parametrize("epochs", [True, False])
@pytest.mark.parametrize(("shift", "words"), [(-10, "came twice"), (10, "never came")])
def test_a_restart_at_the_wrong_place(tmp_path, epochs, shift, words):
    record(tmp_path, range(70), epochs=epochs)
    record(tmp_path, range(60, 160), lambda step, rank: batch(step + shift, rank), epochs=epochs)
    report = judged(tmp_path)
    assert (report.verdict, report.finding.place) == ("fail", "epoch 1, resumed after 10 steps")
    assert words in report.reason


def test_an_epoch_that_begins_again_is_not_taken_for_a_short_one(tmp_path):
    record(tmp_path, range(80), epochs=False)
    record(tmp_path, range(70, 140), lambda step, rank: batch(step - 20, rank), epochs=False)
    assert judged(tmp_path).finding.place == "epoch 1, resumed after 20 steps"


def test_a_finding_names_steps_as_the_log_does(tmp_path):
    record(tmp_path, range(55, 90), lambda step, rank: batch(60 if step == 80 else step, rank))
    assert "at step 60 of rank" in (reason := judged(tmp_path).reason)
    assert "at step 80 of rank" in reason


def test_the_parts_of_a_step_are_one_batch(tmp_path):
    with bp.Recorder(tmp_path) as recorder:
        for part, items in enumerate(order(0).reshape(-1, 2)):
            recorder.log(items, step=part // 4)
    assert judged(tmp_path, "shuffle").notes["Read as"] == "epochs of 50 batches"


@pytest.mark.parametrize("epochs", [True, False])
@pytest.mark.parametrize("is_right", [True, False])
def test_steps_that_are_accumulated_across_the_ends_of_epochs(tmp_path, epochs, is_right):
    calls = [(e, items) for e in range(3) for items in order(e)[:399].reshape(-1, 7)]
    with bp.Recorder(tmp_path) as recorder:
        for at, (epoch, items) in enumerate(calls if is_right else calls[:80] + calls[74:]):
            recorder.log(items, step=at // 2, epoch=epoch if epochs else None)
    assert judged(tmp_path, "shuffle").verdict == ("pass" if is_right else "fail")


def test_repeats_long_before_the_end_of_an_unfinished_epoch_are_no_padding(tmp_path):
    record(
        tmp_path, range(20), lambda step, rank: batch(3 if (step, rank) == (19, 1) else step, rank)
    )
    report = judged(tmp_path)
    assert (report.verdict, "well before the end" in report.reason) == ("inconclusive", True)


def test_an_epoch_of_the_stated_length_is_whole(tmp_path):
    record(tmp_path, range(49))
    assert judged(tmp_path, "each-once")
    assert "8 items never came" in judged(tmp_path, "each-once", epoch=49).reason


def test_one_world_pads_its_epochs_and_the_next_drops_items(tmp_path, monkeypatch):
    stream = np.concatenate([np.resize(order(e), 416 if e < 2 else 396) for e in range(4)])
    launch(tmp_path, monkeypatch, 8, range(26), stream, 0, is_told=True)
    launch(tmp_path, monkeypatch, 3, range(26, 92), stream, 832, is_told=True)
    assert judged(tmp_path).draws == 4


@pytest.mark.parametrize(
    ("starts", "words"),
    [((0, 0), "a new epoch wherever the steps begin again"), ((0, 30), "which replaced 70 steps")],
)
def test_steps_that_go_back_in_one_recorder(tmp_path, starts, words):
    with bp.Recorder(tmp_path) as recorder:
        for turn, start in enumerate(starts):
            for step in range(start, 100):
                recorder.log(batch(step + 100 * turn * (not start), 0, ranks=1), step=step)
    assert words in str(report := judged(tmp_path))
    assert report


@pytest.mark.parametrize("epochs", [True, False])
@pytest.mark.parametrize(
    ("launches", "words"),
    [
        ([(range(100), [0])], "rank 1 has no log"),
        ([(range(70), [0, 1]), (range(60, 90), [0])], "rank 1 has nothing from step 60 to step 89"),
        ([(range(70), [0, 1]), (range(60, 160), [0])], "rank 1 has nothing from step 60"),
        ([(range(30), [0, 1]), (range(40, 100), [0, 1])], "between step 29 and step 40"),
        ([(range(50), [0, 1]), (range(100, 150), [0, 1])], "between step 49 and step 100"),
    ],
)
def test_what_is_missing_is_named(tmp_path, launches, words, epochs):
    for steps, ranks in launches:
        record(tmp_path, steps, ranks=ranks, epochs=epochs)
    report = judged(tmp_path, ranks=2)
    assert report.verdict == "inconclusive"
    assert words in report.reason


def test_a_repeat_fails_beside_a_missing_rank(tmp_path):
    record(
        tmp_path, range(100), lambda step, rank: batch(step, 0, ranks=4), ranks=[0, 2], epochs=False
    )
    assert judged(tmp_path, ranks=4).verdict == "fail"


def launch(folder, monkeypatch, ranks, steps, stream, start, is_told):
    for rank in range(ranks):
        monkeypatch.setenv("RANK", str(rank))
        monkeypatch.setenv("WORLD_SIZE", str(ranks))
        with bp.Recorder(folder, rank=None if is_told else rank) as recorder:
            for at, step in enumerate(steps):
                recorder.log(stream[start + (at * ranks + rank) * K :][:K], step=step)


def test_a_world_of_which_only_rank_0_logs_is_no_pass(tmp_path, monkeypatch):
    launch(tmp_path, monkeypatch, 2, range(10), order(0), 0, is_told=True)
    (tmp_path / "rank-1.attempt-0.jsonl").unlink()
    assert "rank 1 has no log" in judged(tmp_path).reason


@pytest.mark.parametrize("is_told", [True, False])
@pytest.mark.parametrize(("old", "new"), [(4, 2), (2, 4)])
@pytest.mark.parametrize("is_right", [True, False])
def test_a_restart_onto_another_world(tmp_path, monkeypatch, old, new, is_told, is_right):
    stream = np.concatenate([order(epoch) for epoch in range(5)])
    launch(tmp_path, monkeypatch, old, range(15), stream, 0, is_told)
    start = 10 * K * (old if is_right else 1)
    launch(tmp_path, monkeypatch, new, range(10, 100), stream, start, is_told)
    assert judged(tmp_path).verdict == ("pass" if is_right else "fail")


def test_an_unfinished_epoch_in_the_order_of_the_last_is_no_pass(tmp_path):
    record(tmp_path, range(95), lambda step, rank: batch(step % 50, rank))
    report = judged(tmp_path)
    assert report.verdict == "inconclusive"
    assert "same order" in report.reason
    record(tmp_path, range(95, 130), lambda step, rank: batch(step % 50, rank))
    assert judged(tmp_path).follows == "each-once"


def test_an_epoch_that_ends_as_the_one_begun_before_the_log_is_no_pass(tmp_path):
    record(tmp_path, range(5, 100), lambda step, rank: batch(step % 50, rank))
    assert "same order" in judged(tmp_path).reason


def test_an_order_is_not_taken_for_its_inverse():
    orders = [order(0, 30), np.argsort(order(0, 30))] * 2
    assert (
        "epoch 3 has the order of epoch 1"
        in str(bp.validate_draws(np.reshape(orders, (-1, 1)), "training", n=30)).lower()
    )


def test_one_epoch_says_nothing_of_a_changing_order(tmp_path):
    record(tmp_path, range(50))
    assert "The order was not checked" in judged(tmp_path).reason


VAST = 10**10
SLIVERS = {
    "random": lambda rng: rng.choice(VAST, 32_000, replace=False),
    "in order": lambda rng: np.arange(32_000) * (VAST // 32_000),
    "two shards": lambda rng: rng.permutation(
        np.append(np.arange(16_000), VAST - 1 - np.arange(16_000))
    ),
}


@pytest.mark.parametrize("name", SLIVERS)
def test_a_sliver_of_a_vast_epoch_must_look_shuffled(name):
    log = SLIVERS[name](np.random.default_rng(0)).reshape(-1, 32)
    tracemalloc.start()
    report = bp.validate_draws(log, "shuffle", n=VAST)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert report.verdict == ("pass" if name == "random" else "inconclusive")
    assert peak < 200 * log.nbytes


@pytest.mark.parametrize("is_mixed", [True, False])
def test_the_mixing_of_a_long_log_is_tested_on_a_sample(monkeypatch, is_mixed):
    monkeypatch.setattr("batchproof.effort.MIXED_ITEMS", 4000)
    noise = np.random.default_rng(0).random((4, 20_000)) * (1e9 if is_mixed else 5000)
    log = np.argsort(np.arange(20_000) + noise).reshape(-1, 50)
    assert bp.validate_draws(log, "shuffle", n=20_000).verdict == ("pass" if is_mixed else "fail")


def test_the_users_rule_and_an_index_out_of_range(tmp_path):
    record(tmp_path, range(60))
    assert (
        "breaks the required rule" in judged(tmp_path, require=lambda items: 7 not in items).reason
    )
    record(tmp_path, [60], lambda step, rank: [N * rank])
    assert "In step 60 of rank 1: The batch [400] has 400" in judged(tmp_path).reason


def test_an_array_is_of_ranks_unless_it_may_be_of_epochs():
    assert "on each of 2 ranks" in str(judged(order(0).reshape(2, -1, K)))
    with pytest.raises(bp.InputError, match="give ranks=2"):
        judged(np.stack([order(0), order(1)]).reshape(2, -1, K))


def test_ranks_of_unknown_shards_are_asked_for_their_epochs():
    shards = [np.split(order(epoch), [248]) for epoch in range(3)]
    logs = [np.concatenate(own).reshape(-1, K)[:-20] for own in zip(*shards, strict=True)]
    with pytest.raises(bp.InputError, match="Log the epoch"):
        judged(logs, "each-once", ranks=2)
