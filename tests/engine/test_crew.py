"""With several jobs, workers screen the largest inputs. They can clear one, and fail none."""

import os

import numpy as np
import pytest

import batchproof as bp
from batchproof.engine import crew, pace

LARGEST = 65


@pytest.fixture
def cleared(monkeypatch):
    """What the run took from workers. It waits for each, so that their speed has no say."""
    taken, screening = [], crew.Crew.screening

    def waiting(self, at):
        if self.has(at):
            self.tasks[at].exception()
        return self.has(at)

    def recording(self, at):
        there = screening(self, at)
        taken.extend([at] if there and there.is_clear else [])
        return there

    monkeypatch.setattr(crew.Crew, "has_done", waiting)
    monkeypatch.setattr(crew.Crew, "screening", recording)
    return taken


def judged(sample, jobs=2, **options):
    options |= {"inputs": bp.Inputs(max_n=LARGEST), "tolerance": 0.1, "trace": False}
    return bp.validate(sample, "uniform", jobs=jobs, **options)


def sampler(at_the_largest=lambda batch, rng: batch):
    def sample(weights, k, rng):
        batch = rng.permutation(len(weights))[:k]
        return at_the_largest(batch, rng) if len(weights) == LARGEST else batch

    return sample


def test_the_report_is_that_of_one_job(cleared):
    shared = judged(sampler())
    assert max(at.n for at in cleared) == LARGEST
    alone = judged(sampler(), jobs=1)
    assert shared.verdict == "pass"
    assert (str(shared), shared.inputs) == (str(alone), alone.inputs)


def test_a_budget_of_calls_stays_in_one_process(cleared):
    assert judged(sampler(), calls=10**6).calls == judged(sampler(), 1, calls=10**6).calls
    assert not cleared


def test_a_fault_that_a_worker_finds_is_found_again_here(cleared):
    report = judged(sampler(lambda batch, rng: np.minimum(batch, LARGEST - 2)))
    assert (report.verdict, report.counterexample.n) == ("fail", LARGEST)


def test_a_worker_whose_sampler_differs_clears_nothing(cleared):
    home = os.getpid()
    report = judged(sampler(lambda batch, rng: batch * (os.getpid() != home)))
    assert (report.verdict, report.counterexample.n) == ("fail", LARGEST)


def test_a_rare_fault_on_workers_alone_is_no_pass(cleared):
    home = os.getpid()

    def rarely_wrong(batch, rng):
        return batch * (rng.random() > 0.05 or os.getpid() == home)

    report = judged(sampler(rarely_wrong))
    assert report.verdict == "inconclusive"
    assert "failed on a worker, but not here" in report.reason


def test_a_fault_on_a_worker_counts_at_an_input_that_is_skipped_here(cleared):
    def sample(weights, k, rng):
        if len(weights) == 32:
            raise MemoryError
        return rng.permutation(len(weights))[:k] * (k != LARGEST - 1)

    assert judged(sample, jobs=1).verdict == "pass"
    assert "failed on a worker, but not here" in judged(sample).reason


def test_a_workers_fault_is_looked_for_here_in_as_many_draws(cleared, monkeypatch):
    monkeypatch.setattr(pace.Pace, "slot", lambda self, core_inputs=0: 1e-9)
    rarely_wrong = sampler(lambda batch, rng: batch * (len(batch) < 64 or rng.random() > 0.03))
    assert judged(rarely_wrong, jobs=1).verdict == "pass"
    assert judged(rarely_wrong).verdict == "fail"


def test_a_worker_with_time_in_hand_does_not_thin_a_screen(cleared, monkeypatch):
    sent = crew._sent
    monkeypatch.setattr(crew, "_sent", lambda pool, at, budget, slot: sent(pool, at, budget, 1e-9))
    assert "lack of time" not in judged(sampler()).reason
    assert cleared


def test_a_sampler_that_counts_its_calls_is_screened_here(cleared):
    calls = [0]

    def sample(weights, k, rng):
        calls[0] += 1
        return rng.permutation(len(weights))[:k]

    assert judged(sample).verdict == "pass"
    assert not cleared


def test_a_worker_that_dies_leaves_its_inputs_here(cleared):
    home = os.getpid()
    report = judged(sampler(lambda batch, rng: batch if os.getpid() == home else os._exit(1)))
    assert report.verdict == "pass"
    assert not any(one.status == "unchecked" for one in report.inputs)
