"""Each rule holds up to its boundary, and breaks just past it."""

import numpy as np
import pytest
from checks.tiny import batches, close, dealt, epochs, fault, fed

from batchproof.checks.rules import Required, WellFormed, shown
from batchproof.findings import Fault, Finding, Remark, Unsupported
from batchproof.kinds.epochs.checks.coverage import Coverage
from batchproof.kinds.epochs.checks.epochs import Occasion
from batchproof.kinds.epochs.checks.steps import EqualSteps, FullBatches

POSSIBLE = np.array([True, True, True, True, False])


def nearly_once(k, is_saved):
    return Coverage("last-step", k, is_full=True, is_saved=is_saved)


@pytest.mark.parametrize(
    ("least", "batch", "what"),
    [
        (3, [0, 1], "has 2 items, where 3 are expected"),
        (1, [0, 1, 2, 3], "has 4 items, where at most 3 are expected"),
        (1, [0, 4], "has item 4, whose weight is zero"),
        (1, [2, 1, 2], "repeats item 2, where all must be distinct"),
        (1, [0, 0], "repeats item 0, where all must be distinct"),
    ],
)
def test_a_malformed_batch_is_named(least, batch, what):
    rule, good = WellFormed(POSSIBLE, least, 3, distinct=True), [[3, 1, 0], [2, 1, 0][:least]]
    rule.add(batches(good, 5))
    due = Finding("malformed", f"The batch {batch} {what}.")
    assert fault(rule.add, batches([*good, batch, [1, 2, 3]], 5)) == due


def test_repeats_may_be_claimed():
    rule = fed(WellFormed(POSSIBLE, 2, 2, distinct=False), batches([[1, 1]], 5))
    assert (rule.suspicion(), rule.remarks()) == (-np.inf, [])


def test_a_long_batch_is_cut_short():
    assert shown(np.arange(12)) == str(list(range(12)))
    assert shown(np.arange(13)) == str(list(range(12)))[:-1] + ", ...]"


def test_a_required_rule_names_the_batch_that_breaks_it():
    rule = Required(lambda chunk: 0 if chunk.rows[0, 0] else None, is_saved=False)
    rule.add(batches([[0, 1]], 3))
    due = Finding("required", "The batch [2] breaks the required rule.")
    assert fault(rule.add, batches([[2], [0, 1]], 3)) == due


@pytest.mark.parametrize("tolerance", [0.5, 0.1, 0.003])
def test_a_rule_is_shown_once_a_break_at_that_rate_would_have_been_seen(tolerance):
    rule = Required(lambda chunk: None, is_saved=False)
    needed = rule.draws_needed(tolerance)
    assert (1 - tolerance) ** needed <= 0.01 < (1 - tolerance) ** (needed - 1)
    assert not fed(rule, batches([[0]] * (needed - 1), 1)).is_within(tolerance)
    assert fed(rule, batches([[0]], 1)).is_within(tolerance)
    assert (1 - rule.bound(tolerance)) ** needed == close(0.01)


@pytest.mark.parametrize("is_saved", [False, True])
def test_a_rule_of_saved_draws_is_shown_by_those_alone(is_saved):
    for rule in (
        Required(lambda chunk: None, is_saved),
        EqualSteps(is_saved),
        FullBatches(1, is_saved),
        nearly_once(1, is_saved),
    ):
        assert fed(rule, epochs([[[[0]]]], 1)).is_within(0) == is_saved


@pytest.mark.parametrize(
    ("epoch", "what"),
    [
        ([[[0, 1], [2]]], "Item 3 never came."),
        ([[[0, 1]]], "2 items never came: [2, 3]."),
        ([[[0, 1], [2, 3], [1]]], "Item 1 came twice, at step 0 and at step 2."),
        ([[[0, 1], [0, 2], [0, 3]]], "Item 0 came 3 times, at step 0 and at step 1 and at step 2."),
        (
            [[[0, 1], [0, 1], [0, 2], [0]]],
            "Item 0 came 4 times, at step 0 and at step 1 and at step 2, and more. "
            "In all, 2 items came more than once: [0, 1]. Item 3 never came.",
        ),
        (
            [[[0, 1]], [[2, 3], [0]]],
            "Item 0 came twice, at step 0 of rank 0 and at step 1 of rank 1.",
        ),
    ],
)
def test_each_item_must_come_once(epoch, what):
    good = dealt([3, 1, 0, 2], 2, len(epoch))
    rule = fed(Coverage(0, 2, is_full=False, is_saved=False), epochs([good, good], 4))
    assert rule.draws == 2
    assert fault(rule.add, epochs([good, epoch], 4)) == Finding("coverage", what, place="epoch 1")


def test_an_occasion_says_how_the_epoch_came_about():
    assert str(Occasion(2, stops=(1,))) == "epoch 2, resumed after 1 step"
    assert str(Occasion(2, stops=(1, 3))) == "epoch 2, resumed after 1 and 3 steps"
    assert str(Occasion(2, was_resumed=True)) == "epoch 2 of a resumed run"


@pytest.mark.parametrize(
    ("epoch", "kind", "words"),
    [
        (
            [[[0, 1]], [[2, 3], [4]]],
            "steps",
            "Rank 1 takes 2 steps and rank 0 takes 1, so at step 1 rank 1 would wait for rank 0",
        ),
        ([[[0, 1], [2]], [[3], [4]]], "malformed", "Step 0 of rank 1 has 1 item, where 2 are"),
        ([[[0, 1], [2, 3, 4]], [[5, 0], [1]]], "malformed", "Step 1 of rank 0 has 3 items"),
        ([[[0, 1], []], [[2, 3], [4]]], "malformed", "Step 1 of rank 0 has 0 items"),
    ],
)
def test_ranks_take_equal_steps_of_full_batches(epoch, kind, words):
    good = dealt(range(6), 2, ranks=2)
    rule = fed(EqualSteps(False) if kind == "steps" else FullBatches(2, False), epochs([good], 6))
    assert bool(rule.rule) == (kind == "steps")
    found = fault(rule.add, epochs([good, epoch], 6))
    assert (found.kind, found.place, found.what[: len(words)]) == (kind, "epoch 1", words)
    assert fed(EqualSteps(is_saved=False), epochs([dealt(range(6), 2)], 6)).rule == ""


def ways_to_fill(n, k, ranks):
    """Orders as loaders make them: cut or padded to whole shards, or to whole steps, or both."""
    step, in_shards = k * ranks, n + -n % ranks
    totals = {n, n - n % ranks, in_shards, n - n % step, n + -n % step}
    orders = [[item % n for item in range(total)] for total in totals]
    if n % step:  # padded shards, of which each loses its short batch
        padded = [item % n for item in range(-(-n % ranks), n)]
        orders.append(padded[: in_shards - in_shards % step])
    return orders


def is_nearly_once(order, n, k, ranks):
    try:
        nearly_once(k, is_saved=False).add(epochs([dealt(order, k, ranks)], n))
    except Fault:
        return False
    return True


@pytest.mark.parametrize(("k", "ranks"), [(1, 1), (3, 1), (1, 3), (2, 2), (3, 3)])
def test_the_last_step_may_be_filled_in_the_usual_ways_and_no_further(k, ranks):
    step = k * ranks
    for n in range(2 * step, 3 * step):
        assert all(is_nearly_once(order, n, k, ranks) for order in ways_to_fill(n, k, ranks))
        whole, swapped = n - n % step, [1, *range(1, n)]
        for total in whole - step, n - step, n + step, whole + 2 * step:
            assert not is_nearly_once([item % n for item in range(total)], n, k, ranks)
        if n % ranks == 0:
            assert not is_nearly_once(swapped, n, k, ranks)
            assert not is_nearly_once(swapped[:whole], n, k, ranks)


def test_items_may_go_missing_only_to_make_whole_steps_or_shards():
    assert not is_nearly_once(range(10), 11, 4, ranks=1)
    assert not is_nearly_once([*range(9), 0], 9, 4, ranks=1)
    assert not is_nearly_once(range(12), 14, 4, ranks=2)
    assert not is_nearly_once(range(7), 8, 2, ranks=2)
    assert not is_nearly_once([0, 0, *range(6)], 9, 4, ranks=1)


def test_a_resumed_epoch_must_be_as_long_as_the_others():
    whole, cut, resumed = dealt(range(5), 2), dealt(range(4), 2), [Occasion(1, stops=(1,))]
    rule = fed(nearly_once(2, is_saved=False), epochs([whole], 5))
    assert (rule.remarks(), rule.rule) == ([], "every item came exactly once in each epoch")
    what = "Item 4 never came. Filling the last step does not explain that."
    due = Finding("coverage", what, place=str(resumed[0]))
    assert fault(rule.add, epochs([cut], 5, resumed)) == due
    assert fed(nearly_once(2, False), epochs([cut], 5), epochs([cut], 5, resumed)).draws == 2
    assert (
        fault(nearly_once(2, False).add, epochs([dealt(range(3), 2)], 4)).what
        == "Item 3 never came."
    )


def test_the_most_that_filled_a_step_is_remarked_on():
    rule = fed(nearly_once(3, is_saved=False), epochs([dealt(range(6), 3)], 7))
    assert rule.remarks() == [Remark("To fill the last step", "up to 1 dropped in an epoch", 1)]
    assert rule.rule.endswith("but for those that fill the last step")
    fed(rule, epochs([dealt([*range(7), 0, 1], 3)], 7), epochs([dealt(range(7), 3)], 7))
    text = "up to 1 dropped and 2 repeated in an epoch"
    assert rule.remarks() == [Remark("To fill the last step", text, 3)]


def test_an_empty_epoch_is_excused_only_if_no_step_could_be_filled():
    with pytest.raises(Unsupported, match="too few items"):
        nearly_once(3, is_saved=False).add(epochs([[[]]], 2))
    assert not is_nearly_once([], 3, 3, ranks=1)
    assert is_nearly_once([0, 1], 2, 3, ranks=1)


@pytest.mark.parametrize(("n", "padding"), [(19, 2), (20, 1), (21, 0)])
def test_an_epoch_that_drops_items_repeats_no_more_than_pad_its_shards(n, padding):
    for repeated in range(4):
        order = [*range(18 - repeated), *range(repeated)]
        assert is_nearly_once(order, n, 3, ranks=3) == (repeated <= padding)
