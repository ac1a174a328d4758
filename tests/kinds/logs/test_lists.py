"""Saved epochs: in Python and on the command line, flat or nested, for one rank or several."""

import numpy as np
import pytest

import batchproof as bp

N, K = 103, 4


def log_of(orders):
    return [order[start : start + K] for order in orders for start in range(0, len(order), K)]


def orders(epochs, kept=N):
    rng = np.random.default_rng(0)
    return [np.resize(rng.permutation(N), kept) for _ in range(epochs)]


def judged(draws, claim, **options):
    return bp.validate_draws(draws, claim, weights=np.ones(N), k=K, **options)


@pytest.mark.parametrize("epochs", [1, 3, 26])
@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("kept", ["all", "padded", "dropped"])
def test_the_epochs_of_a_flat_log_are_found(epochs, ranks, kept):
    length = {"all": N + (ranks > 1), "padded": 104, "dropped": 100 if ranks == 1 else 96}[kept]
    logs = [log_of(order[rank::ranks] for order in orders(epochs, length)) for rank in range(ranks)]
    report = judged(logs, "shuffle", ranks=ranks)
    assert (report.verdict, report.draws) == ("pass", epochs)
    assert "That speaks of th" in report.reason
    is_a_part = epochs == 1 and length < N
    assert bool(judged(logs, "each-once", ranks=ranks)) == (length == N or is_a_part)
    if is_a_part:  # as a list of epochs, it is whole
        assert "never came" in judged([[log] for log in logs], "each-once", ranks=ranks).reason


def test_nested_epochs_and_a_dictionary_of_ranks():
    assert judged([log_of([order]) for order in orders(3)], "shuffle").draws == 3
    assert judged({r: log_of(order[r::2] for order in orders(3)) for r in (0, 1)}, "each-once")


def test_logs_of_ranks_are_not_taken_for_epochs():
    with pytest.raises(bp.InputError, match="ranks=2"):
        judged([log_of(order[rank::2] for order in orders(1)) for rank in (0, 1)], "shuffle")


def test_ranks_that_take_unequal_steps():
    logs = [log_of(order[:56] for order in orders(4)), log_of(order[56:] for order in orders(4))]
    assert "would wait for rank 1" in judged(logs, "shuffle", ranks=2).reason


def test_the_same_order_each_epoch():
    assert "Every epoch has the same order" in judged(log_of(orders(1) * 5), "shuffle").reason


@pytest.mark.parametrize(("epochs", "verdict"), [(1, "inconclusive"), (3, "fail")])
def test_a_few_epochs_that_are_barely_mixed_are_no_pass(epochs, verdict):
    rng = np.random.default_rng(0)
    log = log_of(np.argsort(np.arange(2000) + 200 * rng.random(2000)) for _ in range(epochs))
    report = bp.validate_draws(log, "shuffle", weights=np.ones(2000), k=K)
    assert report.verdict == verdict
    assert "only locally mixed" in report.reason


def test_shuffled_epochs_are_recognised_under_a_law():
    log = log_of(orders(1500))
    report = bp.validate_draws(log, bp.Uniform(N, K))
    assert (report.verdict, report.notes["Read as"]) == ("pass", "epochs of 26 batches")
    assert bp.validate_draws(log_of(orders(300, 100)), bp.Uniform(N, K), epoch=1).verdict == "fail"


@pytest.mark.parametrize(("law", "status"), [("shuffle", 0), ("each-once", 1)])
def test_the_command_takes_a_file_for_each_rank(command, tmp_path, law, status):
    for rank in 0, 1:
        log = log_of(order[rank::2] + 1 for order in orders(5, N + 1))
        (tmp_path / f"{rank}.csv").write_text("\n".join(",".join(map(str, row)) for row in log))
    done = command("validate", "--draws=0.csv", "--draws=1.csv", "--law", law, "-n", N, "--json")
    assert done.returncode == status, done.stderr
    assert "on each of 2 ranks" in done.json["notes"]["Read as"]


def test_tensors():
    torch = pytest.importorskip("torch")
    assert bp.validate_draws(log_of(map(torch.tensor, orders(3))), "shuffle", weights=np.ones(N))


def test_a_rank_whose_log_ends_early_is_named():
    logs = [log_of(order[rank::2] for order in orders(9, N + 1)) for rank in (0, 1)]
    assert "Epoch 8 is unfinished" in judged([logs[0], logs[1][:-2]], "shuffle", ranks=2).reason
    report = judged([logs[0], logs[1][:26]], "shuffle", ranks=2)
    assert report.verdict == "inconclusive"
    assert "rank 1 has nothing from step 26 to step 116" in report.reason


def test_ranks_whose_steps_vary_from_epoch_to_epoch():
    logs = [
        [part for e, order in enumerate(orders(6)) for part in np.array_split(order[r::2], 5 + e)]
        for r in (0, 1)
    ]
    assert judged(logs, "each-once", ranks=2).draws == 6


def test_regular_short_batches_end_the_epochs_of_any_law():
    log = log_of(np.random.default_rng(0).integers(N, size=(40, N)))
    report = judged(log, "uniform-with-replacement", tolerance=0.2)
    assert (report.verdict, report.notes["Read as"]) == ("pass", "without 40 short last batches")
    log[30] = log[30][:-1]
    assert "where 4 are expected" in judged(log, "uniform-with-replacement").reason


def test_a_log_numbered_from_one_gets_a_hint():
    assert "numbered from 1" in judged(log_of(order + 1 for order in orders(2)), "shuffle").reason


def test_one_epoch_that_comes_again_is_noted():
    epochs = orders(300)
    epochs[150] = epochs[149]
    assert "epoch 150 has the order of epoch 149" in str(judged(log_of(epochs), "shuffle"))


def test_draws_that_come_in_one_reused_array_or_as_columns():
    design = bp.Uniform(5, 2)
    draws, reused = design.sample(3000, rng=0), np.empty(2, dtype=int)

    def into_one_array():
        for reused[:] in draws:
            yield reused

    assert bp.validate_draws(into_one_array(), design, tolerance=0.1)
    assert bp.validate_draws(draws[..., None].tolist(), design, tolerance=0.1)
