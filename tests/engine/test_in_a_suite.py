"""`assert_follows` in someone else's test suite."""

import subprocess
import sys
import unittest
from xml.etree import ElementTree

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


SUITE = """
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

LOADED_AT_START = "batchproof" in sys.modules


def check(claim="uniform", **options):
    import batchproof as bp

    def sample(weights, k, rng):
        return rng.integers(3, size=1)

    options = dict(weights=[1, 1, 1], k=1, tolerance=0.2, calls=9999) | options
    return bp.assert_follows(sample, claim, **options)


def test_unrelated(request):
    assert LOADED_AT_START == request.config.pluginmanager.has_plugin("batchproof.junit")


def test_twice():
    report = check()
    print(report.inputs[0].bound, report.draws)
    check("multinomial")


def test_on_a_thread():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(check).result()


@pytest.fixture
def checked():
    check()


def test_in_a_fixture(checked):
    pass


def test_skipped():
    check(calls=9, on_inconclusive="skip")
"""


def junit_of(folder, suite, *options):
    (folder / "test_it.py").write_text(suite)
    words = [sys.executable, "-m", "pytest", "--junitxml=out.xml", *options]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    return done.stdout, ElementTree.parse(folder / "out.xml")


@pytest.mark.slow
@pytest.mark.parametrize("family", ["xunit2", "legacy"])
@pytest.mark.parametrize("workers", [[], ["-n1"]], ids=["plain", "xdist"])
def test_the_junit_file_has_each_verdict_where_its_schema_allows(tmp_path, workers, family):
    options = ["-ojunit_logging=system-out", f"-ojunit_family={family}", *workers]
    options += ["-pbatchproof.junit"] if workers and family == "xunit2" else []
    summary, tree = junit_of(tmp_path, SUITE, *options)
    assert "4 passed, 1 skipped in" in summary  # and so no warning
    cases = {one.get("name"): one for one in tree.iter("testcase")}
    assert not tree.findall(f".//{'testcase' if family == 'xunit2' else 'testsuite'}/properties")

    def properties(test):
        holder, prefix = (
            (tree, f"test_it.py::{test}::") if family == "xunit2" else (cases[test], "")
        )
        found = [one for one in holder.iter("property") if one.get("name").startswith(prefix)]
        named = {one.get("name").removeprefix(prefix): one.get("value") for one in found}
        assert len(named) == len(found)
        return named

    unrelated, twice, on_a_thread, in_a_fixture, skipped = (
        properties(f"test_{name}")
        for name in ("unrelated", "twice", "on_a_thread", "in_a_fixture", "skipped")
    )
    assert unrelated == {}
    assert (twice["batchproof.claim"], twice["batchproof.2.claim"]) == ("uniform", "multinomial")
    assert 0 < float(twice["batchproof.bound"]) < float(twice["batchproof.tolerance"])
    printed = cases["test_twice"].find("system-out").text
    assert f"{twice['batchproof.bound']} {twice['batchproof.draws']}" in printed
    for passed in twice, on_a_thread, in_a_fixture:
        assert passed["batchproof.verdict"] == "pass"
    assert skipped["batchproof.verdict"] == "inconclusive"
    assert "batchproof.bound" not in skipped
    assert "A verdict takes about" in cases["test_skipped"].find("skipped").get("message")


FAILS_TWICE = """
import pytest
import batchproof as bp

@pytest.fixture
def broken():
    yield
    raise OSError

def test_it(broken):
    bp.assert_follows(lambda weights, k, rng: [9], "uniform", weights=[1])
"""


@pytest.mark.parametrize(("options", "verdicts"), [([], ["fail"]), (["-n1"], [])])
def test_the_file_is_valid_after_an_error_and_on_workers_without_the_plugin(
    tmp_path, options, verdicts
):
    summary, tree = junit_of(tmp_path, FAILS_TWICE, *options)
    assert "1 failed, 1 error" in summary
    assert not tree.findall(".//testcase/properties")
    found = tree.findall(".//property[@name='test_it.py::test_it::batchproof.verdict']")
    assert [one.get("value") for one in found] == verdicts
