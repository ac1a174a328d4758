"""The claims about whole epochs: ranks, resuming, and what a finding says."""

import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise

import numpy as np
import pytest

import batchproof as bp

SMALL = {"inputs": bp.Inputs(max_n=300), "tolerance": 0.1, "seconds": 600}
ONE = {"weights": np.ones(203), "k": 8, "seconds": 600}


def padded(order, ranks):
    return np.resize(order, -(-len(order) // ranks) * ranks)


def dealing(arrange):
    """A loader of single items, whose epoch over all ranks is arrange(n, k, rng, ranks)."""

    def build(weights, k, rng, rank, ranks):
        return iter(arrange(len(weights), k, rng, ranks)[rank::ranks])

    return bp.Epochs(build)


def in_chunks(items, size):
    return [items[start : start + size] for start in range(0, len(items), size)]


def fixed_batches(n, k, rng, ranks):
    steps = in_chunks(padded(np.random.default_rng(0).permutation(n), k * ranks), k * ranks)
    return np.concatenate(rng.permutation(steps))


def own_shards(n, k, rng, ranks):
    return rng.permuted(padded(np.arange(n), ranks).reshape(-1, ranks), axis=0).ravel()


def strides(n, k, rng, ranks):
    stride = rng.choice([a for a in range(1, n + 1) if np.gcd(a, n) == 1])
    return padded((np.arange(n) * stride + rng.integers(n)) % n, ranks)


def swaps_with_any(n, k, rng, ranks):
    order = np.arange(n)
    for place, other in enumerate(rng.integers(n, size=n)):
        order[[place, other]] = order[[other, place]]
    return padded(order, ranks)


RIGHT = {
    "padded": lambda n, k, rng, ranks: padded(rng.permutation(n), ranks),
    "padded to whole steps": lambda n, k, rng, ranks: padded(rng.permutation(n), ranks * k),
    "cut to whole steps": lambda n, k, rng, r: rng.permutation(n)[: n // (r * k) * r * k],
    "padded, then cut": lambda n, k, rng, r: (order := padded(rng.permutation(n), r))[
        : len(order) // (r * k) * r * k
    ],
}
WRONG = {
    "a buffer": (
        lambda n, k, rng, r: padded(np.argsort(np.arange(n) + 60 * rng.random(n)), r),
        "only locally mixed",
    ),
    "fixed batches": (fixed_batches, "same items"),
    "own shards": (own_shards, "own shards"),
    "the same remainder": (
        lambda n, k, rng, r: rng.permutation(n // (r * k) * r * k),
        "always dropped or repeated",
    ),
    "the same padding": (
        lambda n, k, rng, r: np.append(rng.permutation(n), [0] * (-n % r)).astype(int),
        "always dropped or repeated",
    ),
    "a rotation": (lambda n, k, rng, r: padded(np.roll(np.arange(n), rng.integers(n)), r), ""),
    "strides": (strides, ""),
    "swaps with any place": (swaps_with_any, ""),
    "one too few": (lambda n, k, rng, r: rng.permutation(n)[: (n - r * k) // r * r], "never came"),
    "not padded": (
        lambda n, k, rng, r: rng.permutation(n)[: n // (r * k) * r * k + 1],
        "would wait for rank",
    ),
    "with replacement": (lambda n, k, rng, r: padded(rng.integers(n, size=n), r), "came twice"),
}


@pytest.mark.slow
@pytest.mark.parametrize("arrange", RIGHT.values(), ids=RIGHT)
def test_a_right_shuffle_passes_however_it_fills_the_last_step(arrange):
    inputs = [(np.ones(n), k) for n, k in [(35, 3), (41, 8)]]
    report = bp.assert_follows(
        dealing(arrange), "shuffle", inputs=inputs, tolerance=0.1, seconds=600
    )
    assert "To fill the last step" in report.notes


@pytest.mark.slow
@pytest.mark.parametrize("arrange", RIGHT.values(), ids=RIGHT)
def test_a_right_shuffle_passes_the_search(arrange):
    bp.assert_follows(dealing(arrange), "shuffle", **SMALL)


@pytest.mark.parametrize(("arrange", "words"), WRONG.values(), ids=WRONG)
def test_a_wrong_shuffle_fails_in_plain_words(arrange, words):
    report = bp.validate(dealing(arrange), "shuffle", **ONE)
    assert report.verdict == "fail"
    assert words in report.reason


def test_false_alarms_of_the_order_stay_under_alpha():
    def fails(seed):
        rng = np.random.default_rng(seed)
        orders = [padded(rng.permutation(23), 2) for _ in range(40)]
        logs = [[in_chunks(order[rank::2], 3) for order in orders] for rank in range(2)]
        options = {"weights": np.ones(23), "k": 3, "ranks": 2, "alpha": 0.1}
        return bp.validate_draws(logs, "shuffle", **options).verdict == "fail"

    assert sum(map(fails, range(60))) <= 20  # 1e-6, at a rate of 0.1


def test_the_search_shrinks_a_failure_and_replays_it():
    sample = dealing(RIGHT["padded"])
    report = bp.validate(sample, "each-once", **SMALL)
    assert report.counterexample.n <= 3
    assert report.as_json()["counterexample"]["ranks"] == 2
    assert "came twice, at step 0 of rank 0 and at step" in report.reason
    assert eval(report.replay, {"bp": bp, "sample": sample, "report": report}).verdict == "fail"


def test_a_rule_takes_at_most_300_epochs_on_one_input():
    builds = []

    def build(weights, k, rng):
        builds.append(k)
        return iter(rng.permutation(len(weights)))

    assert bp.validate(bp.Epochs(build), "shuffle", **ONE)
    assert len(builds) <= 300


def test_a_rule_that_is_seldom_broken_is_no_pass():
    def arrange(n, k, rng, ranks):
        return rng.permutation(n)[: n - (rng.random() < 0.1)]

    assert bp.validate(dealing(arrange), "each-once", **ONE).verdict == "fail"


class Reshuffling:
    """Seeded by seed + epoch, as PyTorch's DistributedSampler is."""

    def __init__(self, weights, k, seed=0, *, period=10**9):
        self.n, self.seed, self.period, self.epoch = len(weights), seed, period, 0

    def set_epoch(self, epoch):
        self.epoch = epoch % self.period

    def __iter__(self):
        return iter(np.random.default_rng(self.seed + self.epoch).permutation(self.n))


@pytest.mark.parametrize(
    ("build", "each_epoch", "words"),
    [
        (Reshuffling, None, "Every epoch has the same order: is `set_epoch` called?"),
        (lambda w, k, seed: Reshuffling(w, k), Reshuffling.set_epoch, "depend on the seed"),
        (partial(Reshuffling, period=5), Reshuffling.set_epoch, "has the order of epoch"),
    ],
)
def test_orders_that_come_again(build, each_epoch, words):
    assert words in bp.validate(bp.Epochs(build, each_epoch=each_epoch), "shuffle", **ONE).reason


def test_a_fixed_seed_is_noted_where_the_build_takes_none():
    loader = bp.Epochs(lambda w, k: Reshuffling(w, k), each_epoch=Reshuffling.set_epoch)
    assert "Fresh builds" in bp.assert_follows(loader, "shuffle", **ONE).notes


def test_seeds_lie_further_apart_than_there_are_epochs():
    seeds, epochs = set(), []

    def build(weights, k, seed):
        seeds.add(seed)
        return Reshuffling(weights, k, seed)

    def each_epoch(loader, epoch):
        epochs.append(epoch)
        loader.set_epoch(epoch)

    bp.assert_follows(bp.Epochs(build, each_epoch=each_epoch), "shuffle", **SMALL)
    assert min(after - before for before, after in pairwise(sorted(seeds))) > max(epochs) > 100


def from_the_globals(weights, k, seed, rank, ranks):
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002

    class Loader:
        def __iter__(self):
            order = random.sample(range(len(weights)), len(weights))
            yield from padded(np.random.permutation(order), ranks)[rank::ranks]  # noqa: NPY002

    return Loader()


def test_each_rank_has_its_own_global_generators_even_beside_another_run():
    def run(ranks):
        return bp.validate(bp.Epochs(from_the_globals, ranks=ranks), "shuffle", **ONE).verdict

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, [2, 3])) == ["pass", "pass"]


class Checkpointed:
    def __init__(self, weights, k, rng, *, fault=None):
        self.n, self.k, self.rng, self.fault = len(weights), k, rng, fault
        self.left, self.taken = None, 0

    def __iter__(self):
        if self.left is None:
            self.left, self.taken = in_chunks(self.rng.permutation(self.n), self.k), 0
        while self.taken < len(self.left):
            self.taken += 1
            yield self.left[self.taken - 1]
        self.left = None

    def state_dict(self):
        return self.left, self.taken, self.rng.bit_generator.state

    def load_state_dict(self, state):
        self.left, self.taken, generator = state
        if self.fault != "forgets the generator":
            self.rng.bit_generator.state = generator
        if self.left is None:
            return
        if self.fault == "replays a batch" and self.taken:
            self.taken -= 1
        if self.fault == "reorders the rest":
            self.left[self.taken : -1] = self.left[self.taken : -1][::-1]


@pytest.mark.parametrize(
    ("fault", "verdict", "words"),
    [
        (None, "pass", "Resuming: identical to an uninterrupted run"),
        ("reorders the rest", "pass", "Resuming: not identical"),
        ("replays a batch", "fail", "resumed after"),
        ("forgets the generator", "fail", "After resuming, epoch"),
    ],
)
def test_resuming(fault, verdict, words):
    loader = bp.Epochs(partial(Checkpointed, fault=fault), resume=True)
    report = bp.validate(loader, "shuffle", **ONE)
    assert report.verdict == verdict
    assert words in str(report)


def test_resuming_by_other_means_keeps_the_order_of_the_calls():
    events = []

    def resume(interrupted, fresh):
        assert events[-1] is fresh or (fresh not in events and interrupted.left is None)
        fresh.load_state_dict(interrupted.state_dict())

    loader = bp.Epochs(Checkpointed, each_epoch=lambda one, _: events.append(one), resume=resume)
    assert "Resuming" in bp.assert_follows(loader, "each-once", **ONE).notes


def repeats_each_batch(weights, k, rng):
    return iter(np.repeat(bp.Uniform(len(weights), k).sample(6, rng), 2, axis=0))


def one_pass(weights, k, rng):
    steps = rng.integers(len(weights) // k, size=len(weights))
    return (np.flatnonzero(steps == step) for step in range(len(weights) // k))


def coins(weights, k, rng):
    return iter(rng.random((5, len(weights))) < k / len(weights))


@pytest.mark.parametrize("n", [8, 200])
@pytest.mark.parametrize(
    ("build", "law", "verdict"),
    [
        (lambda w, k, rng: iter(rng.permutation(len(w))), "uniform", "pass"),
        (lambda w, k, rng: iter(bp.Uniform(len(w), k).sample(9, rng)), "uniform", "pass"),
        (repeats_each_batch, "uniform", "fail"),
        (coins, "bernoulli", "pass"),
        (one_pass, "bernoulli", "fail"),
    ],
)
def test_under_a_law_batches_are_tested_against_each_other(build, law, verdict, n):
    options = {"weights": np.ones(n), "k": n // 4, "tolerance": 0.06, "seconds": 600}
    report = bp.validate(bp.Epochs(build), law, **options)
    assert report.verdict == verdict
    assert report or report.finding.kind == "dependence"


@pytest.mark.parametrize("good", [30, 300])
def test_a_finite_epoch_is_read_to_its_end(good):
    def build(weights, k, rng):
        return iter(rng.integers(3, size=(2 * good, k)) * (np.arange(2 * good) < good)[:, None])

    report = bp.validate(bp.Epochs(build), "uniform-with-replacement", weights=np.ones(3), k=2)
    assert report.verdict == "fail"


def test_a_pass_says_where_an_endless_epoch_was_cut():
    loader = bp.Epochs(lambda w, k, rng: iter(lambda: rng.integers(3, size=k).tolist(), None))
    options = {"weights": np.ones(3), "k": 2, "tolerance": 0.1}
    report = bp.assert_follows(loader, "uniform-with-replacement", **options)
    assert "were cut after at most 20 steps" in report.reason


@pytest.mark.slow
def test_a_lone_short_batch_is_not_malformed():
    loader = bp.Epochs(lambda w, k, rng: iter(rng.integers(len(w), size=3)))
    assert bp.validate(loader, "uniform-with-replacement", inputs=bp.Inputs(max_n=6), tolerance=0.2)


@pytest.mark.parametrize("rate", [0, 0.05])
def test_a_required_rule(rate):
    def sample(weights, k, rng):
        is_odd = rng.random() < rate
        return rng.integers(2) * 2 + np.arange(2) if is_odd else rng.integers(2, size=2) + [0, 2]  # noqa: RUF005

    report = bp.validate(sample, bp.Claim([0.5] * 4, size=2), require=lambda b: b[0] < 2 <= b[1])
    assert report.verdict == ("fail" if rate else "pass")
    assert "required rule" in report.reason


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: bp.validate(lambda w, k, rng: [0], "shuffle"), "a claim about epochs"),
        (lambda: bp.Epochs(Checkpointed, each_epoch=lambda epoch: 0), r"\(loader, epoch\)"),
        (lambda: bp.validate(bp.Epochs(Reshuffling, resume=True), "each-once"), "state_dict"),
        (lambda: bp.validate(bp.Epochs(lambda w, k: [{"id": 0}]), "each-once"), "index=lambda"),
        (lambda: bp.validate(bp.Epochs(coins, index=lambda b: b.id), "each-once"), "index raised"),
        (lambda: bp.validate(bp.Epochs(coins), "poisson", require=print), "require gave None"),
        (lambda: bp.validate(bp.Epochs(lambda w, k: None), "each-once"), "an iterable"),
        (
            lambda: bp.validate(bp.Epochs(coins), "poisson", require=lambda b: b.no),
            "The rule raised",
        ),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(bp.InputError, match=cause):
        call()
