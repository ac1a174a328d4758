"""What is computed of batches and of epochs, and the parts of an epoch that checks are shown."""

from itertools import product

import numpy as np
import pytest
from checks.tiny import batches, close, counts, dealt, epochs, in_units, random_lists, seeds

from batchproof.checks.observations import Batches, of_lists, padded, scrambled
from batchproof.kinds.epochs.checks import views
from batchproof.kinds.epochs.checks.epochs import seats


@seeds
@pytest.mark.parametrize("ragged", [False, True])
def test_sums_over_batches_and_over_observations(seed, ragged):
    lists = random_lists(np.random.default_rng(seed), 6, 4, 3, repeats=True, ragged=ragged)
    dense, parts = counts(lists, 4), [slice(0, 1), slice(1, 4), slice(4, 6)]
    alone = [slice(at, at + 1) for at in range(6)]
    for chunk, units in (batches(lists, 4), alone), (in_units(lists, 4, [1, 3, 2]), parts):
        means = np.array([dense[unit].mean(axis=0) for unit in units])
        assert (len(chunk), chunk.count) == (6, len(units))
        assert chunk.sizes.tolist() == list(map(len, lists))
        assert chunk.counts == close(dense)
        assert chunk.unit_counts == close(means)
        assert chunk.total(dense) == close(means.sum(axis=0))
        assert chunk.histogram(chunk.rows, 4) == close(means.sum(axis=0))
        assert chunk.per_unit(dense[:, 0]) == close(means[:, 0])
        assert chunk.products == close(sum(dense[u].T @ dense[u] / len(dense[u]) for u in units))


def test_lots_with_nothing_in_them():
    assert batches([[], []], 3).sizes.tolist() == [0, 0]
    assert Batches(np.zeros((0, 2), int), 3, units=np.zeros(0, int)).count == 0
    assert batches([[0, 1, 2], [0, 1]], 3).sizes.tolist() == [3, 2]


def test_keys_are_equal_just_where_batches_are():
    lists = [list(batch) for size in range(4) for batch in product(range(4), repeat=size)]
    chunk = batches(lists, 4)
    for keys, shapes in (chunk.keys, map(sorted, lists)), (chunk.ordered_keys, lists):
        pairs = set(zip(keys.tolist(), map(tuple, shapes), strict=True))
        assert len(pairs) == len(dict(pairs)) == len({shape for _, shape in pairs})


def test_a_key_does_not_depend_on_the_lot():
    few, many = batches([[7, 2], [5]], 9), batches([[7, 2], [5], *[[0, 1, 8]] * 5], 9)
    assert few.keys.tolist() == many.keys[:2].tolist()
    assert few.ordered_keys.tolist() == many.ordered_keys[:2].tolist()


def test_every_bit_of_a_hash_is_like_a_coin():
    bits = scrambled(np.arange(4096))[:, None] >> np.arange(64, dtype=np.uint64) & np.uint64(1)
    assert abs(bits.mean(axis=0) - 0.5).max() < 0.05  # six standard errors
    assert abs((bits[1:] == bits[:-1]).mean(axis=0) - 0.5).max() < 0.05


def test_short_batches_are_padded_and_chosen_rows_keep_their_values():
    chunk = of_lists([np.array([2]), np.array([], int), np.array([0, 1])], 3)
    assert (chunk.rows.tolist(), chunk.n) == ([[2, 3], [3, 3], [0, 1]], 3)
    assert padded(np.array([0.5, 1.5]), np.array([0, 2]), 0).tolist() == [[0, 0], [0.5, 1.5]]
    assert padded(np.zeros(0, int), np.zeros(0, int), 0).shape == (0, 0)
    some = Batches(chunk.rows, 3, values=chunk.rows / 2).only(np.array([2]))
    assert (some.rows.tolist(), some.values.tolist(), some.n) == ([[0, 1]], [[0, 0.5]], 3)


def test_where_each_item_of_an_epoch_sat():
    chunk = epochs([[[[3, 0], [1]], [[2, 5], [0]]], [[[0, 1]], [[2, 3], [4], [5]]]], 6)
    assert chunk.ranks.tolist() == [0, 0, 1, 1, 0, 1, 1, 1]
    assert chunk.steps.tolist() == [0, 1, 0, 1, 0, 0, 1, 2]
    assert np.flatnonzero(chunk.is_last).tolist() == [1, 3, 4, 7]
    assert [one.tolist() for one in chunk.surplus] == [[0], []]
    assert (chunk.dropped.tolist(), chunk.never(0).tolist()) == ([1, 0], [4])
    found = seats(chunk, ordered=True)
    assert found.step.tolist() == [[1, 1, 0, 0, 3, 0], [0, 0, 0, 0, 1, 2]]
    assert found.rank.tolist() == [[1, 0, 1, 0, 0, 1], [0, 0, 1, 1, 1, 1]]
    assert (found.batch == 2 * found.step + found.rank).all()
    assert found.is_spare.tolist() == [[1, 0, 0, 0, 1, 0], [0] * 6]
    assert found.place.tolist() == [[0, 0, 0, 0, 0, 1], [0, 1, 0, 1, 0, 0]]
    assert seats(chunk).place.tolist() == [[0] * 6] * 2


def test_places_are_counted_among_the_full_batches():
    chunk = epochs([dealt(range(11), 2), dealt([9], 2), dealt([4, 5, 6], 2)], 11, k=2)
    full = views.FULL_BATCHES.select(chunk)
    assert full.units.tolist() == [0, 0, 0, 0, 0, 1]
    assert full.masses == close([0.2] * 5 + [1])
    firsts = {"first": 0, "second": 2, "middle": 4, "last full": 8}
    for view, (name, first) in zip(views.PLACES, firsts.items(), strict=True):
        assert view.select(full).rows.tolist() == [[first, first + 1], [4, 5]]
        assert view.place == f"the {name} batch of an epoch"


@pytest.mark.parametrize("length", [3, 4, 8, 11])
def test_a_few_batches_of_each_epoch_come_from_every_place_in_turn(length):
    full = views.FULL_BATCHES.select(epochs([dealt(range(length), 1)] * 6, length))
    some = views.SPREAD_BATCHES.select(full)
    assert 3 <= np.bincount(some.units).min() <= np.bincount(some.units).max() <= 4
    times = np.bincount(some.rows.ravel(), minlength=length)
    assert times.min() == times.max()
    assert some.total(np.ones(len(some))) == close(6)


def test_a_place_past_the_end_of_an_epoch_is_its_last():
    view = views._place("the third", lambda lengths: 2 + 0 * lengths)
    assert (view.place, view.unit) == ("the third batch of an epoch", "epochs")
    assert view.within is views.FULL_BATCHES
    full = view.within.select(epochs([dealt(range(n), 1) for n in (2, 5, 1, 3)], 5))
    assert view.select(full).rows.ravel().tolist() == [1, 2, 0, 2]
