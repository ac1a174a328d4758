"""Faults that one chosen word brings about, in each kind of generator and of sampler."""

import random
import textwrap

import numpy as np
import pytest

import batchproof as bp
from batchproof import catalog
from batchproof.rare.twisters import GIVEN, WORDS, Settable, untempered

torch = pytest.importorskip("torch")
OWN = random.Random(0)
FEW = {"tolerance": 0.2, "trace": False}
ONE = {"weights": [0, 1, 2], "k": 1, "tolerance": 0.1, "trace": False}


def search(weights, uniform, side="left"):
    return np.searchsorted(np.cumsum(weights) / weights.sum(), uniform, side)


@pytest.mark.parametrize("kind", GIVEN)
def test_a_state_gives_the_chosen_words(kind):
    words = np.random.default_rng(0).integers(2**32, size=WORDS).tolist()
    generator = Settable(GIVEN[kind])
    generator.set(np.uint32(list(map(untempered, words))))
    rng = generator.rng
    low_bits = {
        "generator": lambda: rng.integers(2**32, dtype=np.uint32),
        "random_state": lambda: rng.randint(2**32, dtype=np.uint32),
        "python": lambda: rng.getrandbits(32),
        "torch": lambda: torch.rand((), generator=rng).item() * 2**24,
    }
    assert [low_bits[kind]() % 2**24 for _ in range(5)] == [word % 2**24 for word in words[:5]]
    assert generator.twister.position(rng) == 5


# Each has the bits of its uniform number.
LEFT = {
    "generator": (24, lambda w, k, rng: search(w, rng.random(k, dtype=np.float32))),
    "random_state": (30, lambda w, k, rng: search(w, rng.randint(2**30, size=k) / 2**30)),
    "python": (32, lambda w, k, rng: search(w, [rng.getrandbits(32) / 2**32])),
    "torch": (24, lambda w, k, generator: search(w, torch.rand(k, generator=generator).numpy())),
    "global torch": (24, lambda w, k: search(w, torch.rand(k).numpy())),
    "global python": (26, lambda w, k: search(w, [random.getrandbits(26) / 2**26])),
    "global numpy": (28, lambda w, k: search(w, np.random.randint(2**28, size=k) / 2**28)),  # noqa: NPY002
}


@pytest.mark.parametrize("name", LEFT)
def test_a_fail_has_the_rate_and_a_script_that_repeats_it(name):
    bits, sample = LEFT[name]
    subject = bp.Sampler(sample, rng=name if name in GIVEN else None)
    report = bp.validate(subject, "multinomial", **ONE)
    assert (report.finding.rate, report.follows) == (pytest.approx(2.0**-bits), None)
    *lines, call = textwrap.dedent(report.notes["Script"]).strip().splitlines()
    exec("\n".join(lines), names := {"sample": sample})
    assert list(eval(call, names)) == [0]
    assert bp.validate(subject, "multinomial", **ONE, rare=False)


def test_the_rate_counts_every_word_that_does_it():
    report = bp.validate(LEFT["generator"][1], "multinomial", **ONE | {"k": 4})
    assert report.finding.rate == pytest.approx(4 * 2.0**-24)
    assert "once in 4.2 million calls" in report.reason


def test_the_last_word_of_a_long_call():
    def stratified(weights, k, rng):
        return search(weights, (np.arange(k, dtype="f") + rng.random(k, "f")) / k, "right")

    report = bp.validate(stratified, "unbiased", **ONE | {"k": 300, "alpha": 1e-9})
    assert "word 299 of the Generator" in report.reason


def test_a_search_has_shares_that_end_below_one_in_float32():
    def short(weights, k, rng):
        return np.searchsorted(np.float32(weights / weights.sum()).cumsum(), rng.random(k), "right")

    report = bp.validate(short, "uniform-with-replacement", inputs=bp.Inputs(max_n=12))
    assert "was 0xffffffff" in report.reason


@pytest.mark.parametrize(
    "sample",
    [
        lambda w, k, rng: search(w, rng.random(k, dtype=np.float32), "right"),
        lambda w, k, rng: search(w, rng.random(k)),  # whose fault needs two words
        lambda w, k, rng: (
            [0]
            if rng.random(dtype="f") == 0 and rng.random() < 1e-5
            else search(w, [1 - rng.random()])
        ),
    ],
)
def test_what_no_one_word_brings_about_passes(sample):
    assert "none came" in bp.assert_follows(sample, "multinomial", **ONE).notes["Rare draws"]


@pytest.mark.parametrize(
    ("sample", "why"),
    [
        (
            lambda w, k, seed: search(w, 1 - np.random.default_rng(seed).random(k)),
            "it takes a seed",
        ),
        (lambda w, k: search(w, [1 - OWN.random()]), "reads no generator"),
    ],
)
def test_a_pass_says_where_no_word_can_be_chosen(sample, why):
    assert why in bp.assert_follows(sample, "multinomial", **ONE).notes["Rare draws"]


def test_a_state_a_bulk_sampler_a_loader_an_outcome_and_a_token():
    def draw(state):
        return search(np.array(state[0]), state[1].random(1, dtype=np.float32))

    def first_token(logits, rng):
        return [search(np.exp(row), rng.random(dtype=np.float32)) for row in logits]

    def coin(rng):
        return int(np.ceil(2 * rng.random(dtype=np.float32)))

    bulk = bp.Sampler(lambda w, k, rng, size: search(w, rng.random((size, k), "f")), bulk=True)
    loader = bp.Epochs(lambda w, k, rng: iter(search(w, rng.random((3, k), "f"))))
    law = bp.Probabilities(lambda: {1: 0.5, 2: 0.5})
    reports = [
        bp.validate(bp.Stateful(lambda w, k, rng: (w, rng), draw), "multinomial", **ONE),
        *(bp.validate(one, "multinomial", **ONE) for one in (bulk, loader)),
        bp.validate(coin, law, trace=False),
        bp.validate(first_token, "tokens", inputs={"logits": [-np.inf, 0, 1]}),
    ]
    assert all(1e-8 < report.finding.rate < 1e-6 for report in reports)


def test_a_buffer_that_walks_left_at_zero():
    def make(capacity, k, rng):
        return np.zeros(capacity), np.zeros(capacity, int), k, rng

    def add(buffer, item, weight):
        buffer[0][item % len(buffer[0])], buffer[1][item % len(buffer[0])] = weight, item

    def draw(buffer):
        weights, items, k, rng = buffer
        return items[search(weights, rng.random(k, dtype=np.float32))]

    assert bp.validate(bp.Buffer(make, add, draw), "multinomial", **ONE).finding.rate


@pytest.mark.parametrize("name", [n for n, one in catalog.NAMED.items() if one.given == "weights"])
def test_our_own_designs_give_none(name):
    entry = catalog.NAMED[name]
    for weights in [0, 1.1, 2.3, 0, 3.7, 0], np.full(12, 0.1):
        design = entry.build(np.array(weights), 2)
        if isinstance(design, bp.Design):
            report = bp.validate(lambda w, k, rng, one=design: one.sample(rng=rng), design, **FEW)
            assert "none came" in report.notes["Rare draws"]
            assert report
