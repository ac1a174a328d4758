"""Pools of items, and features that are compared with those of a reference."""

import re
from collections import Counter

import numpy as np
import pytest
from checks.tiny import (
    batches,
    both_ways,
    close,
    counts,
    fed,
    in_units,
    is_quiet,
    random_lists,
    seeds,
    strongest,
    tally,
)
from scipy.stats import binom

from batchproof.checks.dependence import Reruns
from batchproof.checks.likeness import (
    FAR,
    Balance,
    Clumping,
    Companions,
    Copies,
    Likeness,
    LikePools,
    References,
)
from batchproof.checks.observations import Batches, scrambled
from batchproof.checks.overdue import EXPECTED, Faint, LikeOverdue, Overdue
from batchproof.checks.pools import BINS, Groups, Stretches, binned
from batchproof.findings import Finding


class First(Likeness):
    kind = "first"

    def measure(self, batches):
        return batches.rows[:, :1]

    def describe(self, feature):
        return "first item"


def references(*chunks):
    waiting = iter(chunks)
    return References(lambda seen: next(waiting), "references")


def singles(items):
    return Batches(np.array(items)[:, None], 1000)


def compared(ours, theirs, allow=0.0):
    return fed(First(references(singles(theirs)), 1, allow, rarities=False), singles(ours))


def test_checks_share_one_twin_for_each_lot():
    chunk, other = singles([0]), singles([0])
    shared = References(lambda seen: [seen], "")
    assert shared.of(chunk) is shared.of(chunk)
    assert shared.of(other)[0] is other


def test_wins_and_losses_are_a_fair_coin_and_ties_are_passed_over():
    for wins, losses in (40, 5), (5, 40):
        check = compared([2] * wins + [0] * losses + [1] * 55, [1] * 100)
        half = np.array([0.5])
        assert check.evidence() == close(both_ways(tally([1] * wins + [0] * losses, 1), half, half))
        assert check.suspicion() == close(35**2 / 46 / 2)
        due = Finding("first", "The mean first item", (2 * wins + 55) / 100, 1, 100, "references")
        assert check.finding(0) == due


def test_the_bet_is_fair_at_the_edge_of_what_is_allowed():
    """The claim has a low value at the rate `allow`, and the sampler a high one in its place.

    It then wins when it has the high value, and also when its reference has the low one.
    """
    allow, draws, mean = 0.2, 150, 0
    decided = 1 - (1 - allow) ** 2
    for wins in range(draws + 1):
        check = compared([1] * wins + [0] * (draws - wins), [0] * draws, allow)
        chance = binom.pmf(wins, draws, decided)
        mean += chance * np.exp(check.evidence()[0])
    assert mean <= 1
    assert strongest(compared([1] * draws, [0] * draws, allow)).seen == 1


def test_an_observation_of_many_batches_counts_once():
    chunk = in_units([[3], [0], [1], [5]], 9, [3, 1])
    check = fed(First(references(singles([1] * 4)), 1, 0), chunk)
    assert [check.draws, check.wins[0], check.losses[0]] == close([2, 4 / 3, 1 / 3])
    assert [check.seen[0], check.expected[0]] == close([4 / 3 + 5, 2])


def test_a_rarity_is_far_from_the_range_of_the_earlier_twins():
    early = [singles([100, 104] * 2), singles([96, 100] * 3 + [100, 104])]  # too few, then enough
    spread = np.std([100, 104] * 3 + [96, 100] * 3)
    high, low = int(100 + FAR * spread), int(100 - FAR * spread) + 1
    check = First(references(*early, singles([100] * 5)), 1, 0)
    fed(check, singles([0] * 4), singles([999] * 8))
    assert check.wins[1:].tolist() == [0, 0]
    check.add(singles([high, high + 1, high + 1, low, low - 1]))
    assert check.wins[1:].tolist() == [2, 1]
    what = "The rate at which the first item is far above its usual range"
    assert check.finding(1) == Finding("first", what, 2 / 17, 0, 17, "references")
    assert "far below" in check.finding(2).what


def test_a_few_batches_are_suspected_by_how_far_they_are_off():
    assert compared([9] * 4, [1, 3, 1, 3]).suspicion() == close(28**2 / (4 * 4 + 4) / 2)
    assert compared([500] * 64, [1, 2] * 32).suspicion() == close(64**2 / 65 / 2)
    assert compared([2] * 100, [1] * 100, allow=0.25).suspicion() == close(50**2 / 101 / 2)


def members(name, inclusion):
    """The items of a pool, from its name alone."""
    n, (a, b) = len(inclusion), map(int, re.findall(r"\d+", name))
    if "modulo" in name:
        return np.arange(n) % b == a
    if "weight" in name:
        a, b = (round(percent / 100 * BINS) for percent in (a, b))
        return np.isin(inclusion.argsort(kind="stable").argsort() * BINS // n, range(a, b))
    return (a <= np.arange(n)) & (np.arange(n) <= b)


@pytest.mark.parametrize(("n", "max_count"), [(32, 1), (53, 2)])
def test_each_stretch_counts_the_items_that_its_name_says(n, max_count):
    rng = np.random.default_rng(n)
    inclusion = np.append(rng.choice([0.05, 0.1, 0.2], n - 1), 0)
    lists = random_lists(rng, 30, n - 1, 5, ragged=True)
    check = fed(Stretches(inclusion, max_count, 5, "a test", 0.01), batches(lists, n))
    names = [check.name(index) for index in range(len(check.sums))]
    sets = np.array([members(name, inclusion) for name in names]).T
    assert len(set(names)) == 3 * (2 + 4 + 8 + 16)
    assert check.expected == close(inclusion @ sets)
    assert check.ceilings == close(np.minimum(max_count * sets[:-1].sum(axis=0), 5))
    assert check.slack == close(0.01 * check.ceilings)
    values = counts(lists, n) @ sets
    assert (check.sums, check.squares) == (close(values.sum(0)), close((values**2).sum(0)))
    assert (check.finding(5).what.endswith(names[5]), check.origin) == (True, "a test")


def groups(allow=0.0):
    return Groups(np.array(["b", "a", "b", "b"]), np.full(4, 0.5), 1, 2, "a test", allow)


def test_groups_have_their_shares():
    check = fed(groups(0.01), batches([[0, 1], [2, 3], [0, 2], [3]] * 10, 4))
    assert (check.sums.tolist(), check.squares.tolist()) == ([10, 60], [10, 100])
    assert (check.slack, check.origin) == (close([0.01, 0.02]), "a test")
    share = check.shares()["b"]
    assert (share.name, share.seen, share.expected) == ("group 'b'", 0.75, 0.75)
    assert 0.25 < share.low < 0.75 < share.high < 1


def test_pools_are_compared_with_twins_by_their_counts_and_their_balance():
    chunk, other = batches([[0, 2]] * 100, 4), batches([[0, 1]] * 100, 4)
    pools, shared = fed(groups(0.001), chunk), references(other)
    like, balance = fed(LikePools(pools, shared), chunk), fed(Balance(pools, shared), chunk)
    assert (like.allow, balance.allow, len(like.evidence())) == (0.001, 0.001, 2)
    assert like.finding(1).text.startswith("The mean count in a batch of group 'b' is 2 over 100")
    assert [strongest(like).seen, strongest(like).due] == [0, 1]
    assert balance.measure(chunk)[0] == close([0.5**2 / 0.6 + 0.5**2 / 1.6])
    assert "by group" in balance.finding(0).what


def repeats(values):
    return sum(count - 1 for count in Counter(values).values())


@seeds
def test_repeats_and_clumps_are_measured(seed):
    rng, n = np.random.default_rng(seed), 96
    lists = [*random_lists(rng, 40, n, 9, repeats=True, ragged=True), [0, 1, 2, 2, 95]]
    chunk, inclusion = batches(lists, n), 4 * rng.dirichlet(np.full(n, 5))
    copies = Copies(references(chunk), 0.01)
    clumping = Clumping(inclusion, binned(inclusion), references(chunk), 0.01)
    assert copies.measure(chunk).tolist() == [[repeats(batch)] for batch in lists]
    assert clumping.widths == [2, 3, 24]  # an item of a batch to each 24
    ways = np.arange(n) // 6, inclusion.argsort().argsort() // 6, np.arange(n) % BINS
    middles = inclusion.cumsum() - inclusion / 2
    for batch, dense, found in zip(lists, counts(lists, n), clumping.measure(chunk), strict=True):
        pools = [(np.bincount(way, dense), np.bincount(way, inclusion)) for way in ways]
        due = [((seen - mean) ** 2 / (mean + 0.1)).sum() for seen, mean in pools]
        due += [repeats(item // width for item in batch) for width in clumping.widths]
        due += [repeats(int(middles[item]) for item in batch), repeats(np.diff(sorted(batch)))]
        assert found == close(due)
    words = (
        "by position",
        "by weight",
        "by remainder",
        "of 2 ",
        "of 3 ",
        "of 24 ",
        "stratum",
        "gaps",
    )
    assert all(word in clumping.describe(index) for index, word in enumerate(words))
    for check, features in (copies, 1), (clumping, 8):
        assert is_quiet(fed(check, chunk))
        assert (check.allow, len(check.evidence())) == (0.01, 3 * features)


def test_a_batch_is_compared_with_an_earlier_one_that_has_its_anchor():
    early, later = [[0, 1, 2], [3, 4]], [[0, 1, 2, 3], [4, 3], [5, 6], [1, 4], [2, 6], []]
    check = Companions(7, references(batches(early, 7)), 0.01)
    assert check.measure(batches([[], []], 7)).tolist() == [[0], [0]]
    assert not check.measure(batches(later, 7)).any()
    check.add(batches(early, 7))
    hashes = scrambled(np.arange(7))
    for batch, (found,) in zip(later[:-1], check.measure(batches(later, 7)), strict=False):
        anchor = min(batch, key=hashes.__getitem__)
        assert found == sum(len({*batch} & {*one}) for one in early if anchor in one)
    assert (check.allow, len(check.evidence())) == (0.01, 3)


def test_items_that_keep_coming_together_are_caught():
    rng = np.random.default_rng(0)
    free = [batches(random_lists(rng, 60, 40, 4), 40) for _ in range(6)]
    blocks = [Batches(4 * rng.integers(10, size=(60, 1)) + np.arange(4), 40) for _ in range(3)]
    assert is_quiet(fed(Companions(40, references(*free[:3]), 0), *free[3:]))
    check = fed(Companions(40, references(*free), 0), *blocks)
    assert (strongest(check).kind, check.finding(0).seen > check.finding(0).due) == ("pair", True)
    assert 4 * 40 <= check.early.size <= 5 * 40


def test_an_item_is_overdue_sooner_at_the_ends():
    inclusion = np.array([0.12, 0.125, 0.125, 0.5, 0.125, 0])
    check = Overdue(inclusion, allow=0.06)
    for draws in range(1, 40):
        check.add(batches([[3]], 6))
        ends, middle = draws / 8 > EXPECTED, draws / 8 > EXPECTED + np.log(4)
        assert check.items.tolist() == np.flatnonzero([0, ends, middle, 0, ends]).tolist()
        assert check.suspicion() == (draws / 8 + 2 if ends else -np.inf)
    assert fed(check, batches([[1, 2], [4]], 6)).suspicion() == -np.inf
    assert fed(Overdue(np.full(9, 0.125), 0), batches([[4]] * 25, 9)).items.tolist() == [0, 8]


@pytest.mark.parametrize(
    ("drawn", "words"),
    [([0, 1], "of item 2, which"), ([1], "of 2 items that have never been drawn, [0, 2]")],
)
def test_overdue_items_are_bet_on_from_the_next_chunk(drawn, words):
    chunk = batches([drawn] * 50, 3)
    check = LikeOverdue(np.full(3, 0.5), references(*[batches([[2, 1]] * 50, 3)] * 2), 0.001)
    for _ in range(2):
        check.add(chunk)
    found = strongest(check)
    assert (found.seen, found.due, found.draws, words in found.what) == (0, 1, 50, True)
    assert (check.allow, len(check.evidence())) == (0.001, 1)
    chunk = batches([[0, 2]] * 50, 3)
    assert words in fed(check, chunk).finding(0).what


def test_a_value_that_references_always_have_is_no_rarity():
    check = fed(First(references(singles([5] * 9), singles([5] * 3)), 1, 0), singles([5] * 9))
    assert fed(check, singles([4, 5, 6])).seen[1:].tolist() == [1, 1]


@pytest.mark.parametrize(("k", "widths"), [(1, [2, 4, 32]), (4, [2, 16]), (60, [2])])
def test_blocks_hold_two_items_at_least_and_half_of_them_at_most(k, widths):
    inclusion = np.full(64, k / 64)
    assert Clumping(inclusion, binned(inclusion), references(), 0).widths == widths


def test_wins_add_up_over_lots_and_each_draw_pays_for_what_is_allowed():
    chunk, reference = singles([2] * 20 + [0] * 2), singles([1] * 22)
    check = fed(First(references(reference, reference), 1, 0.01, rarities=False), chunk, chunk)
    at_once = compared([2] * 40 + [0] * 4, [1] * 44)
    assert check.evidence() == close(at_once.evidence() - 44 * np.log(1 + 2 * 0.01))


@pytest.mark.parametrize("allow", [0, 0.25])
def test_a_bet_on_reruns_pays_one_on_average_at_the_edge_of_what_is_allowed(allow):
    def wealth(ours, theirs):
        check = Reruns(references(singles([8, 9]), singles([theirs])), allow)
        before = fed(check, singles([1, 2])).wealth
        return np.exp(fed(check, singles([ours])).wealth - before)

    chance, ours = 0.3, 0.3 + allow + 2 * 2.0**-20
    pays = [
        [wealth(2, 1), wealth(2, 5)],
        [wealth(5, 1), wealth(5, 5)],
    ]
    assert np.einsum("i,j,ijs->s", [ours, 1 - ours], [chance, 1 - chance], pays) == close([1, 1])
    assert (wealth(2, 5) > 1).all()


def test_a_rerun_may_copy_a_batch_of_its_own_lot():
    found = fed(Reruns(references(singles([1, 7, 1, 9])), 0), singles([1, 2, 2, 1])).finding(0)
    assert (found.seen, found.due, found.draws) == (0.5, 0.25, 4)


def test_faint_items_are_those_expected_less_than_once():
    check = fed(Faint(np.array([0, 0.2, 0.25, 0.55])), singles([3, 3]), singles([3, 2]))
    assert check.unseen == 1
