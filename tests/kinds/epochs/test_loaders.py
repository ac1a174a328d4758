"""PyTorch's loaders are checked as they really run, and tell what they know of their input."""

import multiprocessing
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

import batchproof as bp
from batchproof.clock import OutOfTime
from batchproof.kinds.epochs import runs

torch = pytest.importorskip("torch")
data = torch.utils.data
QUICK = {"tolerance": 0.1, "seconds": 600}


ROWS = data.TensorDataset(torch.randn(30, 2), torch.arange(30) % 3)


class SkipsTheLast(data.DataLoader):
    def __iter__(self):
        return iter(list(super().__iter__())[:-1])


class WithNoLength(data.Sampler):
    def __iter__(self):
        return iter(torch.randperm(30))


def live_loaders():
    rows, shuffled = ROWS, {"batch_size": 4, "shuffle": True}
    return {
        "plain": data.DataLoader(rows, **shuffled),
        "a lone batch": data.DataLoader(rows, 64, shuffle=True),
        "workers": data.DataLoader(rows, **shuffled, num_workers=2, persistent_workers=True),
        "batches from the sampler": data.DataLoader(
            rows, None, sampler=data.BatchSampler(data.RandomSampler(rows), 4, False)
        ),
        "a sampler with no length": data.DataLoader(rows, 4, sampler=WithNoLength()),
        "a subset": data.DataLoader(rows, 4, sampler=data.SubsetRandomSampler(range(5, 26, 2))),
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", live_loaders())
def test_a_live_loader_needs_no_options_and_is_left_as_it_was(name):
    loader = live_loaders()[name]
    bp.assert_follows(loader, "shuffle", **QUICK)
    assert loader.dataset is ROWS


def test_a_lone_batch_follows_a_law():
    bp.assert_follows(live_loaders()["a lone batch"], "uniform", **QUICK)


def test_its_own_iter_is_what_runs():
    report = bp.validate(SkipsTheLast(ROWS, 4), "each-once")
    assert "2 items never came: [28, 29]" in report.reason


FORKED = {"multiprocessing_context": "fork"}  # other workers cannot import a test's classes


class Stream(data.IterableDataset):
    def __init__(self, is_split):
        self.is_split = is_split

    def __iter__(self):
        worker = data.get_worker_info()
        return iter(range(worker.id, 40, worker.num_workers) if self.is_split else range(40))


@pytest.mark.parametrize("is_split", [True, False])
def test_workers_of_a_stream_must_split_it(is_split):
    loader = data.DataLoader(Stream(is_split), 3, num_workers=2, persistent_workers=True, **FORKED)
    report = bp.validate(loader, "each-once", weights=np.ones(40), **QUICK)
    assert report if is_split else "came twice" in report.reason


@pytest.mark.parametrize(
    ("loader", "cause"),
    [
        (data.DataLoader(Stream(True), 3), r"Give weights=, such as np.ones\(n\) for n items\.$"),
        (data.RandomSampler(range(5)), r"Give k=, the batch size\.$"),
        (WithNoLength(), "Give weights=.*, and k="),
        (data.DataLoader(range(9), 2, sampler=data.DistributedSampler(range(9), 3, 0)), "3 ranks"),
    ],
)
def test_it_asks_for_just_what_is_missing(loader, cause):
    with pytest.raises(bp.InputError, match=cause):
        bp.validate(loader, "shuffle")


def sharded(as_numbers):
    def build(weights, k, rank, ranks):
        torch.manual_seed(0)
        rows = (
            range(len(weights)) if as_numbers else data.TensorDataset(torch.randn(len(weights), 2))
        )
        return data.DataLoader(data.Subset(rows, range(rank, len(rows), ranks)), k)

    return bp.Epochs(build)


@pytest.mark.slow
@pytest.mark.parametrize("as_numbers", [True, False])
def test_a_built_loader_may_hold_numbers_or_examples(as_numbers):
    bp.assert_follows(sharded(as_numbers), "each-once", weights=np.ones(13), k=2, **QUICK)


def test_slow_workers_get_advice():
    steps = []

    def running_out(step):
        steps.append(step.doing)
        if steps.count("drawing") > 1:
            raise OutOfTime

    loader = data.DataLoader(Stream(True), 2, num_workers=1, **FORKED)
    report = bp.validate(loader, "each-once", weights=np.ones(40), observer=running_out)
    assert "persistent_workers=True" in str(report)


@pytest.mark.parametrize("power", [1, 0.8])
@pytest.mark.slow
def test_a_weighted_loader_of_a_real_size(power):
    weights = np.random.default_rng(0).lognormal(size=20_000)
    sampler = data.WeightedRandomSampler(weights**power, len(weights))
    loader = data.DataLoader(range(len(weights)), 128, sampler=sampler)
    report = bp.validate(loader, "multinomial", weights=weights, seconds=600)
    assert report.verdict == ("pass" if power == 1 else "fail")
    assert report.draws < 600


def test_rules_and_groups_go_by_the_data_sets_own_numbers_under_a_subset():
    loader, labels = live_loaders()["a subset"], np.arange(30) < 15
    options = {"require": lambda batch: (batch % 2).all(), "groups": labels, **QUICK}
    report = bp.assert_follows(loader, "uniform", **options)
    assert report.groups[True].expected == pytest.approx(5 / 11)
    assert bp.measure(loader, groups=labels, batches=30).shares[True].share == pytest.approx(5 / 11)


def test_no_worker_outlives_the_run():
    before = set(multiprocessing.active_children())
    bp.assert_follows(live_loaders()["workers"], "each-once", **QUICK)
    assert set(multiprocessing.active_children()) <= before


@pytest.mark.slow
def test_workers_that_are_slow_to_start_end_the_run_at_once(monkeypatch):
    ticks = count(step=1000)
    monkeypatch.setattr(runs, "time", SimpleNamespace(monotonic=lambda: next(ticks)))
    loader = data.DataLoader(range(8), 4, num_workers=1, multiprocessing_context="forkserver")
    real = bp.Epochs(lambda weights, k: loader, index=lambda batch: batch)
    report = bp.validate(real, "each-once", weights=np.ones(8), k=4, seconds=600)
    assert (report.verdict, report.draws) == ("inconclusive", 2)
    assert "would take about 2 days" in report.reason
    assert bp.validate(real, "each-once", weights=np.ones(9), k=4, seconds=600).verdict == "fail"
