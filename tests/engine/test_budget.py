"""The alpha that a run hands out adds up to no more than it was given."""

import numpy as np
import pytest
import samplers as s
from hypothesis import strategies as st

import batchproof as bp
from batchproof.engine.budget import Budget
from batchproof.engine.evidence import Evidence
from batchproof.engine.trial import Trial
from batchproof.kinds.batches.case import BatchCase

ALPHA = 1e-4


@pytest.fixture
def spent(monkeypatch):
    """Every level at which a test may fail the sampler, as the tests themselves are given it."""
    levels = []

    class Recording(Evidence):
        def __init__(self, checks, budget):
            super().__init__(checks, budget)
            levels.extend(alpha for _, alpha in self.levels)

        def last_look(self, budget):
            levels.append(budget.alpha)
            super().last_look(budget)

    def checks(case, alpha):
        levels.append(alpha)
        return real_checks(case, alpha)

    real_checks = BatchCase.checks
    monkeypatch.setitem(Trial.screen.__globals__, "Evidence", Recording)
    monkeypatch.setattr(BatchCase, "checks", checks)
    return levels


def in_epochs(weights, k, rng):
    return iter(rng.permutation(len(weights)))


def die(sides, rng):
    return rng.integers(sides)


DICE = st.fixed_dictionaries({"sides": st.integers(1, 40)})
OPTIONS = {"alpha": ALPHA, "tolerance": 0.2, "seconds": 600, "trace": False}
SMALL = {"inputs": bp.Inputs(max_n=40), **OPTIONS}
DESIGN = bp.Successive([1, 2, 3], 2)
RUNS = {
    "a search": lambda: bp.validate(s.choice, "successive", **SMALL),
    "a failure that is shrunk": lambda: bp.validate(s.floyd_off_by_one, "uniform", **SMALL),
    "epochs": lambda: bp.validate(bp.Epochs(in_epochs), "uniform", **SMALL),
    "one input": lambda: bp.validate(s.choice, DESIGN, **OPTIONS),
    "saved draws": lambda: bp.validate_draws(DESIGN.sample(500, rng=0), DESIGN, alpha=ALPHA),
    "a reference": lambda: bp.validate(die, bp.Reference(die), inputs=DICE, **OPTIONS),
    "a reference that is not met": lambda: bp.validate(
        lambda sides, rng: die(min(sides, 9), rng), bp.Reference(die), inputs=DICE, **OPTIONS
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("run", RUNS.values(), ids=RUNS)
def test_a_run_spends_no_more_than_alpha(run, spent):
    run()
    assert len(spent) > 5
    assert ALPHA / 100 < sum(spent) <= ALPHA * (1 + 1e-9)


def test_the_sum_notices_inputs_that_each_get_all_of_alpha(spent, monkeypatch):
    start = Trial.__init__
    monkeypatch.setattr(Trial, "__init__", lambda *given: start(*given[:4], Budget(ALPHA)))
    RUNS["a search"]()
    assert sum(spent) > 2 * ALPHA


def test_a_series_of_any_length_fits():
    budget = Budget(ALPHA)
    parts = np.array([budget.next().alpha for _ in range(100_000)])
    assert parts.min() > 0
    assert 0.999 * ALPHA < parts.sum() <= ALPHA


def test_overspending_is_refused():
    budget = Budget(ALPHA)
    budget.take(0.7)
    with pytest.raises(RuntimeError, match="left"):
        budget.take(0.4)
