"""The papers' empirical claims, on a few seeds. `tox -e experiments` runs them in full."""

import numpy as np
import pytest
import studies
import training


@pytest.mark.parametrize("kind", ["mixture", "gradients"])
def test_m21_the_learned_dpp_beats_the_baselines_and_is_not_optimal(kind):
    variances = studies.figure_1(kind, 10, np.random.default_rng(0))
    assert sorted(variances, key=variances.get)[:2] == ["optimal", "learned DPP"]


def test_m22_even_all_the_candidates_are_not_four_times_as_fast_as_importance_sampling():
    """A design picks 5 of the 30 candidates, so it cannot have less variance than all 30 do."""
    sampled, whole = (
        sum((studies.figure_2(method, seed, steps=60) > 0.01).sum() for seed in range(4))
        for method in ("IS", "all 30")
    )
    assert 1 < sampled / whole < 4


def test_s14_safe_coordinate_descent_gains_only_with_positive_lower_bounds():
    fixed, cold, informed, optimal = (
        sum(studies.descent("coordinate descent", sampling, seed)[0] for seed in range(4))
        for sampling in ("fixed", "safe", "safe, informed", "optimal")
    )
    assert optimal < informed < min(fixed, cold)
    assert abs(cold - fixed) < fixed - informed


def test_balanced_epochs_reach_a_convex_goal_in_fewer_steps():
    task = training.convex()
    steps, _ = training.train(task, training.balanced, step_size=2**2.5, seed=0)
    for size in training.STEP_SIZES:
        assert training.train(task, training.reshuffling, size, 0, most_steps=steps)[0] > steps
