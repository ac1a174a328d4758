"""Replay buffers: additions, eviction and updates, at all sizes."""

import textwrap

import buffers as b
import numpy as np
import pytest

import batchproof as bp
from batchproof import effort

DRAWN = {"trace": False, "seconds": 600, "tolerance": 0.1}
SMALL = DRAWN | {"inputs": bp.Inputs(max_n=5, positive=True)}


def replayed(report, kind):
    """The user's buffer, after the code that the report prints."""
    names = {"make": kind, "add": kind.add, "draw": kind.draw, "update": kind.update}
    names |= {"np": np, "rng": np.random.default_rng(0), "report": report}
    exec(textwrap.dedent(report.details["History"]).replace("range(1000)", "range(2)"), names)
    return names["buffer"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", [b.Ring, b.Optimistic])
def test_a_right_buffer_passes_empty_full_and_wrapped(kind):
    seen = set()

    def draw(buffer):
        seen.add((buffer.capacity, buffer.items.max() + 1))
        return buffer.draw()

    sample = bp.Buffer(kind, kind.add, draw, kind.update, new=kind.new)
    bp.assert_follows(sample, b.tempered, k=8, **DRAWN)
    for capacity in 3, 8, 2500, 4096:
        laps = [added / capacity for size, added in seen if size == capacity]
        assert min(laps) < 1
        assert 1 in laps
        assert max(laps) > 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind",
    [
        b.ExponentTwiceForNewItems,
        b.LargestOfThoseHeld,
        b.LargestOfTheLastUpdate,
        b.KeepsTheEvictedWeight,
        b.NeverDrawsTheLastSlotWhenFull,
        b.FirstOfRepeatedUpdatesWins,
        b.CacheOutlivesAdditionsOnceFull,
        b.LateUpdatesHitTheNewItem,
    ],
)
def test_a_fault_shrinks_to_a_few_operations_that_are_printed_as_code(kind):
    report = bp.validate(b.as_buffer(kind), b.tempered, **SMALL)
    assert report.counterexample.history.calls <= 8
    # On a right buffer the code leads to the weights that the claim was given.
    right = replayed(report, b.Optimistic if kind.new == "largest" else b.Ring)
    assert right.powers[: right.size] == pytest.approx(report.counterexample.weights**0.6)
    assert bp.validate(b.as_buffer(kind), b.tempered, inputs=[report.counterexample]).finding


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        (b.DrawsUnwrittenSlots, "item -1, which was never added"),
        (b.SkipsTheFirstSlotOnWrapping, "item 0, which was evicted"),
        (b.PrefetchesABatch, "item 0, which was evicted"),
    ],
)
def test_an_item_that_is_not_held_fails_at_once(kind, words):
    assert words in bp.validate(b.as_buffer(kind), b.tempered, **SMALL).reason


def test_a_fault_in_only_the_first_draw_after_an_update():
    report = bp.validate(b.as_buffer(b.AppliesUpdatesAfterTheNextDraw), b.tempered, **SMALL)
    assert "for turn in range" in str(report)
    right = replayed(report, b.Ring)
    assert right.powers[: right.size] == pytest.approx(report.counterexample.weights**0.6)
    assert report.as_json()["counterexample"]["loop"]


def after_a_warm_up(kind):
    def draw(buffer):
        if buffer.size < 50:
            raise bp.Unsupported
        return buffer.draw()

    return bp.Buffer(kind, kind.add, draw, kind.update)


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind", [b.RunningTotalInFloat32, b.ReseedsAtEachUpdate, b.RebuildsWronglyNowAndThen]
)
@pytest.mark.parametrize("wrapped", [b.as_buffer, after_a_warm_up])
def test_faults_of_long_training_also_after_a_warm_up(kind, wrapped, monkeypatch):
    monkeypatch.setattr(effort, "SHRINKS", 0)
    report = bp.validate(wrapped(kind), b.tempered, inputs=bp.Inputs(max_n=64), **DRAWN)
    history = report.counterexample.history
    assert history.loop or history.calls > 100


@pytest.mark.slow
def test_a_fault_of_large_buffers_shrinks_to_a_few_operations():
    report = bp.validate(b.as_buffer(b.SlotsOfOneByte), b.tempered, **DRAWN)
    assert report.counterexample.history.capacity > 256
    assert len(report.counterexample.history.operations) <= 3
    right = replayed(report, b.Ring)
    assert right.powers[: right.size] == pytest.approx(report.counterexample.weights**0.6)


def test_one_wrong_slot_among_thousands(monkeypatch):
    monkeypatch.setattr(effort, "SHRINKS", 0)
    large = bp.Inputs(k=32, where=lambda weights, k: len(weights) > 4000)
    kind = b.LastSlotOfALargeRingKeepsItsWeight
    report = bp.validate(b.as_buffer(kind), b.tempered, inputs=large, **DRAWN)
    assert f"{report.counterexample.n - 1} is" in report.reason


def test_histories_of_a_built_sampler_reach_thousands_of_items(monkeypatch):
    monkeypatch.setattr(effort, "SHRINKS", 0)

    def build(weights, k, rng):
        return {"weights": weights, "top": weights[:2048].sum() / weights.sum(), "k": k, "rng": rng}

    def update(state, items, weights):  # the root's split is not updated
        state["weights"][items] = weights

    def draw(state):
        low, high = np.split(state["weights"], [2048])
        low = low * state["top"] / low.sum()
        sums = np.append(low, high * (1 - state["top"]) / max(high.sum(), 1e-300)).cumsum()
        return sums.searchsorted(state["rng"].random(state["k"]) * sums[-1], side="right")

    accepted = bp.Inputs(k=32, where=lambda weights, k: 4000 < len(weights) < 5000)
    assert bp.validate(bp.Stateful(build, draw), "multinomial", inputs=accepted, **DRAWN)
    report = bp.validate(bp.Stateful(build, draw, update), "multinomial", inputs=accepted, **DRAWN)
    assert "state = build(" in report.details["History"]


@pytest.mark.parametrize("kind", [b.ExponentTwiceForNewItems, b.KeepsTheEvictedWeight])
def test_fixed_weights_are_reached_by_additions_too(kind):
    fixed = DRAWN | {"weights": [1, 9, 2], "k": 2}
    assert bp.validate(b.as_buffer(kind.__base__), b.tempered, **fixed)
    report = bp.validate(b.as_buffer(kind), b.tempered, **fixed)
    assert report.counterexample.weights.tolist() == [1, 9, 2]


@pytest.mark.parametrize("weights", [[1, 2, 3, 4, 5], np.ones(64), np.ones(6000)], ids=len)
@pytest.mark.parametrize("kind", [b.ExponentTwiceForNewItems, b.LargestOfTheLastUpdate])
def test_what_a_new_item_gets_is_checked_at_fixed_weights(kind, weights):
    options = DRAWN | {"weights": weights, "k": 32}
    assert bp.validate(b.as_buffer(kind), b.tempered, **options).verdict == "fail"


def built_with(stored):
    def draw(state):
        return state[2].choice(len(state[0]), state[1], p=state[0] / state[0].sum())

    def update(state, items, weights):
        state[0][items] = stored(weights, state[3])

    return bp.Stateful(lambda weights, k, rng: (weights, k, rng, weights.max()), draw, update)


@pytest.mark.parametrize("weights", [[1, 2, 3, 4, 5], np.ones(64)], ids=len)
@pytest.mark.parametrize("stored", [np.minimum, lambda weights, _: np.ceil(weights)])
def test_an_update_that_round_weights_would_hide_fails(stored, weights):
    report = bp.validate(built_with(stored), "multinomial", weights=weights, k=8, **DRAWN)
    assert report.verdict == "fail"


def test_a_claim_that_ignores_its_weights_is_held_only_to_the_given_ones():
    design, right = bp.Multinomial([1, 2, 3], 2), built_with(lambda weights, _: weights)
    assert bp.validate(right, lambda weights, k: design, weights=[1, 2, 3], k=2, **DRAWN)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("weights", [[1, 2], [1, 2, 3], [3, 1, 4, 1, 5]])
def test_an_update_on_another_scale_fails_at_fixed_weights(weights, seed):
    sample = built_with(lambda weights, _: 10 * weights)
    report = bp.validate(sample, "multinomial", weights=weights, k=1, seed=seed, **DRAWN)
    assert report.counterexample.history.updates


@pytest.mark.slow
def test_nothing_is_drawn_unless_the_claim_is_valid():
    def claim(weights, k):
        if len(weights) < 4:
            raise bp.Unsupported
        return bp.Successive(weights, k)

    def draw(ring):
        assert ring.size >= 4
        chances = ring.powers ** (1 / 0.6)
        return ring.rng.choice(ring.items, ring.k, replace=False, p=chances / chances.sum())

    bp.assert_follows(bp.Buffer(b.Ring, b.Ring.add, draw, b.Ring.update), claim, **SMALL)


def test_a_uniform_buffer_without_updates():
    def make(capacity, k, rng):
        return (), capacity, k, rng

    def add(state, item, weight):
        assert weight == 1
        return (*state[0], item)[-state[1] :], *state[1:]

    def draw(state, skipped=0):
        return state[3].choice(state[0][skipped:] or state[0], state[2])

    claim = "uniform-with-replacement"
    assert bp.validate(bp.Buffer(make, add, draw), claim, **SMALL)
    without_the_oldest = bp.Buffer(make, add, lambda state: draw(state, skipped=1))
    assert bp.validate(without_the_oldest, claim, **SMALL).verdict == "fail"


def test_what_add_returns_is_not_mistaken_for_the_next_state():
    sample = bp.Buffer(
        lambda capacity, k, rng: (b.Ring(capacity, k, rng), k),
        add=lambda state, item, weight: (state[0].add(item, weight), item),
        draw=lambda state: state[0].draw(),
    )
    bp.assert_follows(sample, b.tempered, weights=[1, 2], k=1, **DRAWN)


@pytest.mark.slow
def test_capacities_that_are_declined_give_way_to_others():
    def make(capacity, k, rng):
        if capacity & (capacity - 1):
            raise bp.Unsupported
        return b.Ring(capacity, k, rng)

    sample = bp.Buffer(make, b.Ring.add, b.Ring.draw, b.Ring.update)
    report = bp.assert_follows(sample, b.tempered, **DRAWN, inputs=bp.Inputs(max_n=8))
    assert sum(one.status == "passed" for one in report.inputs) >= 4
    assert "were declined" in report.reason
    assert "capacity 6" in report.details["Declined"]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: bp.Buffer(b.Ring, b.Ring.draw, b.Ring.draw), r"add\(buffer, item, weight\)"),
        (lambda: bp.Buffer(lambda capacity: [], b.Ring.add, b.Ring.draw), r"make\(capacity"),
        (lambda: bp.Buffer(b.Ring, b.Ring.add, b.Ring.draw, new="max"), '"given" or "largest"'),
        (lambda: bp.validate(b.as_buffer(b.Ring), "kdpp"), "takes a kernel"),
        (lambda: bp.validate(b.as_buffer(b.Ring), "shuffle"), "about epochs"),
    ],
)
def test_misuse_is_named(call, words):
    with pytest.raises(bp.InputError, match=words):
        call()
