"""Ranks as real processes: their seeds, their group, their mishaps, and how they end."""

import multiprocessing
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import batchproof as bp
from batchproof.clock import OutOfTime
from batchproof.kinds.epochs.ranks import team

ONE = {"weights": np.ones(36), "k": 3, "tolerance": 0.2, "seconds": 600}


@pytest.fixture
def dist():
    return pytest.importorskip("torch").distributed


def shard(seed, rank, ranks, n=36):
    return iter(np.random.default_rng(seed).permutation(n)[rank::ranks])


@pytest.mark.parametrize("is_broadcast", [True, False])
def test_a_seed_that_each_rank_picks_must_be_broadcast(dist, is_broadcast):
    def build(weights, k):
        seed = [random.getrandbits(31)]
        if is_broadcast:
            dist.broadcast_object_list(seed)
        return shard(seed, dist.get_rank(), int(os.environ["WORLD_SIZE"]))

    report = bp.validate(bp.Epochs(build, ranks=4), "shuffle", **ONE)
    assert report.verdict == ("pass" if is_broadcast else "fail")
    assert report or "not seen where each process has its global generators" in report.reason


def test_ranks_that_rely_on_unequal_seeds_fail_where_those_agree():
    loader = bp.Epochs(lambda w, k: iter(random.choices(range(36), k=60)), ranks=2)
    report = bp.validate(loader, "uniform-with-replacement", **ONE)
    assert "seen only where each process has its global generators" in report.reason
    assert "seeded alike" in str(report.counterexample)
    assert not eval(report.replay, {"bp": bp, "sample": loader, "report": report})


def test_seeds_are_not_blamed_for_another_fault():
    loader = bp.Epochs(lambda w, k, seed: shard(seed, 0, 2), ranks=2)
    assert "global" not in bp.validate(loader, "each-once", **ONE).reason


@pytest.mark.parametrize(
    ("place", "words"),
    [
        (lambda rank: rank // 2, ""),
        (lambda rank: rank % 2, "Ranks 0 and 1 are replicas, but have different batches"),
        (lambda rank: 0, "of rank 2."),
    ],
)
def test_replicas_count_as_one(place, words):
    loader = bp.Epochs(lambda w, k, seed, rank: shard(seed, place(rank), 2), ranks=4, replicas=2)
    report = bp.validate(loader, "shuffle", **ONE)
    assert report.verdict == ("fail" if words else "pass")
    assert words in report.reason


def mishap_on_rank_1(mishap):
    def build(weights, k, seed, rank, ranks):
        yield from shard(seed, rank, ranks)
        if rank == 1:
            mishap()

    return bp.Epochs(build, ranks=3)


@pytest.mark.parametrize(
    ("mishap", "verdict", "words"),
    [
        (lambda: os._exit(3), "fail", "Rank 1 died, with status 3"),
        (lambda: 1 / 0, "fail", "That was on rank 1"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "inconclusive", "rank 1 was ended by"),
    ],
)
def test_a_rank_that_comes_to_grief_is_named(mishap, verdict, words, monkeypatch):
    monkeypatch.setattr(team, "PARTING", 600)  # so the others' batches come on any machine
    report = bp.validate(mishap_on_rank_1(mishap), "each-once", **ONE)
    assert report.verdict == verdict
    assert words in report.reason
    assert not [one for one in multiprocessing.active_children() if one.name == team.NAME]


def test_a_collective_that_another_rank_never_joins(dist):
    report = bp.validate(mishap_on_rank_1(lambda: dist.barrier()), "each-once", **ONE)
    assert report.verdict == "fail"
    assert f"Rank 1 waits for ever at {__file__}" in report.reason


def test_a_rank_that_is_merely_slow_to_join_is_waited_for(dist):
    def build(weights, k, seed, rank, ranks):
        if not rank and not hasattr(build, "has_slept"):
            build.has_slept = time.sleep(3 * team.PULSE)
        dist.barrier()
        return shard(seed, rank, ranks)

    assert bp.validate(bp.Epochs(build, ranks=2), "each-once", **ONE)


def test_a_rank_that_hangs_is_named_once_the_time_is_out(monkeypatch):
    def running_out(self, answers):
        if len(answers) == 2 and self.pulses:
            raise OutOfTime

    monkeypatch.setattr(team.Team, "_require_no_deadlock", running_out)
    report = bp.validate(mishap_on_rank_1(lambda: time.sleep(999)), "each-once", **ONE)
    assert report.verdict == "inconclusive"
    assert report.notes["Waiting"].startswith("rank 1 was at")


def test_an_error_before_any_data_may_be_our_doing():
    loader = bp.Epochs(lambda w, k: range(int(os.environ["SLURM_NTASKS_UNSET"])), ranks=2)
    with pytest.raises(bp.InputError, match=r"SLURM_NTASKS_UNSET.*your launcher"):
        bp.validate(loader, "each-once", **ONE)


def test_the_kind_of_randomness_is_found_on_the_ranks():
    def build(weights, k, rng, rank, ranks):
        return shard(rng.getrandbits(31), rank, ranks)

    assert bp.validate(bp.Epochs(build, ranks=2), "shuffle", **ONE)


def test_a_number_in_a_ranks_code_is_tried_as_a_size():
    def build(weights, k, rank, ranks):
        return range(rank, min(len(weights), 777) if len(weights) < 790 else len(weights), ranks)

    inputs = bp.Inputs(max_n=800)
    report = bp.validate(bp.Epochs(build, ranks=2), "each-once", inputs=inputs, seconds=600)
    assert 777 < report.counterexample.n < 790


CROWD = ONE | {"weights": np.ones(80), "k": 2}


@pytest.mark.parametrize(("n", "verdict"), [(80, "pass"), (79, "fail")])
def test_a_crowd_shares_processes(n, verdict):
    loader = bp.Epochs(lambda w, k, seed, rank, ranks: shard(seed, rank, ranks, n), ranks=20)
    report = bp.validate(loader, "each-once", **CROWD)
    assert report.verdict == verdict
    assert not report or "20 ranks shared processes" in report.reason


def test_a_crowd_that_needs_its_group_is_refused(dist):
    def build(weights, k, rank, ranks):
        seed = [random.getrandbits(31)]
        if dist.is_initialized():
            dist.broadcast_object_list(seed)
        return shard(seed, rank, ranks, 80)

    with pytest.raises(bp.InputError, match="at most 16 ranks"):
        bp.validate(bp.Epochs(build, ranks=20), "each-once", **CROWD)


def test_a_fail_that_sharing_a_process_has_caused_is_none():
    first_rank = []

    def build(weights, k, seed, rank, ranks):
        first_rank.append(rank)
        return shard(seed, rank if ranks < 20 else first_rank[0], ranks, 80)

    with pytest.raises(bp.InputError, match="gave other epochs in their own"):
        bp.validate(bp.Epochs(build, ranks=20), "each-once", **CROWD)


SCRIPT = """
import multiprocessing, os, sys, time
import numpy as np
import batchproof as bp

def once(build):
    loader = bp.Epochs(build, ranks=2)
    return bp.validate(loader, "each-once", weights=np.ones(60), k=2, tolerance=0.3, seconds=600)
"""


def run(code, folder, **options):
    (path := Path(folder, "script.py")).write_text(SCRIPT + code)
    return subprocess.Popen([sys.executable, path], stdout=subprocess.PIPE, text=True, **options)


def test_spawned_ranks_need_no_pytorch_no_guard_and_no_shared_hash_seed(tmp_path):
    code = """
multiprocessing.set_start_method("spawn")
names = [str(item) for item in range(60)]
for order in sorted, lambda names: list(set(names)):
    print(once(lambda w, k, rank: iter(map(int, order(names)[rank::2]))).verdict)
print("torch" in sys.modules)
"""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONHASHSEED"}
    process = run(code, tmp_path, env=environment)
    assert process.communicate()[0].split() == ["pass", "fail", "False"]


@pytest.mark.parametrize("method", ["forkserver", "spawn"])
@pytest.mark.slow
def test_workers_inside_ranks_get_the_scripts_own_classes(method, tmp_path, dist):
    code = f"""
from torch.utils import data

class Stream(data.IterableDataset):
    def __iter__(self):
        place = 2 * int(os.environ["RANK"]) + data.get_worker_info().id
        return iter(range(place, 60, 4))

if __name__ == "__main__":
    multiprocessing.set_start_method("{method}")
    print(once(lambda w, k: data.DataLoader(Stream(), k, num_workers=2, persistent_workers=True)))
"""
    assert run(code, tmp_path).communicate()[0].startswith("PASS")


def test_no_rank_and_no_child_of_one_outlives_a_run_that_is_killed(tmp_path):
    code = """
def build(weights, k):
    os.fork()
    os.write(1, b"begun\\n")
    time.sleep(999)

once(build)
"""
    process = run(code, tmp_path)
    assert [process.stdout.readline() for _ in range(4)] == ["begun\n"] * 4
    process.kill()
    assert process.communicate()[0] == ""  # which returns once no process holds the pipe


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"ranks": 3, "replicas": 2}, "multiple of the replicas"), ({"replicas": 0}, "at least 1")],
)
def test_bad_input(options, cause):
    with pytest.raises(bp.InputError, match=cause):
        bp.Epochs(lambda w, k: [], **options)
