"""Verdicts through the Python interface."""

import random
import time
import warnings

import numpy as np
import pytest

import batchproof as bp
from batchproof import catalog

SMALL = {"weights": [1, 2, 3, 4, 5], "k": 2}


def numpy_choice(weights, k, rng):
    return rng.choice(len(weights), size=k, replace=False, p=weights / weights.sum())


def python_choices(weights, k, rng):
    return random.Random(int(rng.integers(2**63))).choices(range(len(weights)), weights, k=k)


@pytest.mark.slow
def test_a_right_sampler_passes_the_search():
    report = bp.assert_follows(
        python_choices, "multinomial", inputs=bp.Inputs(max_n=9), seconds=600
    )
    assert report.counterexample is None
    assert all(one.bound <= 0.02 for one in report.inputs if one.core)
    assert {one.status for one in report.inputs} == {"passed", "screened"}


@pytest.mark.slow
@pytest.mark.parametrize("entry", catalog.DESIGNS, ids=lambda entry: entry.name)
def test_each_design_passes_its_own_claim_one_batch_at_a_time(entry):
    built = {}

    def sample(weights, k, rng):
        if (key := (weights.tobytes(), k)) not in built:
            built[key] = entry.build(weights, k)
        return built[key].sample(rng=rng)

    assert bp.validate(sample, entry.name, inputs=bp.Inputs(max_n=130), tolerance=0.05, seconds=600)


def test_a_failure_shows_seen_beside_due_and_replays():
    report = bp.validate(numpy_choice, "proportional")
    assert (report.verdict, bool(report)) == ("fail", False)
    assert report.finding.seen != report.finding.due
    assert f"k = {report.counterexample.k}" in str(report)
    replayed = eval(report.replay, {"bp": bp, "sample": numpy_choice})
    assert (replayed.verdict, replayed.replay) == ("fail", report.replay)


def test_a_claim_can_be_a_function():
    def tempered(weights, k, rng):
        return python_choices(weights**0.6, k, rng)

    assert bp.validate(tempered, lambda w, k: bp.Multinomial(w**0.6, k), **SMALL)
    assert bp.validate(tempered, lambda w, k: bp.Multinomial(w, k), **SMALL).verdict == "fail"


@pytest.mark.parametrize(
    ("batch", "fault"),
    [
        ([0, 4], "has 4, but the items are numbered 0 to 3"),
        ([-1, 0], "has -1"),
        ([0, 1.5], "has 1.5"),
        ([0, np.nan], "has nan"),
        ([0], "has 1 items, where 2 are expected"),
        ([1, 1], "repeats"),
        ([0, 3], "item 3, whose weight is zero"),
        (None, "not a flat list"),
        (["a", "b"], "not a flat list"),
        ([[0], [1, 2]], "not a flat list"),
    ],
)
def test_one_malformed_draw_fails(batch, fault):
    design = bp.Successive([1, 2, 3, 0], 2)
    report = bp.validate_draws([*design.sample(30_000, rng=0), batch], design)
    assert report.verdict == "fail"
    assert fault in report.reason


def test_an_exception_fails_with_its_place():
    report = bp.validate(lambda weights, k, rng: 1 / 0, "uniform")
    assert report.verdict == "fail"
    assert "ZeroDivisionError" in report.reason
    assert "test_validate.py" in report.reason


def test_printing_warning_and_changing_arguments_are_not_faults():
    def untidy(weights, k, rng):
        print("drawing")
        warnings.warn("careful", RuntimeWarning, stacklevel=1)
        batch = numpy_choice(weights, k, rng)
        weights[:] = 0
        return batch

    assert bp.validate(untidy, "successive", **SMALL)


@pytest.mark.slow
def test_unsupported_inputs_are_skipped_and_never_passed():
    def only_pairs(weights, k, rng):
        if k != 2:
            raise bp.Unsupported("k must be 2")
        return numpy_choice(weights, k, rng)

    report = bp.validate(only_pairs, "successive", inputs=bp.Inputs(max_n=9), tolerance=0.1)
    assert report.verdict == "pass"
    assert all(
        (one.status == "unsupported") != one.input.endswith("k = 2") for one in report.inputs
    )
    with pytest.raises(bp.Inconclusive, match="k must be 2"):
        bp.assert_follows(only_pairs, "successive", k=3, inputs=bp.Inputs(max_n=9))


def test_a_slow_sampler_is_inconclusive_with_what_a_verdict_takes():
    def slow(weights, k, rng):
        time.sleep(0.002)
        return numpy_choice(weights, k, rng)

    report = bp.validate(slow, "successive", seconds=0.5)
    assert report.verdict == "inconclusive"
    assert "A verdict takes about" in report.reason


def test_the_same_seed_gives_the_same_run():
    runs = [bp.validate(numpy_choice, "successive", seed=s, **SMALL).inputs for s in (1, 1, 2)]
    assert runs[0] == runs[1] != runs[2]


def test_inputs_narrow_the_search():
    seen = set()

    def resample(weights, k, rng):
        seen.add((k == len(weights) <= 9, weights.min() > 0, round(weights.sum(), 9)))
        return python_choices(weights, k, rng)

    accepted = bp.Inputs(k="n", max_n=9, positive=True, normalised=True)
    assert bp.validate(resample, "multinomial", inputs=accepted, tolerance=0.2)
    assert seen == {(True, True, 1)}


def test_assert_follows_raises_on_a_fault():
    with pytest.raises(AssertionError, match=r"FAIL \(proportional\)"):
        bp.assert_follows(numpy_choice, "proportional", **SMALL)


def test_few_draws_are_inconclusive_and_the_stated_number_suffices():
    design = bp.ConditionalPoisson([1, 2, 3, 4], 2)
    report = bp.validate_draws(design.sample(200, rng=0), design)
    assert report.verdict == "inconclusive"
    needed = int(report.reason.split("about ")[1].split()[0].replace(",", ""))
    assert bp.validate_draws(design.sample(needed, rng=0), design)
