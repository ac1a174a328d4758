"""The optimal design on more vectors than a linear programme can take."""

import numpy as np
import pytest
import whole_data
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

import batchproof as bp
from batchproof.optimal import balanced_design, swaps

N, K = 1200, 16
NOISE = np.random.default_rng(0).normal(size=(N, 6))
FACTORS = np.random.default_rng(1).random((N, 1))
AWKWARD = {
    "heavy tails": NOISE / FACTORS,
    "duplicates": NOISE[np.arange(N) % 20],
    "zeros": NOISE * (FACTORS < 0.2),
    "a common direction": NOISE + 1e6,
    "sizes far apart": NOISE * 1e-200**FACTORS,
    "huge": NOISE * 1e100,
    "one dimension": NOISE[:, :1],
}


@pytest.mark.parametrize(
    ("data", "most"), [(whole_data.signed_digits, 0.025), (whole_data.softmax_gradients, 0.045)]
)
def test_the_oracle_confirms_the_variance_on_real_gradients(data, most):
    vectors, k = data()
    design = bp.optimal_design(vectors, k)
    assert whole_data.ratio(design, vectors) <= most
    assert bp.oracle.variance(design.law, vectors) == pytest.approx(design.variance(vectors))
    assert_allclose(bp.oracle.moments(design.law).second, design.moments().second, atol=1e-12)
    assert design.lower_bound is None


@pytest.mark.parametrize("vectors", AWKWARD.values(), ids=AWKWARD)
def test_awkward_vectors_are_balanced_without_bias(vectors):
    design = bp.optimal_design(vectors, K)
    assert (design.k, design.law.replace) == (K, False)
    assert design.inclusion()[vectors.any(axis=1)].all()
    assert whole_data.ratio(design, vectors) < 0.1


@pytest.mark.parametrize("k", [1, 2, N // 2, N - 1, N])
def test_no_batch_size_is_worse_than_uniform(k):
    design = bp.optimal_design(NOISE, k)
    assert design.variance(NOISE) <= bp.Uniform(N, k).variance(NOISE) + 1e-20


def test_its_sampler_passes_and_one_that_skips_rows_fails():
    design = bp.optimal_design(NOISE, K)
    assert bp.validate_draws(design.sample(40_000, rng=0), design)
    rows = design.batches[: len(design.batches) * 9 // 10]
    assert bp.validate(lambda weights, k, rng: rng.choice(rows), design).verdict == "fail"


@pytest.mark.parametrize("spread", [0, 0.1, 1, 3])
@pytest.mark.parametrize("k", [7, 100])
def test_a_given_inclusion_is_met(spread, k):
    inclusion = bp.capped_marginals(np.exp(spread * NOISE[:, 0]), k)
    design = bp.optimal_design(NOISE, k, inclusion=inclusion)
    assert_allclose(design.inclusion(), inclusion, rtol=1e-10)
    vectors = NOISE * inclusion[:, None]  # for which that is a sensible one
    design = bp.optimal_design(vectors, k, inclusion=inclusion)
    assert design.variance(vectors) < bp.Sampford(inclusion).variance(vectors)


@pytest.mark.parametrize("n", [32, 160, N])
def test_an_equal_inclusion_gives_one_epoch(n):
    design = bp.optimal_design(NOISE[:n], K, inclusion=np.full(n, K / n))
    assert sorted(design.batches.ravel()) == list(range(n))
    assert_allclose(design.probabilities, K / n)
    assert whole_data.ratio(design, NOISE[:n]) < 0.2


def test_the_programme_is_kept_where_it_beats_the_swaps():
    vectors = NOISE[:40, :2]
    swapped = balanced_design(vectors, 3, None, np.random.default_rng(0))
    assert bp.optimal_design(vectors, 3, limit=0).variance(vectors) < swapped.variance(vectors)


def test_a_seed_gives_one_table_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(swaps, "SHARD", 2000)

    def table(threads, seed):
        monkeypatch.setattr(swaps, "cores", lambda: threads)
        with threadpool_limits(threads):
            return bp.optimal_design(NOISE, K, rng=seed).batches

    assert_array_equal(table(1, seed=5), table(3, seed=5))
    assert not np.array_equal(table(1, seed=5), table(1, seed=6))


def test_shards_of_a_few_large_batches_leave_no_common_error(monkeypatch):
    monkeypatch.setattr(swaps, "SHARD", 3000)
    assert whole_data.ratio(bp.optimal_design(NOISE, 100), NOISE) < 0.005


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"vectors": np.ones((10**6 + 1, 1))}, "The limit is 1,000,000 vectors"),
        ({"inclusion": np.full(N, 0.5)}, f"sum to {K}"),
        ({"inclusion": 1.0 * (np.arange(N) < K)}, rf"inclusion\[{K}\] is 0.0"),
        ({"rng": -1}, "rng must be"),
    ],
)
def test_bad_input_is_named(arguments, words):
    with pytest.raises(bp.InputError, match=words):
        bp.optimal_design(**{"vectors": NOISE, "k": K} | arguments)


def test_tensors_are_read_as_they_come_from_training():
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(NOISE, requires_grad=True).bfloat16()
    plain = tensor.detach().double().numpy()
    assert_array_equal(bp.optimal_design(tensor, K).batches, bp.optimal_design(plain, K).batches)
