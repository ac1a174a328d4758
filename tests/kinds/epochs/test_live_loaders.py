"""What is read from a loader that is passed as it is, and that it is left as it was."""

import multiprocessing
import random
import threading
from itertools import count, islice

import numpy as np
import pytest

import batchproof as bp
from batchproof.calling.keeping import Snapshot

torch = pytest.importorskip("torch")
data = torch.utils.data
QUICK = {"tolerance": 0.2}
N = 24
ROWS = data.TensorDataset(torch.randn(N, 2), torch.arange(N))


def sampler(each_pass, **attributes):
    return type("Custom", (), {"__iter__": lambda self: iter(each_pass()), **attributes})()


def shuffled(n=N):
    return random.sample(range(n), n)


def in_fours():
    return np.reshape(shuffled(), (-1, 4)).tolist()


def coins(rate):
    return lambda: [[i for i in range(N) if random.random() < rate] for _ in range(4)]


def by_weight():
    return random.choices(range(N), range(1, N + 1), k=N)


def loading(one):
    return data.DataLoader(ROWS, 4, sampler=one)


MISLEADING = {
    "weights by class": (loading(sampler(by_weight, weights=[1, 2])), "multinomial", "weights="),
    "weights by another name": (loading(sampler(by_weight, probs=1)), "multinomial", "weights="),
    "weights of no known items": (sampler(in_fours, weights=[1, 2]), "multinomial", "weights="),
    "a rate of sound": (sampler(coins(0.2), sample_rate=16000, dataset=ROWS), "bernoulli", "k="),
    "another rate": (sampler(coins(0.2), sample_rate=0.6, dataset=ROWS), "bernoulli", "Give k="),
    "a size over all ranks": (sampler(in_fours, batch_size=8, dataset=ROWS), "shuffle", "Give k="),
    "how many it draws": (sampler(lambda: range(20), num_samples=20), "each-once", "weights="),
    "a shard": (loading(sampler(lambda: range(12), num_replicas=2)), "each-once", "2 ranks"),
}


@pytest.mark.parametrize(("loader", "claim", "question"), MISLEADING.values(), ids=MISLEADING)
def test_an_attribute_that_may_mean_something_else_is_asked_about(loader, claim, question):
    with pytest.raises(bp.InputError, match=question):
        bp.validate(loader, claim)


HARMLESS = {
    "indices": (loading(sampler(shuffled, indices=[1, 2])), "shuffle"),
    "weights by class": (loading(sampler(shuffled, weights=[1, 2])), "shuffle"),
    "worker processes": (loading(sampler(shuffled, num_processes=4)), "shuffle"),
    "weights": (loading(sampler(by_weight, weights=np.arange(1, N + 1))), "multinomial"),
    "a rate": (sampler(coins(0.15), sample_rate=0.15, num_samples=N), "bernoulli"),
    "a size": (sampler(in_fours, batch_size=4, data_source=ROWS), "shuffle"),
}


@pytest.mark.slow
@pytest.mark.parametrize(("loader", "claim"), HARMLESS.values(), ids=HARMLESS)
def test_one_that_the_draws_bear_out_or_that_does_not_matter_is_not(loader, claim):
    bp.assert_follows(loader, claim, **QUICK)


def test_only_a_subset_sampler_may_leave_items_out():
    loader = loading(sampler(lambda: range(20), indices=range(20)))
    assert "4 items never came" in bp.validate(loader, "each-once").reason


def test_what_is_stated_is_not_overruled():
    coin = sampler(coins(0.5), sample_rate=0.5, num_samples=N)
    assert bp.validate(coin, "poisson", weights=np.arange(1, N + 1), k=12).verdict == "fail"
    assert bp.validate(coin, "bernoulli", weights=np.ones(N), k=6).verdict == "fail"


def test_too_many_items_are_refused_before_any_is_made():
    with pytest.raises(bp.TooLarge, match="20,000,000"):
        bp.validate(data.DataLoader(range(10**12), 8), "each-once")


class Slotted:
    __slots__ = ("epoch",)

    def __init__(self):
        self.epoch = 0

    def __iter__(self):
        self.epoch += 1
        return iter(np.random.default_rng(self.epoch).permutation(N).tolist())


class InPlace:
    def __init__(self, order, shuffle):
        self.order, self.shuffle, self.lock = order, shuffle, threading.Lock()

    def __iter__(self):
        self.shuffle(self.order)
        return iter(list(self.order))


class ThroughAClosure:
    """A copy of it would go on reading the original's epoch."""

    def __init__(self):
        self.epoch, self.seed = 0, lambda: self.epoch

    def __iter__(self):
        self.epoch += 1
        return iter(np.random.default_rng(self.seed()).permutation(N).tolist())


class Spawning:
    def __init__(self):
        self.rng = np.random.default_rng(0)

    def __iter__(self):
        return iter(self.rng.spawn(1)[0].permutation(N).tolist())


def counting_on_its_class():
    class Counting:
        epoch = 0

        def __iter__(self):
            Counting.epoch += 1
            return iter(np.random.default_rng(self.epoch).permutation(N).tolist())

    return loading(Counting())


class SharedCounter(data.IterableDataset):
    def __init__(self):
        self.epoch = multiprocessing.Value("i", 0)

    def __iter__(self):
        self.epoch.value += 1
        return iter(np.random.default_rng(self.epoch.value).permutation(N).tolist())


class Augmented(data.Dataset):
    def __init__(self):
        self.rng = np.random.default_rng(0)

    def __len__(self):
        return N

    def __getitem__(self, index):
        return self.rng.random(), index


def seeded(examples=ROWS, kind=data.DataLoader):
    return kind(examples, 4, shuffle=True, generator=torch.Generator().manual_seed(1))


def stateful():
    return seeded(kind=pytest.importorskip("torchdata.stateful_dataloader").StatefulDataLoader)


WITH_STATE = {
    "a generator": seeded,
    "a data set's generator": lambda: seeded(Augmented()),
    "slots": lambda: loading(Slotted()),
    "a list": lambda: loading(InPlace(list(range(N)), random.Random(0).shuffle)),
    "an array": lambda: loading(InPlace(np.arange(N), np.random.RandomState(0).shuffle)),
    "a closure": lambda: loading(ThroughAClosure()),
    "spawned generators": lambda: loading(Spawning()),
    "a class": counting_on_its_class,
    "shared memory": lambda: data.DataLoader(SharedCounter(), 4),
    "a checkpoint": stateful,
}


@pytest.mark.filterwarnings("ignore:'set_vital'")
@pytest.mark.parametrize("make", WITH_STATE.values(), ids=WITH_STATE)
@pytest.mark.slow
def test_a_loader_goes_on_as_if_it_had_not_been_checked(make):
    def training(check):
        loader = make()
        batches = iter(loader)
        first = next(batches)
        check(loader)
        return str([first, *batches, *loader])

    def check(loader):
        assert bp.assert_follows(loader, "shuffle", weights=np.ones(N), **QUICK).replayable
        bp.measure(loader, n=N, batches=30)

    assert training(check) == training(id)


def test_a_batch_sampler_keeps_its_place():
    design = bp.Multinomial(np.arange(1.0, N + 1), 4)
    ours = bp.BatchSampler(design, 10, rng=0)
    loader, before = data.DataLoader(ours.weighted(ROWS), batch_sampler=ours), ours.state_dict()
    bp.assert_follows(loader, design, **QUICK)
    assert ours.state_dict() == before


def test_the_object_of_a_live_method_is_put_back():
    class Die:
        def __init__(self):
            self.rng = np.random.default_rng(0)

        def roll(self):
            return [self.rng.integers(6)]

    bp.assert_follows((die := Die()).roll, bp.Uniform(6, 1), **QUICK)
    assert die.rng.random() == Die().rng.random()


def test_a_tensor_is_put_back_where_it_has_moved_to():
    """Sending one to a worker moves it to shared memory, and frees where it was."""
    counts = torch.zeros(1000)
    snapshot = Snapshot([counts])
    counts.share_memory_().add_(1)
    snapshot.restore()
    assert not counts.any()


def test_what_cannot_be_put_back_is_reported():
    class Streaming:
        def __init__(self):
            self.stream = (random.randrange(N) for _ in count())

        def __iter__(self):
            return islice(self.stream, N)

    report = bp.assert_follows(loading(Streaming()), "uniform-with-replacement", **QUICK)
    assert "Not put back" in report.notes
