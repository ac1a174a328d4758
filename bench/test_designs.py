"""Draws and pair moments on one thread, each beside its peer."""

from functools import partial

import numpy as np
import pytest
import torch
from dppy.finite_dpps import FiniteDPP
from numpy.testing import assert_allclose
from scipy.stats.sampling import DiscreteAliasUrn
from workloads import SIZES, WEIGHTS, given

import batchproof as bp
from batchproof import catalog

pytestmark = pytest.mark.usefixtures("one_thread")
torch.set_num_threads(1)

# At least twice the fastest peer on lognormal weights, in units of the peer that is timed here.
TARGETS = {
    "successive": (3, 25, 25),
    "conditional-poisson": (2.5, 8, 8),
    "sampford": (1.5, 4, 4),
    "systematic": (3, 8, 8),
    "kdpp": (20, 20, None),
} | dict.fromkeys(["multinomial", "stratified-resampling", "residual-resampling"], (2, 2, 2))
slow = partial(pytest.param, marks=pytest.mark.slow)
every_kind = pytest.mark.parametrize(
    "kind",
    ["lognormal", *(slow(kind) for kind in ("equal", "heavy"))],
)


def peer(law, weights, k, size, rng):
    """The name of the peer, and a function that draws `size` batches with it."""
    if law == "kdpp":
        dpp = FiniteDPP("likelihood", L_eig_dec=np.linalg.eigh(weights))
        state = np.random.RandomState(0)
        return "DPPy", lambda: [dpp.sample_exact_k_dpp(k, random_state=state) for _ in range(size)]
    if law == "multinomial":
        return "SciPy alias urn", partial(
            DiscreteAliasUrn(weights, random_state=rng).rvs, (size, k)
        )
    n, expected = weights.shape[-1], k * weights / weights.sum()
    if law == "stratified-resampling":
        ends = expected.cumsum()
        return "NumPy", lambda: np.searchsorted(ends, np.arange(k) + rng.random((size, k)))
    if law == "residual-resampling":
        held, ends = np.repeat(np.arange(n), expected.astype(int)), (expected % 1).cumsum()
        left = k - len(held)
        return "NumPy", lambda: np.hstack(
            [np.tile(held, (size, 1)), np.searchsorted(ends, left * rng.random((size, left)))]
        )
    rates = weights if weights.ndim == 1 else np.ones(n)

    def yardstick():
        """In blocks that stay in cache, where it is at its best."""
        blocks = [min(100_000 // n, size - done) for done in range(0, size, 100_000 // n)]
        keys = (rng.standard_exponential((rows, n)) / rates for rows in blocks)
        return [np.argpartition(block, k - 1, axis=1)[:, :k].copy() for block in keys]

    return "yardstick", yardstick


@every_kind
@pytest.mark.parametrize(("n", "k"), SIZES)
@pytest.mark.parametrize("law", [entry.name for entry in catalog.DESIGNS])
def test_draws(versus, law, n, k, kind):
    entry, rng = catalog.NAMED[law], np.random.default_rng(0)
    if entry.given in ("kernel", "matrix") and n > 1000:
        pytest.skip("a determinantal peer takes minutes at this size")
    if entry.given == "ones" and kind != "lognormal":
        pytest.skip("the law takes no weights")
    weights = given(entry, WEIGHTS[kind](n), k)
    design, size = entry.build(weights, k), 6000 // k**1.5 if law == "kdpp" else min(2e6 / n, 2e4)
    name, theirs = peer(law, weights, k, int(size), rng)

    def check(draws, _):
        claim = bp.Claim(design.inclusion(), size=design.k, distinct=not design.law.replace)
        assert bp.validate_draws(draws, claim, alpha=1e-9).verdict != "fail"

    target = TARGETS.get(law, [None] * 3)[SIZES.index((n, k))] if kind == "lognormal" else None
    ours = partial(design.sample, int(size), rng)
    versus(
        ours,
        {name: theirs},
        check=check,
        size=k,
        per=int(size),
        target=target,
        growth=3 if law in ("kdpp", "dual-volume") else 1,
    )


@every_kind
@pytest.mark.parametrize(("n", "k"), [(250, 32), (500, 32), (1100, 30)])
@pytest.mark.parametrize(
    ("law", "budget"), [("conditional-poisson", 4), ("sampford", 20), ("kdpp", 10)]
)
def test_pair_moments(versus, law, budget, n, k, kind):
    entry = catalog.NAMED[law]
    weights = given(entry, WEIGHTS[kind](n), k)
    is_kernel = weights.ndim == 2
    unit = (
        {"eigh": partial(np.linalg.eigh, weights)}
        if is_kernel
        else {"np.outer": partial(np.outer, weights, weights)}
    )

    def check(moments, _):
        assert_allclose(moments.second.sum(axis=1), k * moments.first, rtol=1e-10)

    target = 1 / budget if n == 1100 else None
    versus(
        lambda: entry.build(weights, k).moments(),
        unit,
        check=check,
        size=n,
        target=target,
        growth=2 + is_kernel,
    )


@every_kind
@pytest.mark.parametrize(("n", "k"), [(3000, 2990), (50_000, 5000)])
def test_successive_inclusion(versus, n, k, kind):
    weights, numbers = WEIGHTS[kind](n), np.random.default_rng(0).random(1_000_000)

    def check(inclusion, _):
        claim = bp.Claim(inclusion, size=k, distinct=True)
        draws = bp.Successive(weights, k).sample(200, rng=0)
        assert bp.validate_draws(draws, claim, alpha=1e-9).verdict != "fail"

    versus(
        lambda: bp.Successive(weights, k).inclusion(),
        {"np.sort of 1e6": partial(np.sort, numbers)},
        check=check,
        size=n,
        target=1 / 100,
    )


@every_kind
@pytest.mark.parametrize(("n", "k"), [*SIZES, (100_000, 256), (1_000_000, 256)])
@pytest.mark.parametrize("design", [bp.Successive, bp.Multinomial])
def test_build_and_draw_once(versus, design, n, k, kind):
    weights, rng, repeats = WEIGHTS[kind](n), np.random.default_rng(0), design is bp.Multinomial
    tensor = torch.from_numpy(weights)
    peers = {
        "NumPy choice": lambda: rng.choice(n, k, replace=repeats, p=weights / weights.sum()),
        "torch.multinomial": lambda: torch.multinomial(tensor, k, replacement=repeats),
    }

    def check(batch, *_):
        assert len(batch if repeats else set(batch)) == k
        assert 0 <= batch.min() <= batch.max() < n

    versus(
        lambda: design(weights, k).sample(rng=rng),
        peers,
        check=check,
        size=n,
        target=1 if n >= 1000 else None,
        growth=1,
    )


@every_kind
@pytest.mark.parametrize(
    ("n", "k"), [(50_000, 256), *(slow(*size) for size in [(50_000, 4096), (10**6, 256)])]
)
@pytest.mark.parametrize(
    ("law", "target"),
    [("systematic", 2), ("sampford", 1), ("conditional-poisson", 1), ("poisson", 1)],
)
def test_new_weights_at_each_step(versus, law, target, n, k, kind):
    weights, rng, build = WEIGHTS[kind](n), np.random.default_rng(0), catalog.NAMED[law].build
    peers = {
        f"torch.multinomial, {tensor.dtype}": partial(torch.multinomial, tensor, k)
        for tensor in (torch.from_numpy(weights), torch.from_numpy(weights).float())
    }

    def check(batch, *_):
        assert len(set(batch)) == (len(batch) if law == "poisson" else k)
        assert 0 <= batch.min() <= batch.max() < n

    versus(
        lambda: build(weights, k).sample(rng=rng),
        peers,
        check=check,
        size=n,
        target=target,
    )
