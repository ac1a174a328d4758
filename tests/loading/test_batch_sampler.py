"""Training with a design: weights, updates, workers, resuming and ranks."""

import io
import runpy
import subprocess
import sys
import tracemalloc
from copy import deepcopy
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import batchproof as bp
from batchproof.loading import sampler as sampler_module

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*set_vital")

N = 50
RISING = bp.Multinomial(np.arange(1, N + 1), 4)
FALLING = bp.Multinomial(np.arange(N, 0, -1), 3)  # a batch's size tells which design drew it
WEIGHTS = np.array([1.0, 2, 3, 4, 5])
SMALL = bp.Multinomial(WEIGHTS, 2)
QUICK = {"tolerance": 0.1}


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def stateful_loader():
    module = pytest.importorskip("torchdata.stateful_dataloader")

    def build(design=RISING, rng=0, rank=None, **options):
        sampler = bp.BatchSampler(design, 7, rng, rank=rank)
        return module.StatefulDataLoader(
            sampler.weighted(range(N)), batch_sampler=sampler, collate_fn=list, **options
        )

    return build


@pytest.fixture
def small_blocks(monkeypatch):
    """So that a short epoch has several."""
    monkeypatch.setattr(sampler_module, "MIN_BLOCK", 1)


def saved(state):
    torch = pytest.importorskip("torch")
    torch.save(state, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), weights_only=True)


def assert_weighted_by(design, pairs):
    items, weights = map(list, zip(*pairs, strict=True))
    assert_allclose(weights, 1 / (design.n * design.inclusion()[items]))


# Weights and updates


class KeepsOldWeights(bp.BatchSampler):
    def __init__(self, design, *args):
        super().__init__(design, *args)
        self.old = self.weights

    def __iter__(self):
        for batch in super().__iter__():
            batch.weights = self.old[batch]
            yield batch


def test_batch_weights_are_unbiased():
    design, vectors = bp.Successive(WEIGHTS, 3), np.random.default_rng(0).normal(size=(5, 3))
    sampler = bp.BatchSampler(design, batches=20, rng=0)
    law = bp.oracle.distribution(design.law)
    estimates = [sampler.weights[batch] @ vectors[batch] for batch in law.batches]
    assert_allclose(law.probabilities @ estimates, vectors.mean(axis=0))
    assert [batch.weights.tolist() for batch in sampler] != [b.weights.tolist() for b in sampler]


def test_the_training_example_converges(torch):
    ended = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "train_with_a_design.py"))
    assert_allclose(ended["slopes"].detach(), 1, atol=0.05)


@pytest.mark.parametrize(("kind", "mean"), [(bp.BatchSampler, 1.5), (KeepsOldWeights, 1.0)])
def test_the_estimate_after_assigning_a_design(kind, mean):
    values, draws = np.arange(4.0), 20_000
    sampler = kind(bp.Uniform(4, 2), draws, 0)
    sampler.design = bp.Multinomial([4, 3, 2, 1], 2)
    estimate = np.mean([batch.weights @ values[batch] for batch in sampler])
    # By Hoeffding's inequality, at a chance of 1e-9: an estimate is from 0 to 3 / (4 · 0.1).
    assert abs(estimate - mean) < 7.5 * np.sqrt(np.log(2e9) / (2 * draws)) < 0.25


@pytest.mark.parametrize(
    ("kind", "verdict"), [(bp.BatchSampler, "pass"), (KeepsOldWeights, "fail")]
)
def test_the_reported_weights_are_true_after_an_update(kind, verdict):
    def build(weights, k, rng):
        sampler = kind(bp.Uniform(len(weights), k), 10**9, rng)
        next(batches := iter(sampler))
        sampler.update(bp.Multinomial(weights, k))
        return batches

    def draw(batches):
        batch = next(batches)
        return np.array(batch), batch.weights

    subject = bp.Stateful(build, draw)
    report = bp.validate(subject, bp.Reported("weights"), weights=WEIGHTS, k=2, **QUICK)
    assert report.verdict == verdict


def test_an_update_takes_effect_at_the_next_batch():
    sampler = bp.BatchSampler(RISING, 5, rng=0)
    data, batches = sampler.weighted(range(N)), iter(sampler)
    before = next(batches)
    sampler.update(FALLING)
    assert [len(batch) for batch in batches] == [3] * 4
    assert sampler.design is FALLING
    assert_allclose(sampler.weights, 1 / (N * FALLING.inclusion()))
    assert_weighted_by(RISING, [data[index] for index in sorted(before)[1:]])


def test_a_design_that_depends_on_the_last_batch_gets_new_random_numbers():
    """Here the old numbers, two to a batch, would decide the second batch of one as well."""
    same = 0
    for seed in range(400):
        sampler = bp.BatchSampler(bp.Multinomial([1, 1], 2), 2, seed)
        first = next(batches := iter(sampler))
        sampler.update(bp.Multinomial([1, 1], 1))
        same += next(batches) == first[1:]
    assert abs(same / 400 - 0.5) < np.sqrt(np.log(2e9) / 800)  # Hoeffding's, at 1e-9


@pytest.mark.parametrize(
    "options",
    [
        {"multiprocessing_context": "fork"},
        {"multiprocessing_context": "fork", "persistent_workers": True, "in_order": False},
        {"multiprocessing_context": "spawn", "persistent_workers": True, "num_workers": 1},
    ],
    ids=["fork", "out-of-order", "spawn"],
)
def test_prefetched_batches_keep_the_weights_of_their_design(torch, options):
    sampler = bp.BatchSampler(RISING, 12, rng=0)
    options = {"num_workers": 2, "prefetch_factor": 2, "collate_fn": list} | options
    loader = torch.utils.data.DataLoader(
        sampler.weighted(range(N)), batch_sampler=sampler, **options
    )
    batches = []
    for batch in loader:
        batches.append(batch)
        sampler.update(FALLING)
    batches += loader
    assert len(batches) == 24
    assert sum(len(batch) == RISING.k for batch in batches) == 1 + 2 * options["num_workers"]
    for batch in batches:
        assert_weighted_by(RISING if len(batch) == RISING.k else FALLING, batch)


class LoadsBatches:
    def __init__(self, collate):
        self.collate, self.calls = collate, []

    def __len__(self):
        return N

    def __getitem__(self, index):
        self.calls.append("one")
        return index

    def __getitems__(self, indices):
        assert {type(index) for index in indices} == {int}
        self.calls.append("many")
        return self.collate(indices)


@pytest.mark.parametrize(
    ("collate", "calls"),
    [
        (list, ["many"] * 2),
        (np.array, ["many"] * 2),
        (lambda indices: dict.fromkeys("abcd", indices), ["one"] * 8),
        (lambda indices: [indices] * RISING.k, ["one"] * 8),
        (lambda indices: np.array([indices] * RISING.k), ["one"] * 8),
        (lambda indices: [indices], ["one"] * 8),
        (lambda indices: np.reshape(indices, (RISING.k, 1)), ["one"] * 8),
    ],
    ids=["list", "array", "dict", "k columns", "k by k", "one column", "whole batches only"],
)
def test_a_data_set_that_loads_batches(torch, collate, calls):
    sampler, data = bp.BatchSampler(RISING, 2, rng=0), LoadsBatches(collate)
    loader = torch.utils.data.DataLoader(sampler.weighted(data), batch_sampler=sampler)
    for items, weights in loader:
        assert_weighted_by(RISING, zip(items.tolist(), weights.tolist(), strict=True))
    assert data.calls[-len(calls) :] == calls
    assert len(data.calls) <= len(calls) + 2


def test_a_batch_that_lacks_an_example_is_refused():
    sampler = bp.BatchSampler(RISING, 1, rng=0)
    data = sampler.weighted(LoadsBatches(lambda indices: indices[:3]))
    with pytest.raises(bp.InputError, match="3 examples for 4 indices"):
        data.__getitems__(next(iter(sampler)))


class CountsItsLoads:
    def __init__(self):
        self.state = {"loads": 0}

    def __len__(self):
        return N

    def __getitems__(self, indices):
        self.state["loads"] += 1
        return [self.state["loads"]] * len(indices)

    def state_dict(self):
        return self.state

    def load_state_dict(self, state):
        self.state = dict(state)


@pytest.mark.parametrize("workers", [0, 1])
def test_a_data_set_resumes_from_its_own_state(workers):
    module = pytest.importorskip("torchdata.stateful_dataloader")

    def build():
        sampler = bp.BatchSampler(RISING, 4, rng=0)
        data = sampler.weighted(CountsItsLoads())
        options = {"num_workers": workers, "multiprocessing_context": "fork" if workers else None}
        return module.StatefulDataLoader(data, batch_sampler=sampler, **options)

    first, resumed = build(), build()
    next(iter(first))
    resumed.load_state_dict(first.state_dict())
    assert [int(loads[0]) for loads, _ in resumed] == [2, 3, 4]


def test_a_long_epoch_is_not_drawn_at_once():
    next(iter(bp.BatchSampler(RISING, 10**4)))  # loads the kernels
    tracemalloc.start()
    next(iter(bp.BatchSampler(RISING, 10**7)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10**7  # under a byte for each batch


# Misuse


def test_a_look_at_one_example_gives_its_current_weight():
    sampler = bp.BatchSampler(bp.Multinomial([1, 3], 1), 5)
    data = sampler.weighted("ab")
    assert data[0] == ("a", 2)
    sampler.update(bp.Uniform(2, 1))
    assert data[0] == ("a", 1)


def test_weighted_data_refuses_another_sampler(torch):
    data = bp.BatchSampler(RISING, 5).weighted(range(N))
    with pytest.raises(bp.InputError, match="batch_sampler=sampler"):
        next(iter(torch.utils.data.DataLoader(data, batch_size=4, shuffle=True)))
    with pytest.raises(bp.InputError, match="has no weight"):
        deepcopy(data)[0]  # as a worker has it
    other = bp.BatchSampler(SMALL, 5)
    other.weighted(range(5))
    with pytest.raises(bp.InputError, match="drawn from 5 items"):
        next(iter(torch.utils.data.DataLoader(data, batch_sampler=other)))


@pytest.mark.parametrize(
    ("design", "message"),
    [
        (SMALL, "has 5 items, but the sampler has 50.*new sampler"),
        (bp.Poisson(np.full(N, 0.5)), "fixed size"),
        (np.ones(N), "Give a design, such as"),
    ],
)
def test_a_refused_update_changes_nothing(design, message):
    sampler = bp.BatchSampler(RISING, 5, rng=0)
    with pytest.raises(bp.InputError, match=message):
        sampler.update(design)
    assert list(sampler) == list(bp.BatchSampler(RISING, 5, rng=0))


def test_no_attribute_goes_stale():
    sampler = bp.BatchSampler(RISING, 5, rng=0)
    for name in "weights", "rng", "rank":
        with pytest.raises(AttributeError):
            setattr(sampler, name, 1)
    with pytest.raises(ValueError, match="read-only"):
        deepcopy(sampler).weights[0] = 1
    with pytest.raises(bp.InputError, match="batches"):
        sampler.batches = 0
    next(batches := iter(sampler))
    sampler.batches = 9
    assert len(sampler) == 1 + len(list(batches)) == len(list(sampler)) == 9


def test_a_foreign_state_is_refused():
    sampler = bp.BatchSampler(RISING, 5)
    with pytest.raises(bp.InputError, match="for 5 items"):
        sampler.load_state_dict(bp.BatchSampler(SMALL, 5).state_dict())
    with pytest.raises(bp.InputError, match="not a BatchSampler's state"):
        sampler.load_state_dict({"epoch": 1})


# Resuming


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"num_workers": 2},
        {"num_workers": 1, "persistent_workers": True, "snapshot_every_n_steps": 2},
    ],
    ids=["no-workers", "workers", "persistent"],
)
def test_a_stateful_loader_resumes_exactly(stateful_loader, options):
    loader = stateful_loader(**options)
    states = {"before the start": saved(loader.state_dict())}
    first, second = list(loader), []
    for step, batch in enumerate(loader, 1):
        second.append(batch)
        states[step] = saved(loader.state_dict())
    states["after the loop"] = saved(loader.state_dict())
    third, fourth = list(loader), list(loader)
    assert first != second != third != fourth
    for when, expected in {
        "before the start": [first, second],
        3: [second[3:], third],
        7: [[], third],
        "after the loop": [third, fourth],
    }.items():
        fresh = stateful_loader(rng=1, **options)
        fresh.load_state_dict(states[when])
        assert [list(fresh), list(fresh)] == expected, when


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("stop", range(1, 21))
def test_the_sampler_alone_resumes_exactly_after_an_update(stop):
    sampler, fresh = bp.BatchSampler(RISING, 20, rng=0), bp.BatchSampler(FALLING, 20, rng=1)
    next(batches := iter(sampler))
    sampler.update(FALLING)
    list(islice(batches, stop - 1))
    fresh.load_state_dict(sampler.state_dict())
    assert list(fresh) == (list(batches) or list(sampler))
    assert list(fresh) == list(sampler)


def test_resuming_without_the_updated_design_warns_and_is_weighted_rightly(stateful_loader):
    loader, fresh = stateful_loader(), stateful_loader()
    loader.batch_sampler.update(FALLING)
    next(iter(loader))
    fresh.load_state_dict(saved(loader.state_dict()))
    with pytest.warns(UserWarning, match=r"call update\(design\)"):
        rest = list(fresh)
    assert len(rest) == 6
    for batch in rest:
        assert_weighted_by(RISING, batch)


@pytest.mark.filterwarnings("error:This state")
def test_a_state_that_lags_behind_an_update_does_not_undo_it(stateful_loader):
    loader, fresh = stateful_loader(num_workers=1), stateful_loader(FALLING, num_workers=1)
    next(iter(loader))
    loader.batch_sampler.update(FALLING)
    fresh.load_state_dict(saved(loader.state_dict()))
    for batch in fresh:
        assert_weighted_by(FALLING, batch)


def test_set_epoch_skips_ahead_and_never_back():
    sampler, fresh = bp.BatchSampler(RISING, 5, rng=0), bp.BatchSampler(RISING, 5, rng=0)
    epochs = [list(sampler) for _ in range(4)]
    fresh.sampler.set_epoch(2)  # as Lightning calls it
    assert list(fresh) == epochs[2]
    fresh.set_epoch(0)
    assert list(fresh) == epochs[3]


def test_a_pass_that_is_cut_short_spends_its_epoch_and_an_unused_one_does_not():
    sampler, other = bp.BatchSampler(RISING, 5, rng=0), bp.BatchSampler(RISING, 5, rng=0)
    iter(other)
    assert next(iter(other)) == list(sampler)[0]  # noqa: RUF015
    assert list(other) == list(sampler)


# Ranks


def test_every_rank_resumes_its_own_stream_from_one_checkpoint(stateful_loader):
    streams = [list(stateful_loader(rank=rank)) for rank in range(3)]
    assert streams[0] != streams[1] != streams[2] != streams[0]
    next(iter(loader := stateful_loader(rank=0)))
    for rank, stream in enumerate(streams):
        fresh = stateful_loader(rank=rank)
        fresh.load_state_dict(saved(loader.state_dict()))
        assert list(fresh) == stream[1:]


def test_the_rank_comes_from_a_process_group_that_starts_later(torch, monkeypatch):
    fake = pytest.importorskip("torch.testing._internal.distributed.fake_pg")
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "4")
    expected = [list(bp.BatchSampler(RISING, 5, rng=0, rank=rank)) for rank in range(4)]
    assert list(bp.BatchSampler(RISING, 5, rng=0)) == expected[1]
    sampler = bp.BatchSampler(RISING, 5, rng=0)
    torch.distributed.init_process_group("fake", rank=3, world_size=4, store=fake.FakeStore())
    try:
        assert list(sampler) == expected[3]
        assert list(bp.BatchSampler(RISING, 5, rng=0, rank=2)) == expected[2]
    finally:
        torch.distributed.destroy_process_group()


def test_pytorch_is_not_imported():
    code = "import sys, batchproof as bp; bp.BatchSampler(bp.Uniform(4, 2), 1).rank; "
    subprocess.run([sys.executable, "-c", code + "assert 'torch' not in sys.modules"], check=True)


# By our own tools


class SameOnEveryRank(bp.BatchSampler):
    rank = 0


class ForgetsItsState(bp.BatchSampler):
    def load_state_dict(self, state):
        pass


@pytest.mark.slow
@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("kind", "verdict"),
    [(bp.BatchSampler, "pass"), (SameOnEveryRank, "fail"), (ForgetsItsState, "fail")],
)
def test_ranks_and_resuming_are_validated(kind, verdict):
    def build(weights, k, seed, rank, ranks):
        return kind(bp.Multinomial(weights, k), 4, seed, rank=rank)

    report = bp.validate(bp.Epochs(build, ranks=2, resume=True), SMALL, **QUICK)
    assert report.verdict == verdict
    assert verdict == "fail" or "Resuming: identical" in str(report)


@pytest.mark.slow
def test_a_stateful_loader_with_set_epoch_is_validated():
    module = pytest.importorskip("torchdata.stateful_dataloader")

    def build(weights, k, seed, rank, ranks):
        sampler = bp.BatchSampler(bp.Multinomial(weights, k), 4, seed, rank=rank)
        return module.StatefulDataLoader(sampler.weighted(weights), batch_sampler=sampler)

    def each_epoch(loader, epoch):
        loader.batch_sampler.set_epoch(epoch)

    report = bp.validate(bp.Epochs(build, 2, each_epoch=each_epoch, resume=True), SMALL, **QUICK)
    assert report
    assert "Resuming: identical" in str(report)


def test_a_live_loader_is_validated_against_a_design(torch):
    sampler = bp.BatchSampler(SMALL, 10, rng=0)
    loader = torch.utils.data.DataLoader(sampler.weighted("abcde"), batch_sampler=sampler)
    assert bp.validate(loader, SMALL, **QUICK)
    assert bp.validate(loader, "multinomial", weights=WEIGHTS, **QUICK)
    with pytest.raises(bp.InputError, match=r"validate\(loader, sampler.design\)"):
        bp.validate(loader, "multinomial")
    sampler.update(bp.Uniform(5, 2))
    assert bp.validate(loader, "uniform", **QUICK)
    assert bp.validate(loader, SMALL, **QUICK).verdict == "fail"
