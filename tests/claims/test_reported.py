"""What a sampler says of its own batches: the values, their factor, and independence."""

from itertools import count, cycle, permutations

import buffers as b
import numpy as np
import pytest

import batchproof as bp
from batchproof.checks.exchangeable import OwnCatchingUp, OwnOverlaps
from batchproof.checks.observations import Batches

QUICK = {"inputs": bp.Inputs(max_n=8), "tolerance": 0.06, "seconds": 600}


def with_values(design, values):
    def build(weights, k, rng):
        made = design(weights, k)
        return made, rng, values(weights, k, made.inclusion())

    def draw(state):
        made, rng, reported = state
        batch = made.sample(rng=rng)
        return batch, reported(batch)

    return bp.Stateful(build, draw)


@pytest.mark.parametrize(
    ("claim", "values"),
    [
        ("reported-probabilities", lambda w, k, real: lambda b: w[b] / w.sum()),
        ("reported-inclusion", lambda w, k, real: lambda b: k * w[b] / w.sum()),
        (
            bp.Reported("weights", beta=0.4),
            lambda w, k, real: lambda b: (w[b] / w[b].min()) ** -0.4,
        ),
    ],
)
def test_reported_values(claim, values):
    assert bp.validate(
        with_values(bp.Multinomial, values), claim, **QUICK | {"inputs": bp.Inputs(max_n=70)}
    )
    report = bp.validate(with_values(bp.Successive, values), claim, **QUICK)
    assert "Against what the sampler reports" in report.reason


def test_reported_values_that_change():
    calls = count(1)
    sample = with_values(
        bp.Multinomial, lambda w, k, real: lambda b: real[b] * (1 + next(calls) % 2)
    )
    assert "changes from batch to batch" in bp.validate(sample, "reported-inclusion").reason


def independent(n, k, rng):
    while True:
        yield rng.integers(n, size=k)


def shuffled_passes(n, k, rng):
    while True:
        yield from rng.permutation(n).reshape(-1, k)


def a_long_cycle(n, k, rng):
    return cycle(rng.integers(n, size=(700, k)))


def keeps_an_item_of_the_last_batch(n, k, rng):
    batch = rng.integers(n, size=k)
    while True:
        batch = np.append(rng.integers(n, size=k - 1), batch[0])
        yield batch


def balanced_blocks(n, k, rng):
    while True:
        yield from rng.permutation(np.arange(60 * k) % n).reshape(-1, k)


def reporting_equal_values(stream):
    def build(weights, k, rng):
        return ((batch, np.full(k, 1 / len(weights))) for batch in stream(len(weights), k, rng))

    return bp.Stateful(build, next)


@pytest.mark.parametrize("claim", ["reported-probabilities", "reported-weights"])
@pytest.mark.parametrize(
    ("stream", "n", "k"),
    [
        (shuffled_passes, 20_000, 100),
        (a_long_cycle, 4, 2),
        (keeps_an_item_of_the_last_batch, 1000, 32),
        (balanced_blocks, 4, 2),
    ],
)
def test_true_values_do_not_excuse_dependent_batches(stream, n, k, claim):
    at = {"weights": np.ones(n), "k": k, "seconds": 600}
    report = bp.validate(reporting_equal_values(stream), claim, **at)
    assert report.finding.kind in ("dependence", "scatter")
    assert bp.validate(reporting_equal_values(independent), claim, **at, tolerance=0.05)


@pytest.mark.parametrize("kind", [OwnOverlaps, OwnCatchingUp])
def test_forecasts_are_exact_over_all_orders_of_a_lot(kind):
    rows = np.array([[0, 1], [0, 0], [1, 9], [8, 9], [0, 9]])
    check = kind(10, 2, allow=0)
    for order in permutations(range(5)):
        check.add(Batches(rows[list(order)], 10))
    assert np.all(check.expected > 10)
    assert check.seen == pytest.approx(check.expected)


@pytest.mark.parametrize("claim", ["reported-probabilities", "reported-weights"])
def test_an_error_that_is_scattered_over_many_items(claim):
    def build(weights, k, rng):
        design = bp.Multinomial(1 + 0.4 * rng.integers(2, size=len(weights)), k)
        return ((design.sample(rng=rng), np.full(k, 1 / len(weights))) for _ in count())

    report = bp.validate(bp.Stateful(build, next), claim, weights=np.ones(20_000), k=64)
    assert (report.finding.kind, report.draws < 3000) == ("scatter", True)


@pytest.mark.parametrize(
    ("kind", "over", "claimed", "words"),
    [
        (b.Ring, "batch", "batch", "At most"),
        (b.Ring, "buffer", "buffer", "At most"),
        (b.Ring, "batch", "buffer", "changes from batch to batch"),
        (b.Ring, "buffer", "batch", "largest weight in a batch"),
        (b.KeepsTheSmallestWeightEver, "buffer", "buffer", "largest weight of any item"),
        (b.KeepsTheSmallestWeightEver, "buffer", None, "At most"),
    ],
)
def test_the_factor_that_weights_share(kind, over, claimed, words):
    sample = b.as_buffer(kind, f"with_weights_over_the_{over}")
    claim = bp.Reported("weights", beta=0.4, normalised=claimed)
    report = bp.validate(sample, claim, weights=[1, 2, 5], k=2, tolerance=0.1)
    assert words.lower() in report.reason.lower()


@pytest.mark.parametrize(("factor", "verdict"), [(1, "pass"), (0.9, "fail"), (1.1, "fail")])
def test_the_buffers_factor_where_some_item_is_never_drawn(factor, verdict):
    sample = with_values(bp.Multinomial, lambda w, k, real: lambda batch: factor / w[batch])
    claim = bp.Reported("weights", normalised="buffer")
    assert bp.validate(sample, claim, weights=[0, 1, 2], k=1, tolerance=0.05).verdict == verdict


@pytest.mark.slow
def test_a_pass_names_the_items_that_never_came():
    sample = b.as_buffer(b.NeverDrawsTheLastSlotWhenFull, "with_weights_over_the_batch")
    at = {"weights": [1, 2, 3], "k": 2, "tolerance": 0.1}
    report = bp.assert_follows(sample, bp.Reported("weights", beta=0.4), **at)
    assert report.notes["Never drawn"].startswith("[2] of 3 items")
    right = b.as_buffer(b.Ring, "with_weights_over_the_batch")
    assert "Never drawn" not in bp.validate(right, bp.Reported("weights", beta=0.4), **at).notes


def test_a_factor_is_refused_where_there_is_none():
    with pytest.raises(bp.InputError, match='Only "weights"'):
        bp.Reported("inclusion", normalised="batch")
    with pytest.raises(bp.InputError, match='"batch" or "buffer"'):
        bp.Reported("weights", normalised=True)
