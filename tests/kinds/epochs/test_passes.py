"""The parts of a claim about epochs, each with a loader that breaks it alone."""

import numpy as np
import pytest

import batchproof as bp
from batchproof import effort

N = 240
ONE = {"weights": np.ones(N), "k": 4, "tolerance": 0.1, "seconds": 600}
SIZES = np.random.default_rng(0).integers(1, 12, N)


def packed(items):
    """Batches of up to 24 tokens."""
    batches = [[]]
    for item in items:
        if SIZES[batches[-1]].sum() + SIZES[item] > 24:
            batches.append([])
        batches[-1].append(item)
    return batches


def dealt(batches_of, is_even=True):
    def build(weights, k, rng, rank, ranks):
        batches = batches_of(rng)
        return iter(batches[: len(batches) - is_even * (len(batches) % ranks)][rank::ranks])

    return bp.Epochs(build, ranks=2)


def in_fours(order):
    return list(np.reshape(order, (-1, 4)))


def shuffled_batches(rng):
    return list(rng.permutation(in_fours(np.arange(N))))


LOADERS = {
    "shuffled": dealt(lambda rng: in_fours(rng.permutation(N))),
    "in order": dealt(lambda rng: in_fours(np.arange(N))),
    "fixed batches": dealt(shuffled_batches),
    "packed": dealt(lambda rng: packed(rng.permutation(N))),
    "packed, unevenly": dealt(lambda rng: packed(rng.permutation(N)), is_even=False),
    "loses the last items": dealt(lambda rng: in_fours(rng.permutation(N - 4)) + [[N - 4]]),  # noqa: RUF005
    "loses a step": dealt(lambda rng: in_fours(rng.permutation(N))[2:]),
}


@pytest.mark.parametrize(
    ("name", "claim", "words"),
    [
        ("shuffled", "training", None),
        ("fixed batches", "training", None),
        ("packed", "training", None),
        ("in order", bp.Passes(equal_steps=True, full_batches=True), None),
        ("loses a step", bp.Passes(remainder=8), None),
        ("packed, unevenly", bp.Passes(order="changes"), None),
        ("in order", "training", "the same order as an earlier one"),
        ("packed, unevenly", "training", "would wait for rank"),
        ("loses the last items", "training", "always dropped or repeated: [237, 238, 239]"),
        ("loses a step", "training", "8 items never came"),
        ("loses a step", bp.Passes(remainder=7), "The claim allows 7"),
        ("packed, unevenly", bp.Passes(full_batches=True), "where 4 are expected"),
        ("fixed batches", bp.Passes(order="random"), "same items"),
    ],
    ids=str,
)
def test_each_part(name, claim, words):
    report = bp.validate(LOADERS[name], claim, **ONE)
    assert report.verdict == ("fail" if words else "pass")
    assert (words or "") in report.reason


def test_the_named_claims_are_values():
    claim = bp.Passes("last-step", True, "changes")
    assert bp.validate(LOADERS["in order"], claim, **ONE).claim == "training"


@pytest.mark.parametrize(("name", "is_told"), [("packed, unevenly", True), ("in order", False)])
def test_a_pass_mentions_unequal_steps(name, is_told):
    report = bp.assert_follows(LOADERS[name], "each-once", **ONE)
    assert ("would hang training" in report.reason) == is_told


def test_an_order_that_never_changes_is_no_pass_even_in_a_short_epoch():
    loader = bp.Epochs(lambda weights, k: range(len(weights)))
    report = bp.validate(loader, "training", **ONE | {"k": 13})
    assert report.verdict == "inconclusive"
    assert "Every epoch has the same order" in report.reason
    assert bp.validate(loader, "training", **ONE | {"k": 12}).verdict == "fail"


@pytest.mark.parametrize(("k", "said"), [(N // 2, "how often was not"), (N, "order was not")])
def test_a_pass_says_where_an_epoch_is_too_short_for_its_order_to_count(k, said):
    def build(weights, k, rng):
        return iter(rng.permutation(np.arange(N).reshape(-1, k)))

    assert said in bp.assert_follows(bp.Epochs(build), "training", **ONE | {"k": k}).reason


def test_a_claim_that_would_say_nothing_is_not_named_as_followed():
    lacks_one = bp.Epochs(lambda weights, k: range(len(weights) - 1))
    report = bp.validate(lacks_one, "each-once", **ONE | {"k": 13})
    assert (report.verdict, report.follows) == ("fail", None)


def test_a_search_has_enough_steps_at_any_world_size():
    def build(weights, k, rank, ranks):
        return range(rank, len(weights) - len(weights) % ranks, ranks)

    report = bp.validate(bp.Epochs(build, ranks=8), "training", inputs=bp.Inputs(max_n=200))
    assert report.verdict == "fail"
    assert report.finding.kind == "same order"


def with_a_frozen_rank(n, rng, rank):
    return rng.permutation(np.arange(1, n - 1, 2)) if rank else np.arange(0, n - 1, 2)


def with_a_fixed_tail(n, rng, rank):
    return rng.permutation(n - 1)[rank::2]


SLOW_BETS = [(with_a_frozen_rank, "on rank 0 is the same"), (with_a_fixed_tail, "items are always")]


@pytest.mark.parametrize(("items", "words"), SLOW_BETS)
def test_a_bet_that_takes_more_epochs_than_a_screen_is_followed(items, words, monkeypatch):
    def build(weights, k, rng, rank, ranks):
        n = len(weights)
        return iter(items(n, rng, rank) if n > 160 else rng.permutation(n)[rank::2][: n // 2])

    monkeypatch.setattr(effort, "SCREENED_EPOCHS", 4)
    inputs = bp.Inputs(k=4, where=lambda weights, k: len(weights) in (23, 169))
    report = bp.validate(bp.Epochs(build, ranks=2), "training", inputs=inputs, tolerance=0.1)
    assert (report.verdict, words in report.reason) == ("fail", True)


@pytest.mark.parametrize(("items", "words"), SLOW_BETS)
def test_a_bet_that_takes_more_epochs_than_a_log_has_is_no_pass(items, words):
    def log_of(rank):
        epochs = [items(N + 1, np.random.default_rng(epoch), rank) for epoch in range(5)]
        return np.reshape(epochs, (-1, 4))

    report = bp.validate_draws({0: log_of(0), 1: log_of(1)}, "training", n=N + 1)
    assert (report.verdict, words in report.reason) == ("inconclusive", True)


def test_another_name_for_the_world_size_is_refused():
    with pytest.raises(bp.InputError, match="Name that parameter `ranks`"):
        bp.Epochs(lambda weights, k, rank, world_size: [])


def test_a_pass_names_an_item_that_is_in_every_remainder():
    loader = bp.Epochs(lambda w, k, rng: iter(rng.permutation(N - 1)[1:]))
    assert "1 item came in none of" in bp.assert_follows(loader, "training", **ONE).reason


def test_a_loader_that_is_its_own_iterator_is_told_each_epoch():
    class Sampler:
        def set_epoch(self, epoch):
            self.items = iter(np.random.default_rng(epoch).permutation(N))

        def __iter__(self):
            return self

        def __next__(self):
            return next(self.items)

    assert bp.validate(
        bp.Epochs(lambda w, k: Sampler(), each_epoch=Sampler.set_epoch), "shuffle", **ONE
    )


def test_every_rank_must_change_its_order():
    def build(weights, k, rng, rank):
        own = np.arange(rank, N, 2)
        return iter(own if rank else rng.permutation(own))

    assert "on rank 1 is the same" in bp.validate(bp.Epochs(build, 2), "training", **ONE).reason


def test_eight_shards_in_a_random_order_may_repeat_one_by_chance():
    loader = bp.Epochs(lambda w, k, rng: iter(rng.permutation(np.arange(N).reshape(8, -1)).ravel()))
    assert all(
        bp.validate(loader, "training", **ONE | {"tolerance": 0.01}, seed=s) for s in range(5)
    )


def test_the_order_need_not_depend_on_the_seed():
    class Rotating:
        def __init__(self, weights, k, seed):
            self.items = np.arange(N)

        def __iter__(self):
            self.items = np.roll(self.items, 1)
            return iter(self.items)

    assert bp.validate(bp.Epochs(Rotating), "training", **ONE)


@pytest.mark.parametrize(
    ("name", "claim", "follows"),
    [
        ("packed", "shuffle", "training"),
        ("packed", "each-once", "training"),
        ("fixed batches", "shuffle", "training"),
        ("in order", "shuffle", "each-once"),
        ("packed, unevenly", "training", "each-once"),
        ("loses a step", "training", None),
        ("in order", bp.Passes(order="changes"), None),
    ],
    ids=str,
)
def test_a_failure_names_the_claim_that_is_met(name, claim, follows):
    assert bp.validate(LOADERS[name], claim, **ONE).follows == follows


@pytest.mark.parametrize(
    "wrong", [{"remainder": -1}, {"remainder": "few"}, {"order": "new"}, {"equal_steps": "no"}]
)
def test_bad_input(wrong):
    with pytest.raises(bp.InputError, match=next(iter(wrong))):
        bp.Passes(**wrong)
