"""The tests of a whole law that can be listed."""

from copy import deepcopy
from itertools import product

import numpy as np
import pytest
from checks.tiny import batches, close, fed, is_quiet, law, strongest

from batchproof.checks.outcomes import Spread, WholeBatches

LISTED, CHANCES = [[0, 1], [1, 0], [2], [0, 2], [1, 2]], np.array([0.1, 0.3, 0.58, 0.02, 0])


def outcomes(ordered=False, allow=0.0):
    return WholeBatches(batches(LISTED, 3), CHANCES, ordered, allow)


def by_name(check, values):
    return {check.describe(index).split("batch")[1]: value for index, value in enumerate(values)}


def test_each_outcome_is_counted_and_so_are_strays():
    chunk, stray = (
        batches([[1, 0], [0, 1], [1, 0], [2], [1, 2], [2, 0]], 3),
        "es that the law rules",
    )
    check = fed(outcomes(allow=0.01), chunk)
    names = [" [0, 1]", " [2]", " [0, 2]", f"{stray} out, such as [1, 2],"]
    assert by_name(check, check.sums) == dict(zip(names, [3, 1, 1, 1], strict=True))
    assert [by_name(check, check.expected)[name] for name in names] == close([0.4, 0.58, 0.02, 0])
    assert (check.squares, check.slack) == (close(check.sums), close([0.01] * 4))
    assert check.finding(0).origin == "the oracle"
    check = fed(outcomes(ordered=True), chunk)
    assert [by_name(check, check.sums)[name] for name in (" [0, 1]", " [1, 0]")] == [1, 2]
    assert check.sums[-1] == 2


def test_every_batch_that_is_not_listed_is_a_stray():
    every = [list(batch) for batch in product(range(3), repeat=3)]
    assert fed(outcomes(), batches(every, 3)).sums.tolist() == [0, 0, 0, 27]
    assert outcomes().describe(3).endswith("such as [],")


def test_the_gap_is_the_distance_in_total_variation():
    check = outcomes()
    gap = check.gap(law([[0, 1], [2], [0, 2], [1]], 3, [0.6, 0.28, 0.02, 0.1]), 0)
    assert [gap.seen, gap.due, gap.max_count, gap.distance] == close([0.7, 0.4, 1, 0.3])
    assert (gap.check, sorted(check.expected[gap.indices])) == (check, close([0, 0.4]))
    assert gap.finding.text == "The probability of the batch [0, 1] is 0.6, where 0.4 is expected."
    assert gap.finding.draws == 0


def spread_after(spread, *chunks):
    for chunk in chunks:
        spread.outcomes.add(chunk)
        spread.add(chunk)
    return spread


@pytest.mark.parametrize("past", [[[0, 1]] * 3 + [[2]], [[0, 2]] * 5 + [[2]]])
@pytest.mark.parametrize("allow", [0, 0.01])
def test_a_bet_on_the_earlier_law_pays_one_on_average(past, allow):
    spread = spread_after(Spread(outcomes(allow=allow)), batches(past, 3))
    assert (spread.evidence() == 0).all()
    nexts, chances = [[0, 1], [2], [0, 2], [1]], np.array([0.4, 0.58, 0.02, 0])
    pays = np.exp([spread_after(deepcopy(spread), batches([b], 3)).evidence() for b in nexts])
    seen = np.array([past.count(batch) / len(past) for batch in nexts[:3]])
    ratios = np.append(np.minimum(seen / chances[:3], Spread.MAX_RATIO), 0)
    fair = 1 + np.outer(ratios - ratios @ chances, Spread.TRUST)
    assert pays == close(fair * np.exp(-allow * np.ptp(fair, axis=0)))
    worst = chances @ pays + allow * np.ptp(pays, axis=0)
    assert (worst <= 1 + 1e-12).all()
    chunk = batches([[0, 1], [0, 1], [2]], 3)
    assert spread_after(spread, chunk).evidence() == close(np.log(pays[[0, 0, 1]]).sum(axis=0))


def test_a_law_that_is_off_is_shown_with_its_worst_outcome():
    right = batches([[0, 1]] * 40 + [[2]] * 58 + [[0, 2]] * 2, 3)
    assert is_quiet(spread_after(Spread(outcomes()), *[right] * 5))
    wrong = batches([[0, 1]] * 45 + [[2]] * 41 + [[0, 2]] * 14, 3)
    found = strongest(spread_after(Spread(outcomes()), *[wrong] * 5))
    assert (found.kind, found.seen, found.due) == ("law", 0.14, 0.02)
    assert found.what.startswith("The law as a whole is off")
    assert found.what.endswith("batch [0, 2]")


def test_the_worst_outcome_is_the_one_that_is_most_standard_errors_off():
    check = WholeBatches(batches([[0], [1], [2]], 3), np.array([0.05, 0.45, 0.5]), False, 0)
    for hits, due in ([8, 65, 27], 0.5), ([15, 50, 35], 0.05), ([5, 60, 35], 0.45):
        chunk = batches(np.arange(3).repeat(hits)[:, None].tolist(), 3)
        assert spread_after(Spread(deepcopy(check)), chunk).finding(0).due == due


def test_wealth_is_carried_from_lot_to_lot():
    chunk = batches([[0, 1]] * 3 + [[2]], 3)
    once, thrice = (
        spread_after(Spread(outcomes()), *[chunk] * chunks).evidence() for chunks in (2, 4)
    )
    assert (once > 0).all()
    assert thrice == close(3 * once)
