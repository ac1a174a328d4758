"""A mistake of ours in calling a sampler, or in reading its result, is never its fail."""

import array
import random
from collections import deque
from functools import partial
from inspect import signature

import numpy as np
import pytest
import samplers as s

import batchproof as bp

ONE = {"weights": np.ones(5), "k": 2, "tolerance": 0.1, "seconds": 600}


def with_an_option(weights, k, power=1.0):
    return s.global_choice(weights**power, k, None)


def with_an_option_of_none(weights, k, excluded=None):
    return s.python_sample(weights, k, None) if excluded is None else []


def needs_its_default_filled(weights, k, g=None):
    return g.permutation(len(weights))[:k]


def keyword_only(weights, k, *, rng):
    return s.permutation(weights, k, rng)


def fourth(weights, k, replace=False, rng=None):
    return rng.choice(len(weights), k, replace=replace)


def all_optional(weights=(1, 1), k=1):
    return s.python_sample(weights, k, None)


def legacy_now_and_then(weights, k, random_state):
    if random_state.random() < 0.2:
        return random_state.rand(len(weights)).argsort()[:k]
    return random_state.permutation(len(weights))[:k]


def with_a_flag(weights, k, random=False):
    return [0] * k if random else s.python_sample(weights, k, None)


CALLED = {
    "a flag named like a generator": with_a_flag,
    "an option": with_an_option,
    "an option of None": with_an_option_of_none,
    "a default that will not do": needs_its_default_filled,
    "keyword only": keyword_only,
    "after an option": fourth,
    "all optional": all_optional,
    "a partial": partial(fourth, replace=False),
    "a RandomState on some calls": legacy_now_and_then,
    "a RandomState named rng": lambda w, k, rng: rng.rand(len(w)).argsort()[:k],
    "Python's Random named rng": lambda w, k, rng: rng.sample(range(len(w)), k),
    "a seed named rng": lambda w, k, rng: random.Random(rng + 0).sample(range(len(w)), k),
}


@pytest.mark.parametrize("sample", CALLED.values(), ids=CALLED)
def test_it_is_called_as_it_asks(sample):
    bp.assert_follows(sample, "uniform", **ONE)


def test_a_live_method_keeps_its_options():
    def draw(batch_size=2, beta=0.4, device=None):
        return random.sample(range(5), batch_size)

    bp.assert_follows(draw, bp.Uniform(5, 2), tolerance=0.1)


def test_a_number_named_like_weights_keeps_its_default():
    def draw(p=0.5, size=2):
        return random.sample(range(5), size) if p == 0.5 else []

    bp.assert_follows(draw, bp.Uniform(5, 2), tolerance=0.1)


@pytest.mark.parametrize("returned", ["the old weights", "the indices"])
def test_what_an_update_returns_is_not_always_the_next_state(returned):
    def update(priorities, indices, weights):
        old = priorities[indices]
        priorities[indices] = weights
        return old if returned == "the old weights" else indices

    def draw(priorities):
        return random.choices(range(len(priorities)), priorities, k=2)

    sample = bp.Stateful(lambda weights, k: weights, draw, update)
    bp.assert_follows(sample, "multinomial", **ONE | {"weights": [1, 2, 3]})


def legacy_only_in_large_batches(weights, k, rng):
    return rng.rand(len(weights)).argsort()[:k] if k > 2 else s.permutation(weights, k, rng)


@pytest.mark.parametrize(
    ("sample", "cause"),
    [
        (legacy_only_in_large_batches, "Say what it takes with rng="),
        (lambda w, k, labels: [labels[0]], "give it a default"),
        (lambda n, k, rng: random.sample(range(n), k), "first parameter is `n`"),
    ],
)
def test_what_cannot_be_avoided_is_bad_input(sample, cause):
    with pytest.raises(bp.InputError, match=cause):
        bp.validate(sample, "uniform")


def test_a_draw_function_of_the_wrong_shape_is_bad_input():
    with pytest.raises(bp.InputError, match=r"draw\(state\)"):
        bp.Stateful(lambda w, k, rng: None, lambda state, k: [0])


@pytest.mark.parametrize(
    "sample",
    [
        lambda w, k, rng: rng.permutashun(len(w))[:k],
        bp.Sampler(lambda w, k, rng: rng.rand(k), rng="generator"),
        lambda w, k, rng: bp.Uniform(1, 2),
    ],
    ids=["a slip", "the stated kind", "our error in its code"],
)
def test_its_own_mistakes_still_fail(sample):
    assert bp.validate(sample, "uniform", **ONE).finding.kind == "exception"


CONTAINERS = {
    "dictionary keys": lambda items: dict.fromkeys(items).keys(),
    "dictionary values": lambda items: dict(enumerate(items)).values(),
    "deque": deque,
    "array": partial(array.array, "q"),
    "map": partial(map, int),
    "frozenset": frozenset,
}


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_any_container_of_indices_is_read(container):
    bp.assert_follows(lambda w, k, rng: container(s.permutation(w, k, rng)), "uniform", **ONE)


@pytest.mark.parametrize("n", [1, 2, 3, 7])
@pytest.mark.parametrize("as_masks", [False, True])
def test_masks_of_integers_are_read_alike_by_every_way_in(n, as_masks):
    def sample(weights, k, rng):
        mask = rng.binomial(1, 0.3, n)
        return mask if as_masks else np.flatnonzero(mask)

    design, rng = bp.Poisson([0.3] * n), np.random.default_rng(0)
    epochs = bp.Epochs(lambda w, k, rng: (sample(w, k, rng) for _ in range(3)))
    assert bp.validate(sample, design, tolerance=0.1)
    assert bp.validate(epochs, design, tolerance=0.1)
    assert bp.validate_draws([sample(0, 0, rng) for _ in range(9000)], design, tolerance=0.1)


@pytest.mark.parametrize("inclusion", [[0.5, 0.5], [2e-5, 1], [0.4]])
def test_indices_that_look_like_a_mask_are_traced_as_indices(inclusion):
    def coins(weights, k, rng):
        return [item for item, chance in enumerate(inclusion) if rng.random() < chance]

    assert bp.assert_follows(coins, bp.Poisson(inclusion), tolerance=0.1).method == "exact"


def test_all_of_two_items_is_not_taken_for_a_mask_of_one():
    def forgets_to_cut(weights, k, rng):
        return rng.permutation(len(weights))

    with pytest.raises(bp.InputError, match="may be a mask"):
        bp.validate(forgets_to_cut, "uniform", weights=[1, 1], k=1)


def test_a_sampler_of_indices_is_never_read_as_masks_at_another_input():
    def sample(weights, k, rng):
        return rng.permutation(len(weights))[: 2 if len(weights) == 2 else k]

    report = bp.validate(sample, "uniform", inputs=[([1] * 5, 1), ([1, 1], 1)])
    assert "has 2 items, where 1" in report.reason


def test_options_are_named_in_the_signatures():
    for function in bp.validate, bp.assert_follows, bp.validate_draws, bp.validate_formula:
        parameters = signature(function).parameters
        assert parameters["allow"].annotation is float
        assert not any(one.kind is one.VAR_KEYWORD for one in parameters.values())


def test_refusing_a_generator_does_not_count_as_refusing_an_invalid_input():
    def lax(weights, k, rng):
        return rng.rand(len(weights)).argsort()[:k]

    report = bp.validate(lax, "successive", weights=[0, 1, 0], k=2, extreme=True)
    assert report.finding.kind == "accepted"


def test_no_verdict_rests_on_whose_randint_it_is():
    check = partial(bp.validate, claim="uniform", weights=np.ones(4), k=1, tolerance=0.1)

    def of_python(weights, k, rng):
        return [rng.randint(0, 3)]

    with pytest.raises(bp.InputError, match="Say which"):
        check(of_python)
    assert check(bp.Sampler(of_python, rng="python"))
    assert "was given a RandomState" in check(lambda weights, k, rng: [rng.randint(0, 4)]).reason
    assert check(lambda weights, k, rng: rng.randint(0, 3, size=1)).verdict == "fail"


def test_each_call_has_its_own_copy_of_many_equal_weights(monkeypatch):
    monkeypatch.setattr("batchproof.kinds.batches.copies.MAPPED_FROM", 4)
    kept = []

    def sample(weights, k, rng):
        assert weights.tolist() == [1] * 5
        weights[:] = len(kept)
        kept.append(weights)
        return rng.permutation(5)[:k]

    bp.assert_follows(sample, "uniform", n=5, k=2, tolerance=0.1, trace=False)
    assert [weights[0] for weights in kept] == list(range(len(kept)))
