"""Each forecast is the true mean of its score, whatever came before."""

from copy import deepcopy
from itertools import permutations

import numpy as np
import pytest
from checks.tiny import (
    batches,
    close,
    counts,
    fed,
    is_quiet,
    random_lists,
    seeds,
    strongest,
    tally,
)

from batchproof.checks.exchangeable import ORIGIN, OwnCatchingUp, OwnOverlaps
from batchproof.checks.forecasts import FEW, OVERLAPPING, CatchingUp, Overlaps, Scatter
from batchproof.checks.observations import Batches


@pytest.mark.parametrize("allow", [0, 0.02])
def test_scores_are_bet_on_in_units_of_their_forecast(allow):
    rng, check = np.random.default_rng(0), CatchingUp(np.ones(2), 2, "", allow)
    scores, means = rng.uniform(-2, 6, size=(1, 300)), rng.uniform(-0.9, 2, size=(1, 300))
    for part in slice(FEW - 1), slice(FEW - 1, FEW), slice(FEW, None):
        check.record(scores[:, part], means[:, part], -1, 7, np.array([2.0]))
        excess = (np.maximum(scores, -1) - means - 7 * allow)[0, : part.stop]
        variance = 2 if check.draws < FEW else excess @ excess
        assert check.suspicion() == close(excess.sum() ** 2 / (variance + 1) / 2)
    payments = 1 + excess / np.maximum(means[0] + 7 * allow + 1, 1)
    assert check.evidence() == close(tally(payments, 1e100).against_at_most(np.ones(1)))
    assert check.evidence() > 0


@pytest.mark.parametrize("kind", [Scatter, Overlaps, CatchingUp])
@pytest.mark.parametrize("n", [3, 8, 40])
@pytest.mark.parametrize("allow", [0, 0.05])
def test_the_next_batch_gains_nothing_on_average(kind, n, allow):
    rng = np.random.default_rng(n)
    lists = [*random_lists(rng, 9, n, 2, repeats=True), [n - 1], [0, 0], []]
    chances = rng.dirichlet(np.ones(12))
    check = kind(chances @ counts(lists, n), 2, "", allow)
    for size in 3, 1, 20:
        check.add(batches([lists[at] for at in rng.integers(12, size=size)], n))
        gains = np.array([fed(deepcopy(check), batches([b], n)).gains for b in lists]) - check.gains
        assert gains.min() >= -1 - 1e-9
        # The worst law that is allowed moves mass from the least gain to the largest.
        assert (chances @ gains + allow * np.ptp(gains, axis=0) <= 1e-9).all()
        assert allow or chances @ gains == close(0 * check.gains)


@seeds
def test_overlaps_are_counted_in_each_window(seed):
    rng, inclusion = np.random.default_rng(seed), np.append(np.linspace(0.02, 0.08, 30), 0)
    lists = [[5], [5], *random_lists(rng, 58, 30, 3, repeats=True, ragged=True)]
    check = Overlaps(inclusion, 3, "a test", 0)
    at_once = fed(deepcopy(check), batches(lists, 31))
    fed(check, batches(lists[:2], 31), batches(lists[2:25], 31), batches(lists[25:], 31))
    assert check.windows.tolist() == [1, 4, 16]  # a pass over the items takes 20 batches
    for index, (window, name) in enumerate([(1, "one"), (4, "4"), (16, "16")]):
        recent = np.array(
            [counts(lists, 31)[max(t - window, 0) : t].any(axis=0) for t in range(60)]
        )
        seen, due = (counts(lists, 31) * recent).sum() / 60, (recent @ inclusion).mean()
        assert check.excess[[index, index + 3]] == close([60 * (seen - due), 60 * (due - seen)])
        assert at_once.usual_variance[[index, index + 3]] == close([60 * due * (1 - due / 3)] * 2)
        for found in check.finding(index), check.finding(index + 3):
            assert found.what.endswith(f"the {name} before it")
            assert [found.seen, found.due, found.draws] == close([seen, due, 60])
            assert (found.kind, found.origin) == ("dependence", "a test")


@pytest.mark.parametrize(("n", "bins"), [(8, 8), (9, 4), (20, 4)])
def test_what_has_fallen_behind_is_counted(n, bins):
    rng = np.random.default_rng(0)
    lists, inclusion = random_lists(rng, 30, n, 3, ragged=True), rng.uniform(0.1, 0.2, n)
    check = fed(CatchingUp(inclusion, 3, "a test", 0), batches(lists[:9], n), batches(lists[9:], n))
    members = np.eye(bins)[np.arange(n) * bins // n]
    dense, means = counts(lists, n) @ members, inclusion @ members
    behind = np.array([dense[:t].sum(axis=0) < t * means for t in range(30)])
    found, due = check.finding(0), behind @ means
    assert [found.seen, found.due, found.draws] == close(
        [(behind * dense).sum() / 30, due.mean(), 30]
    )
    assert (found.kind, found.origin) == ("dependence", "a test")
    assert ("too seldom" in found.what, "too even" in found.advice) == (True, True)
    assert check.usual_variance == close([due @ (1 - due / 3)])


def test_items_that_came_too_often_are_scored_up_and_counted():
    inclusion, past = np.array([0.5, 0.5, 0.9, 0.1]), batches([[0, 2]] * 7 + [[0, 1]] * 3, 4)
    check = fed(Scatter(inclusion, 2, "a test", 0), past)
    scores = check.scores()
    errors = np.array([5 / 6, -2 / 6, -2 / 10, -1 / 2])  # over the expected count, plus one
    assert scores[0] == 1
    assert scores[1:] == close(errors[1:] / np.sqrt(inclusion @ errors**2 / 2) / 1.5)
    check.add(batches([[0, 1], [0, 3], [0], [1, 2]], 4))
    assert check.excess == close([scores @ (np.array([3, 2, 1, 1]) - 4 * inclusion)])
    assert check.usual_variance == close([4 * inclusion @ scores**2])
    found = fed(check, batches([[0, 1]], 4)).finding(0)
    assert (found.kind, found.origin, found.draws) == ("scatter", "a test", 5)
    assert [found.seen, found.due] == close([0.8, 0.5])
    assert ("too often" in found.what, "many items is off" in found.advice) == (True, True)


def test_items_that_never_come_are_pointed_out():
    chunks = np.random.default_rng(0).integers(60, size=(8, 50, 2))
    check = Scatter(np.append(np.full(200, 0.01), 0), 2, "", 0)
    fed(check, *(Batches(chunk, 201) for chunk in chunks))
    never, by_chance = 200 - len(np.unique(chunks)), 200 * 0.99**400
    advice = f"{never} items were never drawn, where about {by_chance:.0f} would be by chance."
    assert strongest(check).advice == advice


@pytest.mark.parametrize("kind", [OwnOverlaps, OwnCatchingUp])
@pytest.mark.parametrize("n", [8, 9])
def test_batches_in_a_random_order_gain_nothing_on_average(kind, n):
    lists = [[0, 1], [0, 0], [1, 7], [7, 0], [4, 2]]
    checks = [fed(kind(n, 2, 0), batches(order, n)) for order in permutations(lists)]
    gains = np.array([check.gains for check in checks])
    assert gains.mean(axis=0) == close(0 * gains[0])
    assert (gains.std(axis=0) > 0.1).all()
    allowing = fed(kind(n, 2, 0.1), batches(lists, n))
    assert allowing.excess == close(checks[0].excess - 5 * 2 * 0.1)
    assert allowing.finding(0).origin == ORIGIN


@seeds
def test_own_overlaps_are_forecast_from_the_batches_that_are_left(seed):
    lists = random_lists(np.random.default_rng(seed), 30, 12, 2, repeats=True)
    check, has = OwnOverlaps(40, 2, 0), counts(lists, 40) > 0
    found, forecast = check.overlaps(batches(lists, 40))
    assert check.windows.tolist() == [1, 4, 16]
    for row, window in enumerate(check.windows):
        shared = [has[t:] @ (1.0 * has[max(t - window, 0) : t].any(axis=0)) for t in range(30)]
        assert found[row] == close([each[0] for each in shared])
        assert forecast[row] == close([each.mean() for each in shared])


def test_each_kind_of_dependence_is_caught_and_named():
    rng, inclusion = np.random.default_rng(0), np.full(16, 0.25)
    free = Batches(np.array(random_lists(rng, 1000, 16, 4)), 16)
    passes = Batches(np.vstack([rng.permutation(16).reshape(4, 4) for _ in range(250)]), 16)
    twice = Batches(free.rows.repeat(2, axis=0), 16)
    for overlaps in Overlaps(inclusion, 4, "", 0), OwnOverlaps(16, 4, 0):
        assert is_quiet(fed(deepcopy(overlaps), free))
        assert strongest(fed(deepcopy(overlaps), twice)).advice == OVERLAPPING
        assert "overlap less" in strongest(fed(overlaps, passes)).advice
    for catching_up in CatchingUp(inclusion, 4, "", 0), OwnCatchingUp(16, 4, 0):
        assert is_quiet(fed(deepcopy(catching_up), free))
        found = strongest(fed(catching_up, passes))
        assert found.seen > found.due


def test_no_score_is_below_minus_one():
    check = fed(Scatter(np.full(10, 0.9), 9, "", 0), batches([list(range(9))] * 50, 10))
    assert check.scores().min() == check.scores()[9] == -1


def test_a_lot_may_be_shorter_than_a_window():
    found, forecast = OwnOverlaps(40, 1, 0).overlaps(batches([[0], [0], [1]], 40))
    assert (found, forecast) == (close([[0, 1, 0]] * 3), close([[0, 0.5, 0]] * 3))
