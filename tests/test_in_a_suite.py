"""`assert_follows` in someone else's test suite."""

import unittest

import pytest
import samplers as s

import batchproof as bp

FEW_CALLS = {"weights": [1, 1, 1], "k": 2, "calls": 40}


def test_no_verdict_skips_a_unittest_and_a_fail_still_fails():
    class Suite(unittest.TestCase):
        def test_skipped(self):
            bp.assert_follows(s.choice, "uniform", on_inconclusive="skip", **FEW_CALLS)

        def test_failed(self):
            bp.assert_follows(s.with_replacement, "uniform", on_inconclusive="skip", **FEW_CALLS)

        def test_raised(self):
            bp.assert_follows(s.choice, "uniform", **FEW_CALLS)

    result = unittest.defaultTestLoader.loadTestsFromTestCase(Suite).run(unittest.TestResult())
    assert result.skipped == [
        (Suite("test_skipped"), bp.validate(s.choice, "uniform", **FEW_CALLS).reason)
    ]
    assert [test for test, _ in result.failures] == [Suite("test_failed")]
    assert [test for test, text in result.errors if "Inconclusive" in text] == [
        Suite("test_raised")
    ]


@pytest.mark.parametrize("choice", ["Skip", "pass", None, True])
def test_a_bad_choice_is_refused_before_any_work(choice):
    steps = []
    with pytest.raises(bp.InputError, match='"raise" or "skip"'):
        bp.assert_follows(s.choice, "uniform", on_inconclusive=choice, observer=steps.append)
    assert not steps
