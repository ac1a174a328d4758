"""An exact verdict stands only if real draws bear it out, and expected values name a source."""

from collections import Counter
from dataclasses import dataclass
from itertools import count

import numpy as np
import pytest
import samplers as s

import batchproof as bp
from batchproof import impls
from batchproof.claims import entry
from batchproof.tracing import Trace, Tracer

COIN = {"weights": [1, 1], "k": 1, "tolerance": 0.1, "seconds": 600}


def tracing_as(monkeypatch, masses):
    untraced = max(1 - sum(masses.values()), 0)
    monkeypatch.setattr(Tracer, "trace", lambda *arguments: Trace(masses, untraced))


@pytest.mark.parametrize("heads", [1, 0.7, 0.53])
def test_real_draws_overturn_a_wrong_trace(monkeypatch, heads):
    tracing_as(monkeypatch, {(0,): heads, (1,): 1 - heads})
    report = bp.validate(s.permutation, "uniform", **COIN)
    assert (report.verdict, report.method, report.distance) == ("pass", "statistical", None)
    assert "real draws" in report.notes["No exact law"]


def test_a_pass_prints_no_distance_that_real_draws_belie(monkeypatch):
    tracing_as(monkeypatch, {(0, 1): 0.5, (2, 3): 0.5})
    report = bp.validate(s.permutation, "proportional", weights=np.ones(4), k=2, tolerance=0.1)
    assert (report.verdict, report.method) == ("pass", "statistical")
    assert report.inputs[0].distance is None


def test_a_traced_call_that_raises_counts_only_once_a_real_call_does():
    def sample(weights, k, rng):
        if rng.random() < 0.3 and type(rng) is not np.random.Generator:
            raise TypeError("not a real Generator")
        return s.permutation(weights, k, rng)

    assert bp.validate(sample, "uniform", **COIN)


def test_a_small_difference_stands_after_20_000_real_draws():
    report = bp.validate(lambda w, k, rng: [int(rng.random() < 0.5001)], "uniform", **COIN)
    assert (report.verdict, report.method, report.draws) == ("fail", "exact", 20_000)


@pytest.mark.parametrize(
    ("claim", "weights", "origin"),
    [
        ("successive", [1, 2, 3], "the oracle"),
        ("proportional", [1, 2, 3], "the oracle"),
        ("successive", np.arange(1, 200), "a closed form"),
        (lambda w, k: bp.Claim(w / w.sum(), size=1), [1, 2, 3], "the claim as given"),
    ],
)
def test_reports_say_where_expected_values_came_from(claim, weights, origin):
    options = {"weights": weights, "k": 1, "tolerance": 0.2}
    assert bp.validate(s.choice, claim, **options).notes["Expected values"] == f"from {origin}"
    assert bp.validate(s.permutation, claim, **options).notes["Expected value"] == f"from {origin}"


@pytest.mark.parametrize("law", ["proportional", "max-entropy", "sampford", "poisson"])
def test_capping_is_not_checked_against_itself(monkeypatch, law):
    assert bp.validate_formula(bp.capped_marginals, law)
    capped = impls.capping.capped
    monkeypatch.setattr(impls.capping, "capped", lambda norms, k: capped(norms**0.9, k))
    assert bp.validate_formula(bp.capped_marginals, law).verdict == "fail"


def test_expected_counts_are_not_checked_against_themselves(monkeypatch):
    assert bp.validate_formula(entry.COUNTS.quick, "unbiased")
    monkeypatch.setattr(bp.Multinomial, "_first", lambda self: np.full(self.n, self.k / self.n))
    assert bp.validate_formula(entry.COUNTS.quick, "unbiased").verdict == "fail"


def test_a_wrong_fit_is_not_checked_against_itself(monkeypatch):
    monkeypatch.setattr(impls.conditional_poisson, "_fitted", lambda absent, present, k: present)

    def fitted(weights, k):
        return bp.ConditionalPoisson.from_inclusion(bp.capped_marginals(weights, k)).inclusion()

    report = bp.validate_formula(fitted, "max-entropy")
    assert report.verdict == "inconclusive"
    assert "misses its inclusion" in report.reason


def test_a_pass_is_not_exact_if_the_trace_leaves_room_for_a_fault(monkeypatch):
    tracing_as(monkeypatch, {(0,): 0.499, (1,): 0.499})
    report = bp.validate(s.permutation, "uniform", **COIN)
    assert (report.verdict, report.method) == ("pass", "statistical")
    assert "0.002 untraced" in report.notes["No exact law"]


def test_a_rejection_loop_takes_fewer_steps_in_its_trace_than_in_its_draws():
    rounds = Counter()

    def redrawn(weights, k, rng):
        while True:
            rounds[type(rng).__name__] += 1
            if len(set(batch := rng.integers(4, size=k))) == k:
                return batch

    assert bp.validate(redrawn, "uniform", weights=np.ones(4), k=2)
    assert 0 < rounds["BranchingGenerator"] < rounds["Generator"]


def test_a_costly_rebuild_is_not_repeated_for_each_path():
    builds = count()

    def build(weights, k, rng):
        next(builds)
        for _ in range(300_000):
            pass
        return Shuffled(rng)

    report = bp.validate(bp.Epochs(build), "shuffle", weights=[1, 1], k=1)
    assert "cost more" in report.inputs[0].untraced
    assert "cost too much" in report.notes["Rare draws"]
    assert next(builds) < 20


@dataclass
class Shuffled:
    rng: np.random.Generator

    def __iter__(self):
        return iter(self.rng.permutation(2))


def weighted(weights, k, rng):
    return rng.choice(len(weights), k, p=weights / weights.sum())


def resting(report):
    return [one.drawn_bound is not None for one in report.inputs if one.core]


def test_real_draws_only_confirm_a_trace_beside_one_long_run():
    options = {"inputs": bp.Inputs(max_n=5), "tolerance": 0.04}
    report = bp.validate(weighted, "multinomial", **options)
    untraced = bp.validate(weighted, "multinomial", trace=False, **options)
    assert (report.verdict, untraced.verdict) == ("pass", "pass")
    assert set(resting(report)) == {False, True}
    assert not any(resting(untraced))
    assert report.draws < untraced.draws
    assert f"On {sum(resting(report))} of them that rests on the traced law" in report.reason


def test_inputs_that_are_given_get_every_draw():
    inputs = [([1, 2, 3], 2), ([3, 1], 1)]
    report = bp.validate(weighted, "multinomial", inputs=inputs, tolerance=0.04)
    assert (report.method, resting(report)) == ("exact", [False, False])


class Tally:
    calls = 0


def counting_in_a_class():
    Tally.calls += 1
    return Tally.calls


def counting_in_a_module():
    import counter_of_calls

    counter_of_calls.calls += 1


def counting_in_itself():
    counting_in_itself.calls = getattr(counting_in_itself, "calls", 0) + 1
    return counting_in_itself.calls


@pytest.mark.parametrize(
    "count",
    [counting_in_a_class, counting_in_a_module, counting_in_itself, iter(range(10**9)).__next__],
)
def test_a_trace_does_not_vouch_for_a_sampler_that_its_calls_change(count, tmp_path, monkeypatch):
    (tmp_path / "counter_of_calls.py").write_text("calls = 0")
    monkeypatch.syspath_prepend(tmp_path)

    def sample(weights, k, rng):
        count()
        return weighted(weights, k, rng)

    report = bp.validate(sample, "multinomial", inputs=bp.Inputs(max_n=4), tolerance=0.05)
    assert (report.verdict, report.method) == ("pass", "exact")
    assert not any(resting(report))
