"""Validation on a pool of processes or threads, and beside other validations."""

import multiprocessing
import os
import random
import threading
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import samplers as s

import batchproof as bp

ONE = {"weights": np.ones(5), "k": 2, "tolerance": 0.1, "seconds": 600}


@pytest.fixture
def processes(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield pool


def test_live_samplers_work_on_processes(processes):
    bp.assert_follows(s.two_of_five, "uniform", executor=processes, **ONE)
    bp.assert_follows(s.Reshuffled(5), "uniform", executor=processes, **ONE)
    report = bp.validate(s.two_of_five, bp.Successive([1, 2, 3, 4, 5], 2), executor=processes)
    assert report.verdict == "fail"


@pytest.mark.parametrize("kind", ["a global", "a cache", "an object", "a state", "a loader"])
def test_a_fault_that_begins_late_is_found_with_an_executor_too(processes, kind):
    sample = {
        "a global": s.tires_by_a_global,
        "a cache": s.tires_behind_a_cache,
        "an object": s.Tiring(),
        "a state": bp.Stateful(lambda w, k, rng: partial(s.Tiring(), w, k, rng), lambda f: f()),
        "a loader": bp.Epochs(lambda w, k, rng: s.TiringLoader(w, k, rng)),
    }[kind]
    report = bp.validate(sample, "uniform", executor=processes, **ONE | {"tolerance": 0.02})
    assert report.verdict == "fail"
    assert "Executor" in report.notes


def test_a_function_without_state_stays_on_the_workers(processes):
    assert "Executor" not in bp.validate(s.permutation, "uniform", executor=processes, **ONE).notes


def test_a_sampler_that_cannot_be_sent_is_bad_input(processes):
    with pytest.raises(bp.InputError, match="cannot be sent to the workers"):
        bp.validate(lambda w, k, rng: [0, 1], "uniform", executor=processes, **ONE)


def test_a_dead_worker_is_named(processes):
    report = bp.validate(s.ends_its_process, "uniform", executor=processes, **ONE)
    assert report.verdict == "inconclusive"
    assert "a worker died" in report.reason


@pytest.mark.parametrize("k", [2, 3], ids=["core", "screened"])
def test_a_failure_on_the_workers_alone_is_inconclusive_and_quoted(k):
    client = threading.get_ident()

    def sample(weights, size, rng):
        if size == k == len(weights) - (3 - k) * 3 and threading.get_ident() != client:
            raise OSError("no such file on this worker")
        return s.permutation(weights, size, rng)

    with ThreadPoolExecutor(1) as executor:
        options = {"inputs": bp.Inputs(max_n=5), "tolerance": 0.2, "seconds": 600}
        report = bp.validate(sample, "uniform", executor=executor, **options)
    assert report.verdict == "inconclusive"
    assert "no such file on this worker" in report.reason


def test_validations_at_once_share_the_global_generators_and_restore_everything():
    def state():
        return random.getstate(), list(warnings.filters), np.random.choice, os.urandom

    both_started = threading.Barrier(2)

    def run(_):
        waits = [both_started]

        def sample(weights, k):
            while waits:
                waits.pop().wait()
            return s.global_choice(weights, k, None)

        return bp.validate(sample, "uniform", **ONE | {"tolerance": 0.03}).verdict

    bp.validate(s.global_choice, "uniform", **ONE)  # an import may add a filter of its own
    before = state()
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, range(2))) == ["pass", "pass"]
    assert state() == before
