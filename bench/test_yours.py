"""tox -e bench -- --quick --sampler FILE.py:FUNC --law NAME puts your sampler in the report."""

import numpy as np
import pytest
from workloads import SIZES, WEIGHTS, given

import batchproof as bp
from batchproof import catalog
from batchproof.calling.randomness import Stream
from batchproof.calling.subject import Subject
from batchproof.cli.arguments import function
from batchproof.clock import Clock
from batchproof.kinds.batches.search.scenario import Scenario
from batchproof.kinds.names import lookup

BATCHES = 20


@pytest.mark.parametrize(("n", "k"), SIZES)
def test_your_sampler(versus, pytestconfig, n, k):
    if not pytestconfig.getoption("--sampler"):
        pytest.skip("no --sampler is given")
    sample, entry = (
        function(pytestconfig.getoption("--sampler")),
        lookup(pytestconfig.getoption("--law")),
    )
    if entry.given == "kernel" and n > 1000:
        pytest.skip("the kernel is too large")
    weights, rng = given(entry, WEIGHTS["lognormal"](n), k), np.random.default_rng(0)
    subject = sample if isinstance(sample, Subject) else bp.Sampler(sample)
    source = subject.source(Scenario(weights, k), Stream(rng))

    def yours(count=BATCHES):
        return source.draw(count, Clock(np.inf))

    def check(*_):
        report = bp.validate_draws(yours(500), entry.claim(weights, k))
        assert report.verdict != "fail", report

    peers = {
        "batchproof's design": lambda: [
            entry.build(weights, k).sample(rng=rng) for _ in range(BATCHES)
        ]
    }
    versus(
        yours, peers if entry in catalog.DESIGNS else {}, check=check, size=n, per=BATCHES, growth=1
    )
