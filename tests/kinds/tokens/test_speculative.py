"""Speculative decoders."""

import textwrap
from functools import partial

import pytest
from token_samplers import generate

import batchproof as bp

pytestmark = pytest.mark.usefixtures("briefly_confirmed")


def test_a_right_decoder_gets_an_exact_pass():
    assert bp.assert_follows(generate, "speculative", tolerance=0.1).method == "exact"


@pytest.mark.parametrize(
    "fault", ["no residual", "stale bonus", "accepts the seventh", "accepts at 0"]
)
def test_a_wrong_decoder_fails(fault):
    report = bp.validate(partial(generate, fault=fault), "speculative", tolerance=0.1)
    assert report.verdict == "fail"
    assert (report.finding.rate is not None) == (fault == "accepts at 0")


def test_the_script_of_a_rare_draw_needs_only_the_decoder():
    decoder = partial(generate, fault="accepts at 0")
    report = bp.validate(decoder, "speculative", tolerance=0.1)
    *lines, call = textwrap.dedent(report.notes["Script"]).strip().splitlines()
    exec("\n".join(lines), names := {"sample": decoder})
    assert f"{eval(call, names)} is 0 under the claim" in report.reason


def test_parameters_of_other_names_and_too_few():
    def from_the_draft(p, q, n, rng):
        return [rng.choice(3, p=q(())) for _ in range(n)]

    assert "q=Model(" in str(bp.validate(from_the_draft, "speculative").counterexample)
    with pytest.raises(bp.InputError, match="generate"):
        bp.validate(lambda target, rng: (), "speculative")
