"""Ranking designs, and using the result."""

import numpy as np
import pytest
import samplers
from numpy.testing import assert_allclose

import batchproof as bp
from batchproof import comparison

VECTORS = np.random.default_rng(0).normal(size=(9, 3)) * np.arange(1, 10)[:, None] / 5 + 1
NORMS = np.linalg.norm(VECTORS, axis=1)


def by_name(result):
    return {row.name: row for row in result.designs}


def test_the_command_ranks_by_true_variance_and_gives_the_table(command, tmp_path):
    np.save(tmp_path / "x.npy", VECTORS)
    result = command("compare", "x.npy", "-k", 3, "--json").json
    variances = {row["name"]: row["variance"] for row in result["designs"]}
    assert list(variances.values()) == sorted(variances.values())
    table = bp.Table(result["optimal"]["batches"], result["optimal"]["probabilities"], 9)
    designs = {"optimal": table, "uniform": bp.Uniform(9, 3), "successive": bp.Successive(NORMS, 3)}
    for name, design in designs.items():
        assert variances[name] == pytest.approx(bp.oracle.variance(design.law, VECTORS))
    assert command("compare", "x.npy", "-k", 3).stdout.startswith("optimal has the least variance")


@pytest.mark.parametrize(
    "vectors",
    [
        np.zeros((5, 2)),
        np.ones((5, 2)),
        np.eye(5)[:, :2],
        np.vstack([VECTORS[:3]] * 2 + [[0, 0, 0]]),
    ],
)
def test_zero_and_duplicate_vectors(vectors):
    result = bp.compare(vectors, 3)
    assert all(0 <= row.variance < np.inf for row in result.designs)
    assert by_name(result)["optimal"].variance <= result.designs[0].variance + 1e-7
    assert all(result.skipped.values())


def test_many_dimensions_give_the_same_table():
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(100_000, 3)))[0]
    wide, plain = (by_name(bp.compare(vectors, 2)) for vectors in (VECTORS @ axes.T, VECTORS))
    for name in "uniform", "sampford", "kdpp":
        assert wide[name].variance == pytest.approx(plain[name].variance)


def test_estimates_are_near_the_exact_figures(monkeypatch):
    exact = by_name(bp.compare(VECTORS, 3))
    monkeypatch.setattr(comparison, "EXACT_WORK", 0)
    estimated = [row for row in bp.compare(VECTORS, 3).designs if row.interval]
    assert len(estimated) > 5
    for row in estimated:  # twice a 99% interval misses about once in 4 million
        assert abs(row.variance - exact[row.name].variance) <= np.ptp(row.interval)


def test_your_own_sampler_and_draws_show_their_bias():
    design, assumed = bp.Successive(NORMS, 3), bp.capped_marginals(NORMS, 3)
    due = bp.oracle.accuracy(design.law, VECTORS, inclusion=assumed)
    rows = by_name(
        bp.compare(VECTORS, 3, sampler=samplers.choice, draws=design.sample(50_000, rng=0))
    )
    for row in rows["your sampler"], rows["your draws"]:
        assert abs(row.variance - due.variance) <= np.ptp(row.interval)
        assert abs(row.bias - np.linalg.norm(due.bias)) <= np.ptp(row.bias_interval)
    assert rows["your draws"].bias_interval[0] > 0


def test_past_the_limit_the_design_is_searched_and_says_so():
    vectors = np.random.default_rng(0).normal(size=(24, 4))
    searched = bp.optimal_design(vectors, 4, limit=100)
    assert searched.lower_bound is None
    assert "Nothing is proved" in searched.guarantee
    assert searched.variance(vectors) < bp.learn_dpp(vectors, 4).variance(vectors)
    assert_allclose(bp.oracle.bias(searched.law, vectors), 0, atol=1e-12)


@pytest.mark.slow
def test_the_best_found_is_ranked_at_any_size():
    result = bp.compare(np.random.default_rng(0).normal(size=(3000, 4)), 16)
    best, second = result.designs[:2]
    assert best.name == "optimal"
    assert best.note.startswith("The best found")
    assert best.variance < second.variance / 10
    assert result.as_json()["optimal"]["lower_bound"] is None


def test_a_live_dataloader_is_validated_directly():
    data = pytest.importorskip("torch.utils.data")
    examples, quick = [f"example {i}" for i in range(5)], {"tolerance": 0.05}
    assert bp.validate(data.DataLoader(examples, 2, shuffle=True), "uniform", **quick)
    assert bp.validate(data.DataLoader(examples, 2), "uniform").verdict == "fail"
    assert bp.validate(data.WeightedRandomSampler([1, 2, 3], 4), "multinomial", k=2, **quick)
    forgot_set_epoch = data.DistributedSampler(examples, num_replicas=1, rank=0)
    assert bp.validate(forgot_set_epoch, "uniform", k=2).verdict == "fail"


def test_an_outlier_leaves_the_proof_true():
    vectors = [[1], [-2], [3], [1e9]]
    best = bp.optimal_design(vectors, 2)
    assert best.lower_bound == pytest.approx(
        bp.oracle.variance(best.law, vectors, exact=True), rel=1e-5
    )
