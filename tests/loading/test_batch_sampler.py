"""Training with a design: the weights of its batches, through updates and workers."""

import runpy
import tracemalloc
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from training_designs import FALLING, QUICK, RISING, SMALL, WEIGHTS, N, assert_weighted_by

import batchproof as bp

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*set_vital")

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
