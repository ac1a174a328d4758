"""Blends of sources: their shares on each rank and in each stretch, and ranks that copy."""

import random
from functools import partial
from itertools import count, cycle, islice

import numpy as np
import pytest

import batchproof as bp

SOURCES = np.repeat(["web", "code", "books"], [3000, 1000, 10])
SHARES = {"web": 0.5, "code": 0.3, "books": 0.2}
ITEMS = [np.flatnonzero(name == SOURCES) for name in SHARES]
MIXTURE = bp.Mixture(SOURCES, SHARES)
ONE = {"k": 4, "tolerance": 0.05, "seconds": 600}


def blend(seed, shares=lambda step: (0.5, 0.3, 0.2), seeds=None):
    """Each batch is whole from one source, which strays as far as the claim allows."""
    rng = np.random.default_rng(seed)
    own = [np.random.default_rng(one) for one in seeds] if seeds else [rng] * 3
    for step in count():
        source = np.searchsorted(np.cumsum(shares(step)), rng.random())
        yield ITEMS[source][own[source].integers(len(ITEMS[source]), size=4)]


def in_turn():
    sources = [cycle(items.tolist()) for items in ITEMS]
    return (next(sources[source]) for source in cycle([0, 1, 0, 2, 0, 1, 0, 2, 0, 1]))


def shuffled_in_blocks(stream, seed):
    rng = np.random.default_rng(seed)
    while True:
        yield from rng.permutation(list(islice(stream, 50))).tolist()


RIGHT = {
    "whole batches": lambda seed, rank: blend([seed, rank]),
    "in turn": lambda seed, rank: (x for at, x in enumerate(in_turn()) if at // 10 % 2 == rank),
    "finite passes": lambda seed, rank: islice(blend([seed, rank]), 100),
    "alike at times": lambda seed, rank: blend([seed, rank * (seed % 3 > 0)]),
}
WRONG = {
    "one rank": (
        lambda seed, rank: blend([seed, rank], lambda step: (0.5, 0.3 + 0.1 * rank, 1)),
        "on rank 1",
    ),
    "every second item": (lambda seed, rank: islice(in_turn(), rank, None, 2), "The share of"),
    "runs out": (
        lambda seed, rank: blend([seed, rank], lambda at: (0.5, 0.3 + 0.2 * (at > 700), 1)),
        "from step",
    ),
    "in long blocks": (
        lambda seed, rank: (item for item in cycle([0] * 2000 + [3000] * 1200 + [4000] * 800)),
        "The share of",
    ),
    "one stream": (lambda seed, rank: blend(seed), "are those of rank 0"),
    "one small source": (
        lambda seed, rank: blend([seed, rank], seeds=[[seed, rank, 1], [seed, rank, 2], seed]),
        "takes from 'books'",
    ),
    "one stream, reshuffled": (
        lambda seed, rank: shuffled_in_blocks(in_turn(), [seed, rank]),
        "they share",
    ),
}


def on_two_ranks(stream):
    return bp.Epochs(lambda weights, k, seed, rank: stream(seed, rank), ranks=2)


@pytest.mark.parametrize("stream", RIGHT.values(), ids=RIGHT)
def test_a_right_blend_passes(stream):
    report = bp.assert_follows(on_two_ranks(stream), MIXTURE, **ONE)
    assert "no source's share is off by more than 0.05 on any rank" in report.reason


@pytest.mark.parametrize(("stream", "words"), WRONG.values(), ids=WRONG)
def test_a_wrong_blend_fails(stream, words):
    report = bp.validate(on_two_ranks(stream), MIXTURE, **ONE)
    assert report.verdict == "fail"
    assert words in report.reason


def test_shares_by_size_and_how_often_each_source_was_repeated():
    loader, sizes = bp.Epochs(lambda w, k: in_turn()), np.where(SOURCES == "books", 6, 1)
    assert bp.validate(loader, bp.Mixture(SOURCES, SHARES, sizes), **ONE).verdict == "fail"
    by_size = bp.Mixture(SOURCES, {"web": 5, "code": 3, "books": 12}, sizes)
    note = bp.assert_follows(loader, by_size, **ONE).notes["Passes over each source"]
    steps, books = (float(note.split()[at].strip(";").replace(",", "")) for at in (1, 4))
    assert books == pytest.approx(steps * 4 * 0.2 / 10, rel=0.01)


def test_one_rare_and_huge_item_does_not_fail_a_right_blend():
    sizes = np.where(np.arange(len(SOURCES)) == 0, 3001, 1)  # which doubles the web's mean
    mixture = bp.Mixture(SOURCES, {"web": 10, "code": 3, "books": 2}, sizes)
    report = bp.validate(bp.Epochs(lambda w, k, seed: blend(seed)), mixture, k=4, calls=100)
    assert report.verdict == "inconclusive"


def test_false_alarms_stay_under_alpha():
    loader = bp.Epochs(lambda w, k, seed: blend(seed))
    options = {"k": 4, "alpha": 0.1, "calls": 12}
    fails = [bp.validate(loader, MIXTURE, seed=seed, **options).finding for seed in range(60)]
    assert sum(map(bool, fails)) <= 20  # 1e-6, at a rate of 0.1


def test_a_source_without_a_share_may_not_come_at_all():
    mixture = bp.Mixture(SOURCES, SHARES | {"books": 0})
    assert "whose share is 0" in bp.validate(bp.Epochs(lambda w, k: in_turn()), mixture, k=4).reason


class Resumable:
    def __init__(self, weights, k, seed, rank, ranks, *, fault=None):
        self.seed, self.rank, self.fault, self.step = seed, rank, fault, 0

    def __iter__(self):
        while True:
            self.step += 1
            rng = random.Random(f"{self.seed} {self.rank} {self.step}")
            yield [rng.choice(items) for items in rng.choices(ITEMS, SHARES.values(), k=4)]

    def state_dict(self):
        return self.rank, self.step

    def load_state_dict(self, state):
        self.rank = state[0] if self.fault == "takes the old rank" else self.rank
        self.step = 0 if self.fault == "starts again" else state[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (None, "no source's share"),
        ("starts again", "after a restart are those that it took before"),
        ("takes the old rank", "after a restart are those of rank 0"),
    ],
)
def test_a_restart_onto_more_ranks(fault, words):
    loaders = bp.Epochs(partial(Resumable, fault=fault), ranks=2, resume_with={"ranks": 3})
    assert words in bp.validate(loaders, MIXTURE, **ONE).reason


def test_a_pass_says_if_most_of_a_source_never_comes():
    loader = bp.Epochs(lambda w, k: (item % 7 if item < 3000 else item for item in in_turn()))
    mixture = bp.Mixture(SOURCES, SHARES)
    assert "Only 7 of the 3,000 items of 'web'" in bp.assert_follows(loader, mixture, k=20).reason


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: bp.Mixture(SOURCES, {"web": 1}), "none for 'books'"),
        (lambda: bp.Mixture(SOURCES, SHARES | {"Web": 1}), "No item has the source 'Web'"),
        (lambda: bp.Mixture(SOURCES, [0.5, 0.5]), "a dictionary"),
        (lambda: bp.Mixture(SOURCES, SHARES, sizes=[1, 2]), "sizes must be 4,010"),
        (lambda: bp.validate(lambda w, k: [0], MIXTURE), "about a stream"),
        (lambda: bp.validate(bp.Epochs(lambda w, k: []), MIXTURE, weights=[1]), "labels 4,010"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(bp.InputError, match=cause):
        call()


@pytest.mark.slow
def test_a_crowds_fail_must_recur_on_the_steps_that_showed_it():
    """Sharing a process spoils the stream only after its first 100 steps."""
    built = []

    def build(weights, k, seed, rank, ranks):
        built.append(rank)
        is_shared = len(set(built)) > 1
        return blend([seed, rank], lambda at: (0.5, 0.3 + 0.5 * (is_shared and at > 100), 1))

    with pytest.raises(bp.InputError, match="gave other epochs in their own"):
        bp.validate(bp.Epochs(build, ranks=17), MIXTURE, **ONE)


def test_a_crowd_fails_where_each_rank_would_alone():
    def build(weights, k, seed, rank, ranks):
        return blend([seed, rank], lambda at: (0.5, 0.3 + 0.5 * (rank == 16), 1))

    assert "on rank 16" in bp.validate(bp.Epochs(build, ranks=17), MIXTURE, **ONE).reason
