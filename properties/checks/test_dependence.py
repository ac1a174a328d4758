"""Batches, stretches of batches and whole epochs that come again."""

from itertools import combinations, permutations

import numpy as np
import pytest
from checks.tiny import (
    both_ways,
    close,
    counts,
    dealt,
    epochs,
    fed,
    in_units,
    is_quiet,
    random_lists,
    seeds,
    strongest,
    tally,
)

from batchproof.checks.check import SEEDS
from batchproof.checks.dependence import ADVICE, Echoes, Lags
from batchproof.checks.exchangeable import PILOT, OwnEchoes
from batchproof.checks.observations import Batches
from batchproof.findings import Finding, Remark
from batchproof.kinds.epochs.checks.crowding import MAX_LAG, Crowding
from batchproof.kinds.epochs.checks.epochs import Occasion
from batchproof.kinds.epochs.checks.same_order import SameOrder


def singles(items, n=1000):
    return Batches(np.array(items)[:, None], n)


def triples(lag):
    usable = Lags.USABLE[lag]
    return np.array([Lags.FIRST[lag][usable], Lags.LATER[lag][usable], Lags.FAR[usable]])


def test_no_draw_is_in_two_triples_of_one_lag():
    for index, lag in enumerate(Lags.LAGS):
        places = triples(index)
        assert len(np.unique(places)) == places.size > 0
        assert (places[1] - places[0] == lag).all()


@pytest.mark.parametrize("items", ["twice", "never twice"])
def test_lags_bet_on_near_repeats_against_far_ones(items):
    steps = np.random.default_rng(0).integers(1, 3, size=1000)
    items = steps.repeat(2)[:1000] if items == "twice" else steps.cumsum() % 3
    check = fed(Lags(), singles(items[:100]), singles(items[100:600]), singles(items[600:]))
    frames, scores = items[: 4 * Lags.FRAME].reshape(4, -1), []
    for index in range(len(Lags.LAGS)):
        first, later, far = (frames[:, places].ravel() for places in triples(index))
        values = 1.0 + (first == later) - (first == far)
        assert check.evidence()[[index]] == close(both_ways(tally(values, 2), *np.ones((2, 1))))
        scores.append((values - 1).sum() ** 2 / (((values - 1) ** 2).sum() + 1) / 2)
        rates = (first == later).mean(), (first == far).mean()
        found = check.finding(index)
        assert (found.seen, found.due, found.draws) == (*rates, 1000)
        assert f"again {index + 1} later" in found.what
    assert check.suspicion() == close(max(scores) - np.log(len(scores)))
    assert (found.kind, found.advice, "far later" in found.origin) == ("dependence", ADVICE, True)
    assert check.evidence()[0] > 0


def test_workers_that_share_a_seed_are_caught_at_their_lag():
    items = np.random.default_rng(0).integers(1000, size=(200, 3))
    assert is_quiet(fed(Lags(), singles(items.ravel())))
    assert "again 3 later" in strongest(fed(Lags(), singles(np.tile(items, 2).ravel()))).what


@pytest.mark.parametrize("likeliest", [0.001, 0.5])
def test_an_echo_must_be_too_long_to_be_chance(likeliest):
    length = Echoes(likeliest, wanted=10).length
    pairs = Echoes.REMEMBERED**2  # of stretches, at most
    assert pairs * likeliest**length < np.exp(-10) <= pairs * likeliest ** (length - 1)

    def after(copied):
        items = np.arange(300)
        items[200 : 200 + copied] = items[7 : 7 + copied]
        return fed(
            Echoes(likeliest, 10), singles(items[:2]), singles(items[2:150]), singles(items[150:])
        )

    assert after(length - 1).evidence() == [-np.inf]
    assert after(length).evidence() == close([-np.log(pairs * likeliest**length)])
    what = f"The {length} batches from draw 7 on come again from 200."
    assert after(length).finding(0) == Finding("dependence", what, advice=ADVICE)


def test_a_certain_batch_may_come_for_ever_and_memory_is_bounded(monkeypatch):
    assert fed(Echoes(1, 10), singles([0] * 500)).evidence() == [-np.inf]
    monkeypatch.setattr(Echoes, "REMEMBERED", 100)
    check = fed(Echoes(0.001, 10), singles(range(70)), singles(range(70, 140)), singles(range(70)))
    assert (len(check.keys), check.evidence()) == (100, [-np.inf])


def test_without_a_claim_the_likeliest_batch_is_bounded_from_the_first_draws():
    items = np.append(np.zeros(PILOT // 4, int), np.arange(1, PILOT - PILOT // 4 + 1))
    check = fed(OwnEchoes(0.001, wanted=10), singles(items[:-1]))
    assert check.length > Echoes.REMEMBERED
    fed(check, singles(items[-1:]))
    margin = (np.exp(-check.surprise) - 0.25) / 2
    assert 2 * np.exp(-2 * PILOT * margin**2) == close(0.001)
    assert check.length == Echoes(0.25 + 2 * margin, 10).length
    assert 10 < fed(check, singles(items)).evidence()[0] < 11


@seeds
@pytest.mark.parametrize("repeats", [False, True])
def test_crowding_totals_the_overlaps_within_each_epoch(seed, repeats):
    rng, lengths = np.random.default_rng(seed), [5, 1, 2, 30]
    lists = random_lists(rng, sum(lengths), 6, 3, repeats, ragged=True)
    check = Crowding(np.full(6, 0.5), 9, "a test", 0.01)
    values = np.zeros((4, len(check.expected)))
    for epoch, dense in enumerate(np.split(counts(lists, 6), np.cumsum(lengths)[:-1])):
        for a, b in combinations(range(len(dense)), 2):
            values[epoch, 0] += dense[a] @ dense[b] / (len(dense) * (len(dense) - 1) / 2)
            if b - a < values.shape[1]:
                is_nearest = ~dense[a + 1 : b].any(axis=0)
                values[epoch, b - a] += dense[a] * is_nearest @ dense[b] / (len(dense) - (b - a))
    check.add(in_units(lists, 6, lengths))
    assert (check.sums, check.squares) == (close(values.sum(0)), close((values**2).sum(0)))
    # Either of two batches may be one of those that are allowed to be wrong.
    assert (set(check.expected), check.slack[0]) == ({1.5}, close(2 * 0.01 * 9))


def test_crowding_is_a_fault_and_its_lack_is_not():
    def after(lists, allow=0.0):
        check = Crowding(np.full(8, 0.25), 2, "a test", allow)
        return fed(check, in_units(lists * 200, 8, [len(lists)] * 200))

    apart, twice = [[0, 1], [2, 3], [4, 5]], [[0, 1], [2, 3], [0, 1], [2, 3]]
    assert is_quiet(after(apart))
    assert after(apart).suspicion() < 0 < after(twice).suspicion()
    found = strongest(after(twice))
    assert (found.seen, found.due, found.limit, found.origin) == (2, 0.5, "at most ", "a test")
    assert "the one 2 later" in found.what
    assert "any two batches" in after(twice).describe(0)
    assert is_quiet(after(twice, allow=0.375))
    assert after(twice, allow=0.375).suspicion() < 0
    assert len(Crowding(np.full(9000, 1 / 9000), 1, "", 0).expected) == 1 + MAX_LAG


@pytest.mark.parametrize("allow", [0, 0.1])
@pytest.mark.parametrize("past", [1, 2, 3])
def test_a_bet_on_an_old_order_pays_one_on_average(allow, past):
    olds = [dealt(order, 2) for order in ([0, 1, 2, 3], [0, 2, 1, 3], [0, 3, 1, 2])][:past]
    before = fed(SameOrder(allow), epochs(olds, 4)).evidence()
    chunks = (epochs([*olds, dealt(order, 2)], 4) for order in permutations(range(4)))
    pays = np.exp([fed(SameOrder(allow), chunk).evidence() - before for chunk in chunks])
    assert pays.mean(axis=0) + allow * np.ptp(pays, axis=0) == close([1, 1])
    assert past == 3 or pays.max() > 1


ORDERS = [dealt(np.random.default_rng(seed).permutation(30), 3) for seed in range(4)]


def in_orders(which, occasions=None):
    return fed(SameOrder(0), epochs([ORDERS[at] for at in which], 30, occasions))


@pytest.mark.parametrize(
    ("which", "occasions", "words"),
    [
        ([0, 0, 0, 0], None, "Every epoch has the same order."),
        (
            [0, 0, 0],
            [Occasion(i, advice="a hint") for i in range(3)],
            "Every epoch has the same order: a hint",
        ),
        ([0, 1, 0, 1, 0, 1], None, "Epoch 5 has the order of epoch 3."),
        ([0, 1, 2, 3, 3, 3], None, "Epoch 5 has the order of epoch 4."),
        (
            [0, 0, 0],
            [Occasion(7, launch, launch) for launch in range(3)],
            "Loaders built with different randomness have the same epoch 7, whose order should",
        ),
        (
            [0, 0, 0],
            [Occasion(number, was_resumed=number > 0) for number in range(3)],
            "After resuming, epoch 2 has the order of epoch 1.",
        ),
    ],
)
def test_orders_that_come_again_are_explained(which, occasions, words):
    found = strongest(in_orders(which, occasions))
    assert (found.kind, found.what[: len(words)]) == ("same order", words)


def test_one_seed_that_comes_again_is_only_remarked_on():
    check = in_orders([0, 1, 0])
    assert check.evidence()[0] == close(np.log(0.5 * (0.5 + 0.5 / (2 * SEEDS / 8))))
    assert check.remarks() == [Remark("Came again", "epoch 2 has the order of epoch 0", -1)]
    assert in_orders([0, 1, 0, 1]).remarks()[0].text == "epoch 3 has the order of epoch 1"
    assert in_orders([0, 1, 2]).remarks() == in_orders([0, 0, 0, 0]).remarks() == []
    assert fed(SameOrder(0), epochs([dealt(range(4), 2)] * 2, 4)).remarks() == []


@pytest.mark.parametrize("allow", [0, 0.05])
def test_crowding_is_suspected_by_its_standard_errors(allow):
    chunk = in_units(([[0], [0]] * 3 + [[0], [1]]) * 10, 4, [2] * 40)
    check = fed(Crowding(np.full(4, 0.25), 1, "", allow), chunk)
    assert len(check.expected) > 4 * 4  # lags reach over several passes through the items
    variance = (0.75 * 0.25 + 1 / 40) / 40
    due = (0.75 - 0.25 - 2 * allow) ** 2 / variance / 2 - np.log(len(check.expected))
    assert check.suspicion() == close(due)


def test_an_order_that_is_likely_to_come_again_is_not_bet_on():
    assert (fed(SameOrder(0), epochs([dealt([0, 1], 1)] * 9, 2)).evidence() == 0).all()
