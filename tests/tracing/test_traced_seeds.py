"""Generators that a sampler makes or seeds: the true law, or no trace."""

import copy
import random

import numpy as np
import pytest
from numpy.random import PCG64, RandomState, SeedSequence, default_rng

import batchproof as bp
from batchproof.tracing import Tracer, Untraceable, as_kind, unfollowed

try:
    import torch
except ImportError:
    torch = None

# ruff: noqa: NPY002

pytestmark = pytest.mark.usefixtures("briefly_confirmed")

TRACER = Tracer()
P = 0.3


def trace(sample, kind):
    def call(rng):
        try:
            return (int(sample(as_kind(kind, rng))),)
        except Exception:
            return None

    return TRACER.trace(call, globals(), np.random.default_rng(0), 3000)


def cases(table):
    skip = pytest.mark.skipif(not torch, reason="needs PyTorch")
    return [
        pytest.param(*row, id=name, marks=[skip] if "torch" in name else [])
        for name, row in table.items()
    ]


def flip(generator):
    return generator.random() < P


def torch_flip(generator=None):
    return torch.bernoulli(torch.tensor(P, dtype=torch.float64), generator=generator)


def seeded(seed):
    return torch.Generator().manual_seed(seed)


def after(first, second):
    return second


def reseeded(generator, seed):
    generator.seed(seed)
    return generator


def both(one, other):
    """A coin of P, if the two are independent."""
    return (one.random() < 0.6) & (other.random() < 0.5)


def after_a_history(generator, draw=flip):
    with unfollowed():
        for _ in range(20):
            draw(generator)
    return draw(generator)


GIVEN = {
    "RandomState": ("random_state", flip),
    "Random": ("python", flip),
    "torch": ("torch", torch_flip),
    "torch, global": ("global", lambda _: torch_flip()),
    "RandomState, history": ("random_state", after_a_history),
    "Random, history": ("python", after_a_history),
    "torch, history": ("torch", lambda generator: after_a_history(generator, torch_flip)),
}
FRESH = {
    "default_rng": ("seed", lambda seed: flip(default_rng(seed))),
    "bit generator": ("seed", lambda seed: flip(np.random.Generator(PCG64(seed)))),
    "RandomState": ("seed", lambda seed: flip(RandomState(seed))),
    "Random": ("seed", lambda seed: flip(random.Random(seed))),
    "np.random.seed": ("seed", lambda seed: flip(reseeded(np.random, seed))),
    "random.seed": ("seed", lambda seed: flip(reseeded(random, seed))),
    "method": ("seed", lambda seed: flip(reseeded(RandomState(0), seed))),
    "offsets": ("seed", lambda seed: both(default_rng(seed), default_rng(seed + 1))),
    "lists": ("seed", lambda seed: both(default_rng([seed, 0]), default_rng([seed, 1]))),
    "32 bits": ("seed", lambda seed: flip(RandomState((seed + 7) % 2**32))),
    "sequence": ("seed", lambda seed: both(*map(default_rng, SeedSequence(seed).spawn(2)))),
    "one of two": ("seed", lambda seed: after(random.seed(seed), flip(RandomState(seed)))),
    "history": ("seed", lambda seed: after_a_history(default_rng(seed))),
    "drawn": ("generator", lambda rng: flip(default_rng(rng.integers(2**32)))),
    "int": ("generator", lambda rng: flip(random.Random(int(rng.integers(2**63))))),
    "array": ("generator", lambda rng: both(*map(RandomState, rng.integers(2**32, size=2)))),
    "spawn": ("generator", lambda rng: both(rng.spawn(1)[0], rng.spawn(1)[0].spawn(1)[0])),
    "getrandbits": ("python", lambda rng: flip(random.Random(rng.getrandbits(64)))),
    "global": ("global", lambda _: flip(default_rng(np.random.randint(2**31 - 1)))),
    "seeds in a history": (
        "generator",
        lambda rng: after_a_history(rng, lambda rng: flip(default_rng(rng.integers(2**32)))),
    ),
    "torch.Generator": ("seed", lambda seed: torch_flip(seeded(seed + 3))),
    "torch.manual_seed": ("seed", lambda seed: after(torch.manual_seed(seed), torch_flip())),
    "torch, history": ("seed", lambda seed: after_a_history(seeded(seed), torch_flip)),
    "torch, drawn": (
        "global",
        lambda _: torch_flip(seeded(int(torch.empty((), dtype=torch.int64).random_().item()))),
    ),
}


@pytest.mark.parametrize(("kind", "sample"), cases(GIVEN))
def test_a_given_generator_is_traced_without_assuming_anything_of_seeds(kind, sample):
    found = trace(sample, kind)
    assert found.masses == pytest.approx({(1,): P, (0,): 1 - P}, abs=1e-14)
    assert "seeds" not in found.relies_on


@pytest.mark.parametrize(("kind", "sample"), cases(FRESH))
def test_a_seeded_generator_is_a_fresh_stream(kind, sample):
    found = trace(sample, kind)
    assert found.masses == pytest.approx({(1,): P, (0,): 1 - P}, abs=1e-14)
    assert "seeds" in found.relies_on


def rarely(event):
    """It hides behind a seed that is used rightly too, and behind a result that seldom moves."""
    return lambda seed: flip(default_rng(seed + 9)) or event(seed)


def twice(other, one=lambda seed: default_rng(seed)):
    return rarely(lambda seed: one(seed).random() < 1e-6 < other(seed).random())


def rewound(generator, get, put, draw=flip):
    state = get(generator)
    first = draw(generator)
    put(generator, state)
    return first != draw(generator)


def first_seed(seed, seen=[]):  # noqa: B006
    seen.append(seed)
    return seen[0]


def first_generator(seed, seen=[]):  # noqa: B006
    seen.append(default_rng(seed))
    return seen[0]


def advanced(seed):
    bits = PCG64(seed)
    bits.random_raw()
    return default_rng(bits)


NOT_FRESH = {
    "constant": (rarely(lambda seed: default_rng(0).random() < 1e-6), "start from"),
    "constant, at the end": (rarely(lambda seed: bool(np.random.seed(0))), "start from"),
    "few seeds": (lambda seed: flip(default_rng(seed % 8)), "as a number"),
    "few plain seeds": (lambda seed: flip(default_rng(int(seed) % 8)), "start from"),
    "few drawn": (lambda seed: flip(default_rng(default_rng(seed).integers(100))), "start from"),
    "a million": (lambda seed: flip(default_rng(default_rng(seed).integers(10**6))), "too few for"),
    "rounded": (lambda seed: flip(default_rng(int(seed) // 1024 * 1024)), "replay"),
    "remainder": (rarely(lambda seed: seed % 10**6 == 7), "as a number"),
    "plain multiple": (rarely(lambda seed: int(seed) % 10**6 == 0), "greatest seeds"),
    "plain threshold": (rarely(lambda seed: int(seed) > 2**31 - 999), "greatest seeds"),
    "no seed": (lambda seed: flip(np.random) or int(seed) % 10**6 == 7, "seeds no"),
    "twice": (twice(lambda seed: default_rng(seed)), "same seed"),
    "padded": (twice(lambda seed: default_rng([seed, 0])), "same seed"),
    "one twister": (twice(lambda seed: RandomState([seed]), random.Random), "same seed"),
    "spawned twice": (lambda s: both(*(default_rng(s).spawn(1)[0] for _ in "ab")), "same seed"),
    "reseeded": (lambda seed: sum(flip(reseeded(random, seed)) for _ in "ab"), "same seed"),
    "hidden name": (lambda s, make=default_rng: both(make(s), default_rng(s)), "replay"),
    "old seed": (rarely(lambda seed: flip(default_rng(first_seed(seed)))), "start from"),
    "old generator": (lambda seed: flip(first_generator(seed)), "is not traced|neither got"),
    "advanced": (lambda seed: flip(advanced(seed)), "start from"),
    "copied": (lambda seed: flip(copy.deepcopy(RandomState(seed))), "copies"),
    "unseen": (rarely(lambda s: np.random.Generator.random(default_rng(s)) < 1e-6), "sight"),
    "rewound": (
        lambda seed: rewound(random.Random(seed), lambda r: r.getstate(), random.Random.setstate),
        "state",
    ),
    "torch, constant": (rarely(lambda seed: torch_flip(seeded(0))), "start from"),
    "torch, twice": (lambda s: torch_flip(seeded(s)) != torch_flip(seeded(s)), "same seed"),
    "torch and NumPy": (lambda s: flip(RandomState(s)) or torch_flip(seeded(s)), "same seed"),
    "torch, remainder": (
        rarely(lambda _: torch.empty((), dtype=torch.int64).random_().item() % 10**6 == 7),
        "as a number",
    ),
    "torch.rand": (rarely(lambda s: torch.rand((), generator=seeded(s)) < 1e-6), "torch.rand"),
    "torch, rewound": (
        lambda seed: rewound(
            torch.default_generator,
            torch.Generator.get_state,
            torch.Generator.set_state,
            torch_flip,
        ),
        "state|start from",
    ),
}


@pytest.mark.parametrize(("sample", "reason"), cases(NOT_FRESH))
def test_a_stream_that_may_not_be_fresh_gives_no_trace(sample, reason):
    with pytest.raises(Untraceable, match=reason):
        trace(sample, "seed")


def test_the_replaced_classes_still_serve_as_types():
    def sample(rng):
        class Derived(np.random.RandomState):
            pass

        assert isinstance(rng, np.random.RandomState | np.random.Generator | None)
        assert issubclass(Derived, np.random.RandomState)
        return flip(rng)

    assert trace(sample, "generator").untraced == 0


def by_seed(chance):
    return lambda weights, k, seed: [int(default_rng(seed).random() < chance)]


def by_python(chance):
    return bp.Sampler(lambda weights, k, rng: [int(rng.random() < chance)], rng="python")


def by_torch(chance):
    def sample(weights, k, generator):
        chances = torch.tensor([1 - chance, chance], dtype=torch.float32)
        return torch.multinomial(chances, k, generator=generator)

    return sample


STYLES = {"seed": (by_seed, "seed"), "python": (by_python, ""), "torch": (by_torch, "PyTorch")}


@pytest.mark.parametrize(("style", "named"), cases(STYLES))
def test_an_error_of_1e_4_fails_and_the_report_names_what_it_assumes(style, named):
    options = {"weights": [1, 2], "k": 1, "tolerance": 0.2}
    right, wrong = (bp.validate(style(2 / 3 + off), "multinomial", **options) for off in (0, 1e-4))
    assert (right.verdict, right.method) == ("pass", "exact")
    assert (wrong.verdict, wrong.method) == ("fail", "exact")
    for report in right, wrong:
        for word in "seed", "PyTorch":
            assert (word in report.notes["Assumes"]) == (word == named)
