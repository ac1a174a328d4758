"""What a verdict against a reference costs, in our own work and in calls."""

from collections import Counter
from functools import partial
from timeit import timeit

import numpy as np
import pytest

import batchproof as bp


def number(sides, rng):
    return int(rng.random() * sides)


def array(sides, rng):
    return np.array(divmod(number(sides, rng), 4))


def two_sets(sides, rng):
    return [{part} for part in divmod(number(sides, rng), 4)]


CLAIMS = {
    "known": bp.Probabilities(lambda sides: dict.fromkeys(range(sides), 1 / sides)),
    "unknown": bp.Reference(number),
}


@pytest.mark.parametrize("sample", [number, array, two_sets])
def test_own_work_for_each_outcome(benchmark, sample):
    options = {"inputs": [{"sides": 16}], "trace": False}
    run = partial(bp.validate, sample, bp.Reference(sample), **options)
    run()
    report = benchmark.pedantic(run, rounds=3)
    alone = timeit(partial(sample, 16, np.random.default_rng(0)), number=report.calls)
    each = (benchmark.stats.stats.median / 2 - alone) / report.calls
    assert report.verdict == "pass"
    facts = {"size": 16, "per": 2 * report.calls, "peer": "5 µs", "ratio": 5e-6 / each}
    benchmark.extra_info.update(facts, target=1, note=f"{1e6 * each:.2g} µs of it is ours")


@pytest.mark.slow
@pytest.mark.parametrize(("law", "target"), [("known", 30_000), ("unknown", 80_000)])
def test_calls_for_a_pass(benchmark, law, target):
    """Sixteen even outcomes take the most calls of any law with so many."""
    run = partial(bp.validate, number, CLAIMS[law], inputs=[{"sides": 16}], trace=False)
    reports = benchmark.pedantic(lambda: [run(seed=seed) for seed in range(300)], rounds=1)
    assert Counter(report.verdict for report in reports) == {"pass": 300}
    calls = np.array([report.calls for report in reports])
    note = f"median {np.median(calls):,.0f}; {np.mean(calls <= target):.1%} within {target:,}"
    benchmark.extra_info.update(size=16, note=note)
