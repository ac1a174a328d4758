"""The optimal design on whole data sets: its time beside plain swaps, and its variance."""

import shutil
from functools import partial

import pytest
import whole_data as data

import batchproof as bp

slow = partial(pytest.param, marks=pytest.mark.slow)
# The vectors, the peer's copies and rounds, and the most variance that is allowed.
SETS = {
    "digits": (data.signed_digits, 4, 400, 0.025),
    "softmax": (data.softmax_gradients, 4, 400, 0.045),
    "clusters": (data.clusters, 1, 200, 0.04),
}
UNTUNED = ["heavy tails", "duplicates", "zeros", "2,000 dimensions"]
SETS |= {kind: (partial(data.untuned, kind), 4, 400, 1) for kind in UNTUNED}


@pytest.mark.parametrize("name", ["digits", *map(slow, list(SETS)[1:])])
def test_best_batches(versus, benchmark, name):
    build, copies, rounds, most = SETS[name]
    vectors, k = build()

    def check(design, peer):
        ours, theirs = data.ratio(design, vectors), data.ratio(peer, vectors)
        assert ours <= most
        benchmark.extra_info["note"] = f"{ours:.3g} of uniform's variance; the peer {theirs:.3g}"

    peers = {"paired swaps": partial(data.paired_swaps, vectors, k, copies, rounds)}
    versus(partial(bp.optimal_design, vectors, k), peers, check=check, size=len(vectors), target=2)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("Rscript"), reason="The cube method is in R.")
@pytest.mark.parametrize("name", ["digits", "softmax", *UNTUNED])
def test_best_batches_beside_the_cube(benchmark, name):
    vectors, k = SETS[name][0]()
    variance = benchmark.pedantic(bp.optimal_design, (vectors, k), rounds=1).variance(vectors)
    of_the_cube, seconds = data.cube(vectors, k)
    uniform = bp.Uniform(len(vectors), k).variance(vectors)
    assert variance < uniform
    benchmark.extra_info.update(
        size=len(vectors),
        peer="samplecube, in variance",
        ratio=float(of_the_cube / variance),
        target=2 if name in UNTUNED else 4,
        note=f"the cube has {of_the_cube / uniform:.3g} of uniform's, in {seconds:.2g} s a batch",
    )


@pytest.mark.parametrize("n", [10**4, slow(10**5), slow(10**6)])
def test_best_batches_at_scale(benchmark, n):
    vectors, k = data.clusters(n, dim=32)
    found = data.ratio(benchmark.pedantic(bp.optimal_design, (vectors, k), rounds=1), vectors)
    assert found < 0.1
    benchmark.extra_info.update(size=n, growth=1, note=f"{found:.3g} of uniform's variance")
