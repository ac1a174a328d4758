"""Restarts at every place, onto other worlds, and the script that shows a fault."""

import random
import re
from functools import partial

import numpy as np
import pytest

import batchproof as bp

N, K = 48, 4
ONE = {"weights": np.ones(N), "k": K, "tolerance": 0.1, "seconds": 600}


class Elastic:
    """Counts the items that all ranks have had. Each fault needs its own kind of restart."""

    def __init__(self, weights, k, seed, rank=0, ranks=1, *, fault=None, workers=2):
        self.n, self.k, self.seed, self.rank, self.ranks = len(weights), k, seed, rank, ranks
        self.fault, self.workers = fault, workers
        self.epoch = self.done = self.skipped = 0
        self.has_ended = False

    def set_epoch(self, epoch):
        self.epoch = epoch

    def __iter__(self):
        self.has_ended = False
        return self.batches(np.random.default_rng([self.seed, self.epoch]).permutation(self.n))

    def batches(self, order):
        while self.done < self.n:
            start, self.done = self.done, self.done + self.k * self.ranks
            yield order[start : self.done][self.rank :: self.ranks]
        self.done, self.skipped, self.has_ended = 0, 0, True

    def state_dict(self):
        wrong = {
            "before the first": self.done or (0 if self.has_ended else self.k),
            "after the last": self.done % self.n,
            "between epochs": self.n if self.has_ended else self.done,
            "a second restart": self.done - self.skipped,
        }
        return wrong.get(self.fault, self.done), self.ranks, self.workers

    def load_state_dict(self, state):
        self.done, ranks, workers = state
        self.skipped = self.done
        if self.fault == "counts steps":
            self.done = self.done // ranks * self.ranks
        if self.fault == "counts workers" and workers != self.workers:
            self.done = 0
        if self.fault == "raises" and self.done:
            raise IndexError


def seeded(fault):
    return lambda weights, k, seed: Elastic(weights, k, seed, fault=fault)


def unseeded(fault):
    return lambda weights, k: Elastic(weights, k, 7, fault=fault)


def restarted(build, **options):
    return bp.Epochs(build, each_epoch=Elastic.set_epoch, resume=True, **options)


FAULTS = {
    "before the first": "In epoch 0, resumed after 0 steps: 4 items never came",
    "after the last": "In epoch 0, resumed after 12 steps: Item 0 came twice",
    "between epochs": "In epoch 1, the first after a restart between epochs: The epoch is empty",
    "a second restart": "In epoch 0, resumed after 1 and 1 step: Item",
}


def printed(report, build, capsys):
    exec(
        re.sub("(?m)^    ", "", report.notes["Script"]),
        {"build": build, "each_epoch": Elastic.set_epoch},
    )
    return [
        tuple(map(int, pair))
        for pair in re.findall(r"(\d+) items, (\d+) d", capsys.readouterr().out)
    ]


@pytest.mark.parametrize("kind", [seeded, unseeded])
@pytest.mark.parametrize("fault", FAULTS)
def test_each_place_has_its_fault_shrunk_to_a_script(kind, fault, capsys):
    report = bp.validate(restarted(kind(fault)), "each-once", **ONE)
    assert report.reason.startswith(FAULTS[fault])
    assert "Resuming" not in report.notes
    assert printed(report, kind(fault), capsys)[-1] != (N, N)
    assert set(printed(report, kind(None), capsys)) == {(N, N)}


@pytest.mark.parametrize("kind", [seeded, unseeded])
def test_a_right_loader_resumes_anywhere(kind):
    report = bp.assert_follows(restarted(kind(None)), "shuffle", **ONE)
    assert report.notes["Resuming"].startswith("identical")


def test_a_seed_from_a_global_generator_must_be_in_the_checkpoint():
    loaders = restarted(lambda weights, k: Elastic(weights, k, random.getrandbits(31)))
    assert "do it in build too" in bp.validate(loaders, "each-once", **ONE).reason


def test_a_pass_says_if_only_restarts_use_up_the_remainder():
    def resume(interrupted, fresh):
        fresh.done = interrupted.done + (interrupted.done == K)

    loaders = bp.Epochs(seeded(None), each_epoch=Elastic.set_epoch, resume=resume)
    assert "Only restarts lose" in bp.assert_follows(loaders, "training", **ONE).reason


def test_an_exception_on_resuming_has_a_script(capsys):
    report = bp.validate(restarted(seeded("raises")), "each-once", **ONE)
    with pytest.raises(IndexError):
        printed(report, seeded("raises"), capsys)


@pytest.mark.parametrize(("before", "after"), [(2, 4), (3, 2)])
@pytest.mark.parametrize("fault", [None, "counts steps"])
def test_another_world_size(before, after, fault, capsys):
    build = partial(Elastic, fault=fault)
    loaders = restarted(build, ranks=before, resume_with={"ranks": after})
    report = bp.validate(loaders, "shuffle", **ONE)
    assert report.verdict == ("fail" if fault else "pass")
    assert report or printed(report, build, capsys) != [(N, N)]


@pytest.mark.parametrize("fault", [None, "counts workers"])
def test_other_keywords(fault):
    def build(weights, k, seed, workers=2):
        return Elastic(weights, k, seed, fault=fault, workers=workers)

    report = bp.validate(restarted(build, resume_with={"workers": 0}), "each-once", **ONE)
    assert report if not fault else "workers=0" in report.notes["Script"]


class RollingOver:
    """It has no `set_epoch`. After its last batch it is in the next epoch, unless it `replays`."""

    def __init__(self, weights, k, seed, *, replays):
        self.seed, self.replays, self.done, self.epoch = seed, replays, 0, 0

    def __iter__(self):
        order = np.random.default_rng([self.seed, self.epoch]).permutation(N)
        for batch in order.reshape(-1, K)[self.done :]:
            self.done += 1
            yield batch
        self.done, self.epoch = 0, self.epoch + 1

    def state_dict(self):
        return (
            (0, self.epoch + (not self.replays)) if self.done == N // K else (self.done, self.epoch)
        )

    def load_state_dict(self, state):
        self.done, self.epoch = state


@pytest.mark.parametrize("replays", [False, True])
def test_after_the_last_batch_the_next_epoch_may_follow(replays):
    loaders = bp.Epochs(partial(RollingOver, replays=replays), resume=True)
    assert bp.validate(loaders, "shuffle", **ONE).verdict == ("fail" if replays else "pass")


def test_a_launch_is_caught_up_if_its_processes_were_ended_for_another():
    def build(weights, k, rank, ranks):
        return Elastic(weights, k, 7, rank, ranks)

    def ending_them(step):
        if step.doing == "drawing" and not step.scenario.core:
            for team in worlds[-1].teams.values():
                team.close()

    class Watched(bp.Epochs):
        def metered(self, meter):
            worlds.append((subject := super().metered(meter)).worlds)
            return subject

    worlds = []
    loaders = Watched(build, ranks=2, each_epoch=Elastic.set_epoch)
    assert bp.validate(loaders, "shuffle", observer=ending_them, **ONE | {"tolerance": 0.05})


@pytest.mark.parametrize(
    ("resume_with", "cause"),
    [({"size": 3}, "names 'size'"), ({"ranks": 0}, "at least 1"), (4, "dict")],
)
def test_bad_input(resume_with, cause):
    with pytest.raises(bp.InputError, match=cause):
        bp.Epochs(Elastic, resume_with=resume_with)
