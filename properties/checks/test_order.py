"""No check relies on its place in the list."""

import numpy as np
import pytest
from checks.tiny import close

import batchproof as bp
from batchproof.checks.check import Statistic
from batchproof.checks.observations import Batches
from batchproof.claims.checklist import Terms
from batchproof.engine.budget import Budget
from batchproof.engine.evidence import Evidence
from batchproof.kinds.names import lookup

CLAIMS = ["multinomial", bp.Reported("probabilities"), bp.Reported("weights", normalised="buffer")]


@pytest.mark.parametrize("n", [5, 60])
@pytest.mark.parametrize("claim", CLAIMS, ids=str)
def test_reversing_the_checks_changes_no_evidence(claim, n):
    weights = np.geomspace(1, 300, n)
    values = weights / weights.sum() if claim == CLAIMS[1] else 1 / weights

    def evidence(step):
        rng, entry = np.random.default_rng(0), lookup(claim)
        terms = Terms(allow=0, alpha=1e-3, rng=np.random.default_rng(1))
        checks = entry.checks(entry.claim(weights, 3), terms)
        gathered = Evidence(checks[::step], Budget(1e-300))
        for _ in range(4):
            rows = bp.Multinomial(weights**0.8, 3).sample(300, rng)
            gathered.add(Batches(rows, n, values[rows]))
        found = [one.evidence() for one in checks if isinstance(one, Statistic)]
        return np.concatenate([*found, [one.suspicion() for one in checks]])

    forwards = evidence(1)
    assert forwards.max() > 5
    assert evidence(-1) == close(forwards)
