"""The oracle at sizes, and in ways, that the properties do not reach."""

import signal
import subprocess
import sys
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose, assert_array_equal

import batchproof as bp
from batchproof import oracle
from batchproof.oracle import progress

WEIGHTS = np.random.default_rng(0).lognormal(size=200)
KERNEL = np.cov(np.random.default_rng(0).normal(size=(30, 60)))


@pytest.mark.parametrize(
    "design",
    [
        bp.Uniform(32, 10),
        bp.ConditionalPoisson(WEIGHTS, 4),
        bp.ConditionalPoisson(WEIGHTS[:60], 57),
        bp.Multinomial(WEIGHTS[:16], 9),
        bp.Multinomial(WEIGHTS[:2], 300),
        bp.Successive(WEIGHTS[:25], 7),
        bp.KDPP(KERNEL, 7),
    ],
    ids=repr,
)
def test_millions_of_outcomes_agree_with_the_closed_form(design):
    assert_allclose(oracle.moments(design.law).second, design.moments().second, 1e-12, 1e-13)
    vectors = np.random.default_rng(1).normal(size=(design.n, 3))
    assert oracle.variance(design.law, vectors) == pytest.approx(
        design.variance(vectors), rel=1e-11
    )


def test_the_number_of_threads_changes_no_bit():
    law = bp.KDPP(KERNEL, 8).law
    assert len(oracle.job(law).ranges()) > 2
    assert_array_equal(oracle.moments(law, threads=1).second, oracle.moments(law, threads=3).second)


def test_memory_does_not_grow_with_the_outcomes():
    def peak(k):
        tracemalloc.start()
        oracle.moments(bp.ConditionalPoisson(WEIGHTS[:40], k).law, threads=1)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(3)
    assert peak(10) < 2 * peak(7)  # 45 times the outcomes


def test_symbols_take_the_plain_path():
    a, b, c = sympy.symbols("a b c", positive=True)
    first = oracle.moments(bp.ConditionalPoisson([a, b, c], 2).law, exact=True).first
    assert sympy.cancel(first[0] - (a * b + a * c) / (a * b + a * c + b * c)) == 0
    kernel = [[a, c, 0], [c, b, 0], [0, 0, 1]]
    pair = oracle.moments(bp.KDPP(kernel, 2).law, exact=True).second[0, 1]
    assert sympy.cancel(pair - (a * b - c**2) / (a * b - c**2 + a + b)) == 0


def test_a_function_of_subsets_of_any_size():
    law = oracle.FunctionLaw(lambda outcome: 2 ** len(outcome), n=3, k=None)
    assert oracle.moments(law, exact=True).first.tolist() == [Fraction(2, 3)] * 3
    assert oracle.distribution(law).as_dict()[()] == pytest.approx(1 / 27)


def test_assuming_a_wrong_inclusion_biases_the_estimate():
    law, assumed = bp.Successive([1, 1, 2], 2).law, [0.5, 0.5, 1]
    bias = oracle.bias(law, [[1], [-1], [2]], inclusion=assumed, exact=True)
    assert bias.tolist() == [Fraction(5, 9) - Fraction(2, 3)]


@pytest.mark.parametrize(
    ("law", "options", "size"),
    [
        (bp.Uniform(100, 50).law, {}, r"1\.01e\+29"),
        (bp.Uniform(10, 5).law, {"limit": 100}, "252"),
        (bp.Uniform(40, 8).law, {"exact": True}, "76,904,685"),
        (bp.Successive(WEIGHTS[:40], 38).law, {}, "137,846,528,820"),
    ],
)
def test_a_job_past_the_limit_is_refused_with_its_size(law, options, size):
    with pytest.raises(bp.TooLarge, match=size):
        oracle.moments(law, **options)


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_stops_a_long_run():
    script = """if True:
        import signal, batchproof as bp
        signal.signal(signal.SIGINT, signal.default_int_handler)
        bp.oracle.moments(bp.Uniform(9, 4).law)
        print(flush=True)
        bp.oracle.moments(bp.Uniform(100, 10).law, limit=1e14)
    """
    with subprocess.Popen([sys.executable, "-c", script], stdout=-1, stderr=-1) as process:
        process.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        process.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in process.communicate(timeout=30)[1]


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(terminal, monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", -1)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    assert list(progress.tracked(range(5), 5, "Counting")) == [0, 1, 2, 3, 4]
    assert ("Counting" in capsys.readouterr().err) == terminal
