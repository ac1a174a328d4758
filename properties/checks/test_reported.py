"""What a sampler reports beside its items, against what it draws."""

from copy import deepcopy

import numpy as np
import pytest
from checks.tiny import close, fault, fed, is_quiet, strongest

from batchproof.checks.factors import LargestInBatch, LargestInBuffer
from batchproof.checks.observations import Batches
from batchproof.checks.reported import (
    AGREEMENT,
    NeverDrawn,
    ReportedItems,
    ReportedLight,
    ReportedScatter,
    ReportedShare,
    Scale,
)
from batchproof.findings import Finding
from batchproof.oracle import InputError

CHANCES = np.array([0.1, 0.2, 0.3, 0.4])
PROBABILITIES, WEIGHTS = Scale(1, 2, is_steady=True), Scale(-0.5, None, is_steady=True)
IN_BATCH = Scale(-0.5, None, is_steady=False)


def chunk(rows, of_items, factors=1.0):
    rows = np.array(rows)
    return Batches(rows, len(of_items), np.array(of_items)[rows] * np.reshape(factors, (-1, 1)))


def items(scale, allow=0.0, n=4):
    return ReportedItems(n, 2, scale, allow, alpha=0.01)


def drawn(chances, count):
    return np.random.default_rng(0).choice(len(chances), (count, 2), p=chances)


@pytest.mark.parametrize("scale", [PROBABILITIES, WEIGHTS, IN_BATCH])
def test_the_inclusion_is_learnt_from_the_values(scale):
    factors = 1 if scale.is_steady else np.array([1, 7, 0.3])
    first = chunk([[0, 1], [2, 3], [1, 2]], CHANCES**scale.power, factors)
    check = fed(items(scale, 0.01), first, chunk([[3, 0]], CHANCES**scale.power, np.max(factors)))
    assert check.expected == close(2 * CHANCES)
    assert check.slack == close(2 * 0.01 + 2 * AGREEMENT * 2 * CHANCES)
    assert is_quiet(fed(items(scale), chunk(drawn(CHANCES, 500), CHANCES**scale.power)))
    found = strongest(
        fed(items(scale), chunk(drawn([0.4, 0.2, 0.2, 0.2], 500), CHANCES**scale.power))
    )
    assert (found.kind, found.what[-6:], found.due) == ("reported", "item 0", close(0.2))
    assert found.origin == "what the sampler reports"


def test_items_that_have_not_come_may_have_some_of_the_weight():
    rows = [[1, 2], [2, 3], [3, 3]] * 100
    check = fed(items(PROBABILITIES), chunk(rows, CHANCES))
    assert (check.expected, check.unknown_share) == (close([0, 0.4, 0.6, 0.8]), 0)
    check = fed(items(WEIGHTS), chunk(rows, CHANCES**-0.5))
    assert check.expected == close(np.array([0, 0.4, 0.6, 0.8]) / 0.9)
    # An item with that share is in a batch at least so often. Any of four might have been missed.
    assert 4 * (1 - check.unknown_share) ** 300 <= 0.01
    assert check.unknown_share == close(4 * np.log(4 / 0.01) / 300)
    assert check.slack == close(check.expected * (2 * AGREEMENT + check.unknown_share))


def test_an_item_whose_factor_is_not_known_is_not_judged():
    check = fed(items(IN_BATCH), chunk([[0, 1]] + [[2, 2]] * 99, CHANCES**-0.5))
    assert check.expected[2] == close(1.98)
    assert check.unknown_share == close((2 * 198 + 2 * 8 * np.log(4 / 0.01)) / 200)


@pytest.mark.parametrize(
    ("scale", "advice"),
    [
        (PROBABILITIES, "Its probability cannot."),
        (
            WEIGHTS,
            'If each batch is scaled, say normalised="batch". If beta is annealed, hold it fixed.',
        ),
        (IN_BATCH, "If beta is annealed, hold it fixed."),
        (Scale(-2, None, is_steady=False), "If beta is annealed, hold it fixed."),
    ],
)
def test_a_value_may_change_by_rounding_and_no_more(scale, advice):
    check, room = fed(items(scale), chunk([[1, 2]], CHANCES)), AGREEMENT * max(-scale.power, 1)
    # Where a batch has a factor of its own, the item that implies the largest one is believed.
    check.add(chunk([[1, 2]], CHANCES * [1, 1, 1 - 0.9 * room, 1]))
    found = fault(check.add, chunk([[1, 1], [1, 2]], CHANCES * [1, 1, 1 - 1.1 * room, 1]))
    what = f"changes from batch to batch, by a factor of {1 / (1 - 1.1 * room):.6g}."
    assert found == Finding("reported", f"What is reported for item 2 {what}", advice=advice)


@pytest.mark.parametrize("value", [0, -1, np.inf, np.nan])
def test_a_value_must_be_positive_and_finite(value):
    found = fault(items(PROBABILITIES).add, chunk([[0, 1]], [0.5, value, 1, 1]))
    assert (found.kind, found.what[-12:]) == ("reported", "not above 0.")
    with pytest.raises(InputError, match="indices, values"):
        items(PROBABILITIES).add(Batches(np.array([[0, 1]]), 4))


def test_scattered_scores_are_centred_on_the_known_items():
    for rows in [[0, 0]] * 9 + [[1, 2]], [[0, 1], [0, 2], [1, 2]]:
        first = chunk(rows, CHANCES**-0.5)
        known = fed(items(WEIGHTS, 0.01), first)
        check = fed(ReportedScatter(known), first)
        scores = check.scores()
        assert [scores @ CHANCES, scores[3], check.allow] == close([0, 0, 0.01 + AGREEMENT])
        assert scores[0] > 0.1
        assert abs(scores).max() <= 1
        assert (check.max_size, check.origin) == (2, known.origin)


def test_the_share_of_items_not_yet_seen_counts_against_the_tolerance():
    chances = np.array([0.499, 0.499, 0.001, 0.001])
    draws = chunk([[0, 1]] * 499 + [[2, 3]], chances)
    check = fed(ReportedShare(fed(items(PROBABILITIES), draws)), draws)
    least = check.seen.bound(0.02)
    while check.seen.is_within(least - 1e-4):
        least -= 1e-4
    assert (check.is_within(least + 0.00201), check.is_within(least + 0.0019)) == (True, False)
    assert not check.is_within(0.001)
    assert check.draws_needed(0.001) == check.seen.draws_needed(0.001)
    many = ReportedShare(items(PROBABILITIES, n=10**5))
    assert (1 - 1e-5) ** (2 * many.draws_needed(0.5)) == close(0.5 / 4, rel=1e-3)


def test_items_that_matter_and_never_come_are_remarked_on():
    known = fed(items(PROBABILITIES), chunk([[0, 1]] * (2 * NeverDrawn.AMPLE - 1), CHANCES))
    check = NeverDrawn(known, weights=np.array([1, 1, 0.04, 1]))
    assert check.remarks() == []
    known.add(chunk([[0, 1]], CHANCES))
    (remark,) = check.remarks()
    assert (remark.label, remark.weight) == ("Never drawn", 400)
    assert remark.text.startswith("[3] of 4 items, in 400 draws")
    known.add(chunk([[3, 1]], CHANCES))
    assert check.remarks() == []


@pytest.mark.parametrize("side", [-1, 1])
def test_the_largest_weight_of_a_batch_is_one(side):
    check = fed(LargestInBatch(), chunk([[0, 1], [1, 0]], [0.2, 1 + side * 0.9 * AGREEMENT]))
    wrong = 1 + side * 1.1 * AGREEMENT
    what = f"The largest weight in a batch is {wrong:.6g}, where 1 is expected."
    assert fault(check.add, chunk([[0, 1], [2, 0]], [0.2, 1, wrong])) == Finding("factor", what)


def buffer_after(rows, weights, allow=0.0):
    draws = chunk(rows, weights)
    return fed(LargestInBuffer(fed(items(WEIGHTS, allow), draws)), draws)


def test_the_largest_weight_of_a_buffer_is_one():
    weights, every = (CHANCES / 0.1) ** -0.5, [[0, 1], [2, 3]]
    for factor in 1 - 0.9 * AGREEMENT, 1 + 0.9 * AGREEMENT:
        check = buffer_after(every, factor * weights)
        assert fed(deepcopy(check), chunk([[2, 3]], weights)).evidence() == [-np.inf]
    due = Finding("factor", "A weight is 1.00011, where at most 1 is expected.")
    assert fault(buffer_after, every, 1.00011 * weights) == due
    what = "The largest weight of any item is 0.99989, where 1 is expected."
    due = Finding("factor", what)
    assert fault(buffer_after, every, 0.99989 * weights) == due


@pytest.mark.parametrize("allow", [0, 0.01, 0.5])
def test_a_missing_weight_of_one_is_evidence_only_as_far_as_it_is_unlikely(allow):
    check = buffer_after([[1, 2], [3, 3]] * 500, (CHANCES / 0.1) ** -0.5, allow)
    # The others are 2, 3 and 4 times as likely as an item of weight 1.
    known = 1 - check.items.unknown_share - 4 * AGREEMENT
    assert check.evidence() == close([-1000 * np.log(1 - max(known / 9 - allow, 0))])


@pytest.mark.parametrize("factor", [0.25, 1, 4])
def test_light_items_must_return_as_often_as_is_reported(factor):
    rng, chances = np.random.default_rng(0), np.repeat([0.19, 1e-4], [5, 500])
    learnt = ReportedItems(505, 2, PROBABILITIES, 0, alpha=0.01)
    more, fewer = ReportedLight(learnt, 1), ReportedLight(learnt, -1)
    for _ in range(20):
        rows = rng.choice(505, (2000, 2), p=chances)
        batches = chunk(rows, np.where(chances < 0.1, factor * chances, chances))
        for check in more, fewer, learnt:
            check.add(batches)
    assert (is_quiet(more), is_quiet(fewer)) == (factor >= 1, factor <= 1)
    assert learnt.expected @ more.scores() == pytest.approx(0, abs=1e-12)
    assert ("more often" in more.finding(0).what, "less often" in fewer.finding(0).what) == (1, 1)
