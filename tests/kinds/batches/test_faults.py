"""Each kind of fault fails, and its right twin passes."""

import numpy as np
import pytest
import samplers as s

import batchproof as bp

QUICK = {"tolerance": 0.08, "seconds": 600}
LARGE = bp.Inputs(where=lambda weights, k: len(weights) > 500 and k in (32, 2048))


def untraceable(sample):
    def hidden(weights, k, rng):
        seed = np.random.Generator(rng.bit_generator).integers(2**63)
        return sample(weights, k, np.random.default_rng(seed))

    return hidden


TWINS = [
    ("proportional", s.systematic, s.choice, {}),
    ("proportional", s.systematic, s.systematic_capped_once, {}),
    ("uniform", s.floyd, s.floyd_off_by_one, {}),
    ("uniform", s.reservoir, s.reservoir_off_by_one, {}),
    ("uniform", s.shuffle, s.shuffle_one_step_short, {}),
    ("uniform", s.shuffle, s.reservoir, {"ordered": True}),
    ("successive", s.gumbel, lambda w, k, rng: np.sort(s.gumbel(w, k, rng)), {"ordered": True}),
    ("successive", s.log_keys, s.power_keys, {}),
    ("successive", s.exponential, s.forgets_the_second_pick, {}),
    ("successive", s.exponential, s.divides_by_weights, {}),
    ("stratified-resampling", s.sum_tree, s.sum_tree_off_by_one, {}),
    ("residual-resampling", s.residual, s.residual_unscaled, {}),
    ("unbiased", s.residual, s.residual_unscaled, {}),
    ("poisson", s.coins, s.coins_never_empty, {}),
    ("poisson", s.coins, s.systematic, {}),
    ("multinomial", s.inverse_cdf, s.float32_inverse_cdf, {"inputs": LARGE}),
    ("uniform-with-replacement", s.with_replacement, s.coarse_uniforms, {"inputs": LARGE}),
    ("uniform-with-replacement", s.with_replacement, s.one_partition_at_a_time, {}),
]


def name(value):
    return getattr(value, "__name__", None)


@pytest.mark.parametrize("wrap", [lambda sample: sample, untraceable], ids=["plain", "by-draws"])
@pytest.mark.parametrize(("law", "faulty", "options"), [(t[0], *t[2:]) for t in TWINS], ids=name)
def test_the_fault_is_caught(law, faulty, options, wrap):
    assert bp.validate(wrap(faulty), law, **QUICK, **options).verdict == "fail"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("law", "right", "ordered"), list({(t[0], t[1], "ordered" in t[3]): 0 for t in TWINS}), ids=name
)
def test_the_twin_passes(law, right, ordered):
    report = bp.assert_follows(right, law, ordered=ordered, inputs=bp.Inputs(max_n=6), **QUICK)
    assert report.method == "exact"


@pytest.mark.parametrize("block", [1, 5, 300])
def test_workers_that_share_a_seed(block):
    report = bp.validate(s.shared_seed(block), "successive", weights=[1, 2, 3, 4, 5], k=2)
    assert report.finding.kind == "dependence"


@pytest.mark.slow
def test_a_right_sampler_that_reseeds_from_31_bits_passes():
    design = bp.Uniform(1000, 8)
    pool = design.sample(1 << 20, rng=0)  # so some batches come twice, far more often than in 31
    assert bp.validate_draws(pool[np.random.default_rng(0).integers(1 << 20, size=50_000)], design)


@pytest.mark.slow
def test_extreme_scales_and_invalid_inputs():
    def careful(weights, k, rng):
        return bp.Successive(weights, k).sample(rng=rng)

    def lax(weights, k, rng):
        return np.argsort(-np.log(weights) - rng.gumbel(size=len(weights)))[:k]

    small = {"inputs": bp.Inputs(max_n=5), "extreme": True, **QUICK}
    assert bp.validate(careful, "successive", **small)
    assert bp.validate(s.exponential, "successive", **small).counterexample.weights.max() < 1e-300
    report = bp.validate(lax, "successive", **small)
    assert report.finding.kind == "accepted"
    assert eval(report.replay, {"bp": bp, "sample": lax}).finding.kind == "accepted"


@pytest.mark.slow
def test_a_million_items_are_pooled():
    weights = np.random.default_rng(0).lognormal(size=10**6)
    design = bp.ConditionalPoisson(weights, 64)
    claim = bp.Claim.of(design)
    assert bp.validate_draws(design.sample(2000, rng=0), claim).verdict == "inconclusive"
    for wrong in (
        weights**0.9,
        weights * (np.arange(10**6) % 8 > 0),
        weights * np.linspace(1, 1.3, 10**6),
    ):
        report = bp.validate_draws(bp.Successive(wrong, 64).sample(2000, rng=0), claim)
        assert report.finding.kind == "pool"


def test_wrong_sizes_at_a_large_n():
    inclusion = np.full(2000, 0.01)
    report = bp.validate_draws(bp.Uniform(2000, 20).sample(200, rng=0), bp.Poisson(inclusion))
    assert report.finding.kind == "size"


@pytest.mark.parametrize("wrap", [lambda sample: sample, untraceable], ids=["plain", "by-draws"])
@pytest.mark.slow
def test_a_failure_is_shrunk_and_explained(wrap):
    report = bp.validate(wrap(s.choice), "proportional", tolerance=0.04)
    assert report.counterexample.n <= 4
    assert report.follows == "successive"
    assert "% too " in report.notes["Bias"]
    assert bp.validate(wrap(s.forgets_the_second_pick), "successive").follows is None


def test_drawing_without_replacement_at_a_large_n():
    report = bp.validate_draws(
        bp.Uniform(2000, 128).sample(100, 0), bp.Multinomial(np.ones(2000), 128)
    )
    assert report.finding.kind == "repeat"


def test_one_index_repeated_is_not_read_as_a_mask():
    assert bp.validate(lambda w, k: [1] * k, "uniform", weights=[1, 1, 1], k=3).verdict == "fail"


@pytest.mark.parametrize(("n", "k", "replace"), [(5, 3, False), (5, 3, True), (3000, 50, False)])
def test_a_rotated_batch_is_not_shuffled(n, k, replace):
    claim = bp.Claim(np.full(n, k / n), size=k, distinct=not replace, order="shuffled")

    def shuffled(weights, k, rng):
        return rng.choice(n, k, replace=replace)

    def rotated(weights, k, rng):
        return np.roll(np.sort(shuffled(weights, k, rng)), rng.integers(k))

    assert bp.validate(shuffled, claim, tolerance=0.1)
    assert bp.validate(rotated, claim, tolerance=0.1).finding.kind == "order"
