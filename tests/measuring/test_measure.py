"""`measure` describes a sampler that makes no claim."""

import numpy as np
import pytest
from scipy.stats import binom

import batchproof as bp

N, K = 3000, 30


class Buffered:
    """The items in order, through a shuffle buffer."""

    def __init__(self, size):
        self.size, self.rng = size, np.random.default_rng(0)

    def __iter__(self):
        return iter(
            np.argsort(np.arange(N) + self.size * self.rng.exponential(size=N)).reshape(-1, K)
        )


def test_the_effective_batch_size_tells_how_well_a_buffer_mixes():
    small, large = (bp.measure(Buffered(size), n=N).effective_batch_size for size in (20, 1e7))
    assert small < 1.05
    assert large == pytest.approx(K * (N - 1) / (N - K), rel=0.15)


@pytest.mark.parametrize("given", ["positions", "groups", "values"])
@pytest.mark.parametrize("copies", [1, 3])
def test_independent_draws_are_worth_their_number(given, copies):
    rng = np.random.default_rng(0)
    draws = rng.integers(N, size=(6000, K)).repeat(copies, axis=1)
    described = {
        "groups": {"groups": np.arange(N) % 7},
        "values": {"values": rng.normal(5, 1, (N, 3))},
    }
    found = bp.measure(draws, n=N, **described.get(given, {}))
    low, high = found.effective_interval
    assert low < K < high < 1.25 * low
    assert found.repeats == pytest.approx(1 - (1 - (K - 1) / (2 * N)) / copies, abs=1e-3)


def test_balanced_batches_have_no_noise_in_their_groups():
    found = bp.measure([[0, 1], [2, 3]] * 50, groups=["a", "b", "a", "b"])
    assert found.effective_batch_size == np.inf
    assert found.as_json()["effective_batch_size"] is None


def test_intervals_cover_the_share_where_batches_depend_on_each_other():
    def covers(seed):
        rng = np.random.default_rng(seed)
        sources = (rng.random(300) < 0.3).repeat(10)  # one source serves ten batches in a row
        draws = sources[:, None] * 50 + rng.integers(50, size=(3000, 8))
        share = bp.measure(draws, groups=np.repeat(["web", "books"], 50)).shares["books"]
        return share.low < 0.3 < share.high < share.low + 0.25

    assert sum(not covers(seed) for seed in range(100)) <= binom.isf(1e-4, 100, 0.01)


@pytest.mark.parametrize("kind", ["function", "iterator", "masks"])
def test_items_that_are_never_drawn(kind):
    rng = np.random.default_rng(0)

    def draw():
        return rng.integers(1, 49, size=5)

    sources = {
        "function": draw,
        "iterator": (draw() for _ in range(500)),
        "masks": [np.isin(np.arange(50), draw()) * 1 for _ in range(500)],
    }
    assert bp.measure(sources[kind], n=50).never_drawn.tolist() == [0, 49]


def test_all_ranks_of_a_loader_are_measured():
    loader = bp.Epochs(lambda w, k, rng, rank, ranks: iter(rng.permutation(len(w))[rank::ranks]))
    found = bp.measure(loader, n=40, k=4, batches=10)
    assert (found.batches, len(found.never_drawn)) == (10, 0)


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ([[0, 1], [1, 2]], {}, "Give n="),
        ([[0, 1], [1, 7]], {"n": 3}, "has 7"),
        ([[0, 1]], {"n": 3}, "Give more"),
        ([[0, 1], [1, 2]], {"n": 3, "groups": [0, 1]}, "one label for each"),
        (lambda: 1 / 0, {"n": 3}, "ZeroDivisionError"),
        (lambda weights, k: [0], {"n": 3}, "Give k="),
    ],
)
def test_bad_input(source, options, cause):
    with pytest.raises(bp.InputError, match=cause):
        bp.measure(source, **options)


def test_the_command_prints_json_and_writes_a_page(command, tmp_path):
    np.savetxt(tmp_path / "draws.csv", bp.Multinomial([3, 3, 1, 1], 5).sample(4000, 0), "%d", ",")
    (tmp_path / "groups.csv").write_text(
        "id;source\n0;<b>web\n1;<b>web\n\n2;$\\books$\n3;$\\books$\n"
    )
    words = "measure", "--draws", "draws.csv", "--groups", "groups.csv", "-n", 4
    web = command(*words, "--json", "--html", "page.html").json["shares"]["<b>web"]
    assert web["low"] < 0.75 < web["high"]
    page = (tmp_path / "page.html").read_text()
    assert (page.count("<img"), "<b>" in page) == (3, False)
    assert "Effective batch size" in command("measure", "--draws", "draws.csv").stdout


def test_the_command_reads_every_ranks_file(command, tmp_path):
    (tmp_path / "0.csv").write_text("0,1\n1,0\n" * 9)
    (tmp_path / "1.csv").write_text("2,3\n3,2\n" * 9)
    found = command("measure", "--draws=0.csv", "--draws=1.csv", "--no-header", "--json").json
    assert (found["batches"], found["never_drawn"]) == (36, [])
