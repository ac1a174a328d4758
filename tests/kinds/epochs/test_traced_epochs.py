"""The exact law of a small loader's epoch."""

import numpy as np
import pytest

import batchproof as bp

pytestmark = pytest.mark.usefixtures("briefly_confirmed")


def shuffled(stuck=0.0):
    """With probability `stuck`, item 0 comes first."""

    def build(weights, k, seed):
        rng, n = np.random.default_rng(seed), len(weights)
        order = [0, *rng.permutation(n - 1) + 1] if rng.random() < stuck else rng.permutation(n)
        return iter(np.reshape(order, (-1, k)))

    return bp.Epochs(build)


@pytest.mark.parametrize("law", ["shuffle", "uniform"])
def test_a_slight_bias_at_one_place_fails(law):
    options = {"weights": np.ones(3), "k": 1, "tolerance": 0.2}
    right, wrong = (bp.validate(shuffled(stuck), law, **options) for stuck in (0, 0.003))
    assert (right.verdict, right.method) == ("pass", "exact")
    assert (wrong.verdict, wrong.method) == ("fail", "exact")
    assert wrong.finding.place == "the first batch of an epoch"
    assert wrong.distance == pytest.approx(0.003 * (1 - 1 / len(wrong.counterexample.weights)))


def test_a_shuffle_with_every_item_at_every_place_alike_may_still_fail():
    def build(weights, k, rng):
        is_rotated = rng.random() < 0.02
        return iter(np.roll([0, 1, 2], rng.integers(3)) if is_rotated else rng.permutation(3))

    report = bp.validate(bp.Epochs(build), "shuffle", weights=np.ones(3), k=1)
    assert (report.verdict, report.method) == ("fail", "exact")
    assert report.distance == pytest.approx(0.01)
    assert report.reason.startswith("The probability of the epoch")


@pytest.mark.parametrize("last", ["short", "dropped", "padded"])
def test_a_right_shuffle_may_fill_its_last_step_in_any_way(last):
    def build(weights, k, rng):
        order = rng.permutation(3).tolist()
        return iter({"short": order, "dropped": order[:2], "padded": [*order, order[0]]}[last])

    report = bp.validate(bp.Epochs(build), "shuffle", weights=np.ones(3), k=2)
    assert (report.verdict, report.method) == ("pass", "exact")


def test_epochs_of_masks_with_empty_batches_are_traced():
    coins = bp.Epochs(lambda weights, k, rng: iter(rng.random((2, 2)) < 0.5))
    report = bp.validate(coins, "bernoulli", weights=[1, 1], k=1, tolerance=0.2)
    assert (report.verdict, report.method) == ("pass", "exact")


def test_a_first_epoch_that_a_fixed_seed_decides_is_not_taken_for_the_law():
    class Loader:
        def __init__(self, weights, k, rng):
            self.rng, self.own = rng, np.random.default_rng(0)

        def __iter__(self):
            is_rare = self.own.random() < 0.001
            yield [2 if is_rare else self.rng.integers(2)]

    options = {"weights": [0.4995, 0.4995, 0.001], "k": 1, "tolerance": 0.2}
    report = bp.validate(bp.Epochs(Loader), "multinomial", **options)
    assert (report.verdict, report.method) == ("pass", "statistical")
    assert "not start from a seed" in report.notes["No exact law"]


def test_a_data_loader_is_traced():
    data = pytest.importorskip("torch.utils.data")
    loader = bp.Epochs(lambda weights, k: data.DataLoader(range(len(weights)), k, shuffle=True))
    report = bp.validate(loader, "shuffle", weights=np.ones(3), k=1)
    assert (report.verdict, report.method) == ("pass", "exact")


def naive(weights, k, rng):
    """Swaps each item with any other, which gives nⁿ ways to n! orders."""
    order = list(range(len(weights)))
    for place, other in enumerate(rng.integers(len(order), size=len(order))):
        order[place], order[other] = order[other], order[place]
    return iter(order)


@pytest.mark.slow
@pytest.mark.parametrize(("n", "k"), [(4, 1), (4, 2), (5, 1), (5, 2), (7, 3), (12, 4), (20, 4)])
def test_the_naive_shuffle_fails_at_a_fixed_size(n, k):
    assert bp.validate(bp.Epochs(naive), "shuffle", weights=np.ones(n), k=k).verdict == "fail"


@pytest.mark.parametrize(("n", "rate"), [(4, 0.01), (300, 1)])
def test_the_order_within_a_batch_counts_if_it_is_claimed(n, rate):
    lengths = np.random.default_rng(0).random(n)

    def sorting(rate):
        def build(weights, k, rng):
            batches = rng.permutation(n).reshape(-1, k)
            by_length = np.take_along_axis(batches, lengths[batches].argsort(), axis=1)
            return iter(by_length if rng.random() < rate else batches)

        return bp.Epochs(build)

    options = {"weights": np.ones(n), "k": 2}
    assert bp.validate(sorting(rate), "shuffle", **options)
    assert bp.validate(sorting(0), "shuffle", ordered=True, **options)
    assert bp.validate(sorting(rate), "shuffle", ordered=True, **options).verdict == "fail"
    with pytest.raises(bp.InputError, match="about a random order"):
        bp.validate(sorting(0), "each-once", ordered=True, **options)
