"""What the tracer refuses, and what it leaves as it was."""

import copy
import math
import os
import pickle
import random
import secrets
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from types import ModuleType

import numba
import numpy as np
import pytest

from batchproof import tracing
from batchproof.tracing import Tracer, Untraceable
from batchproof.tracing.replacing import NumPyRandom

# ruff: noqa: NPY002

TRACER = Tracer()
FAIR = {(0,): 0.5, (1,): 0.5}


def trace(sample, names=None, tracer=TRACER):
    def call(rng):
        try:
            return (int(sample(rng)),)
        except Exception:
            return None

    return tracer.trace(call, {} if names is None else names, np.random.default_rng(0), 3000)


def coin(rng):
    return rng.integers(2)


def coin_after(action):
    """A fair coin, which ignores what the action gives."""

    def sample(rng):
        action(rng)
        return coin(rng)

    return sample


def on_another_thread(function, *arguments):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def test_mass_that_raises_is_untraced():
    found = trace(lambda rng: 6 // int(rng.integers(4)))
    assert found.masses == {(6,): 0.25, (3,): 0.25, (2,): 0.25}
    assert found.untraced == 0.25


def test_a_sampler_that_mostly_raises_is_told_so():
    with pytest.raises(Untraceable, match="calls raise"):
        trace(lambda rng: 1 // int(rng.random() < 0.4))


def test_a_small_trace_takes_few_calls():
    calls = count()
    assert trace(coin_after(lambda rng: next(calls))).masses == FAIR
    assert next(calls) < 200


def test_keys_may_be_compared_with_one_of_themselves():
    def lowest(rng):
        keys = rng.random(2)
        return np.flatnonzero(keys <= keys.min())[0]

    assert trace(lowest).masses == FAIR


OWN = {"numpy": np.random.default_rng(0), "python": random.Random(0), "bits": np.random.SFC64(0)}
REFUSED = {
    "bit generator": (lambda rng: rng.bit_generator.state, "bit generator"),
    "unbound method": (lambda rng: np.random.Generator.random(rng), "sight"),
    "copy": (copy.copy, "copies"),
    "deep copy": (copy.deepcopy, "copies"),
    "pickle": (pickle.dumps, "copies"),
    "getstate": (lambda rng: random.getstate(), "state"),
    "setstate": (lambda rng, state=random.getstate(): random.setstate(state), "state"),  # noqa: B008
    "get_state": (lambda rng: np.random.get_state(), "state"),
    "seed": (lambda rng: np.random.seed(0), "start from a seed"),
    "normal": (lambda rng: np.random.normal(), "sight"),
    "unshuffled choice": (lambda rng: rng.choice(3, 2, False, shuffle=False), "calls choice"),
    "shuffled bytes": (lambda rng: rng.shuffle(bytearray(2)), "neither a list"),
    "bounds": (lambda rng: rng.integers(-1.5, 2), "not whole"),
    "float32": (lambda rng: rng.random(dtype=np.float32), "float32"),
    "large integer": (lambda rng: rng.choice(10**12), "large integer"),
    "large array": (lambda rng: rng.random(5000), "too many numbers"),
    "large order": (lambda rng: rng.permutation(12), "too many paths"),
    "endless picks": (lambda rng: [rng.integers(1) for _ in range(3000)], "too many random"),
    "==": (lambda rng: rng.random() == 0.5, "equality"),
    "hash": (lambda rng: {rng.random()}, "equality"),
    "bool": (lambda rng: bool(rng.random()), "equality"),
    "text": (lambda rng: f"{rng.random():.2f}", "into text"),
    "no ufunc": (lambda rng: np.isnan(rng.random(2)), "a traced call raises"),
    "zero division": (lambda rng: random.expovariate(0), "a replay raises"),
    "guarded power": (lambda rng: math.log(rng.random() ** 100 + 1e-20), "cannot follow"),
    "coarse": (lambda rng: 1e17 + rng.random() <= 1e17, "rounding"),
    "underflow": (lambda rng: rng.random() * 1e-200 * 1e-200, "rounding"),
    "urandom": (lambda rng: os.urandom(1), "entropy"),
    "secrets": (lambda rng: secrets.token_bytes(1), "entropy"),
    "SystemRandom": (lambda rng: random.SystemRandom().random(), "entropy"),
    "uuid4": (lambda rng: uuid.uuid4(), "entropy"),
    "default_rng": (lambda rng: np.random.default_rng(), "entropy"),
    "Random": (lambda rng: random.Random(), "entropy"),
    "own generator": (lambda rng: OWN["numpy"].random(), "is not traced"),
    "own spawn": (lambda rng: OWN["numpy"].spawn(1), "is not traced"),
    "own Random": (lambda rng: OWN["python"].random(), "is not traced"),
    "own bits": (lambda rng: OWN["bits"].random_raw(), "is not traced"),
    "thread, generator": (lambda rng: on_another_thread(rng.random), "sight"),
    "thread, global": (lambda rng: on_another_thread(random.random), "sight"),
    "thread, entropy": (lambda rng: on_another_thread(os.urandom, 1), "entropy"),
    "thread, number": (lambda rng: on_another_thread(abs, rng.random()), "outside the call"),
}


@pytest.mark.parametrize(("action", "reason"), REFUSED.values(), ids=REFUSED)
def test_what_cannot_be_followed_gives_no_trace_even_on_a_rare_path(action, reason):
    rarity = 1 if reason == "too many paths" else 1e-3
    with pytest.raises(Untraceable, match=reason):
        trace(coin_after(lambda rng: rng.random() < rarity and action(rng)))


def test_entropy_is_noticed_under_any_name(monkeypatch):
    helper = ModuleType("helper")
    helper.read = read = os.urandom
    monkeypatch.setitem(sys.modules, "helper", helper)
    with pytest.raises(Untraceable, match="entropy"):
        trace(coin_after(lambda rng: rng.random() < 1e-9 and helper.read(1)), tracer=Tracer())
    with pytest.raises(Untraceable, match="entropy"):
        trace(coin_after(lambda rng: read(1)))


def test_a_generator_that_is_newer_than_the_tracer_is_watched():
    assert trace(coin).masses == FAIR
    own = np.random.default_rng(0)
    with pytest.raises(Untraceable, match="is not traced"):
        trace(coin_after(lambda rng: own.random()))
    kept = []
    with pytest.raises(Untraceable, match="is not traced"):
        trace(coin_after(lambda rng: kept or kept.append(random.Random(0))))


def test_a_generator_of_pytorch_is_watched():
    torch = pytest.importorskip("torch")
    own = torch.Generator()
    with pytest.raises(Untraceable, match="is not traced"):
        trace(coin_after(lambda rng: own.seed()))
    with pytest.raises(Untraceable, match="start from a seed"):
        trace(coin_after(lambda rng: torch.randperm(2, generator=own)))


def test_a_generator_that_failed_to_be_built_is_harmless():
    half_built = np.random.PCG64.__new__(np.random.PCG64)
    assert trace(coin_after(lambda rng: half_built)).masses == FAIR


@pytest.mark.parametrize(
    "flip",
    [lambda rng, p: rng.choice(2, p=[p, 1 - p]), lambda rng, p: rng.random() < p],
    ids=["weights", "threshold"],
)
def test_chances_that_drift_give_no_trace(flip):
    calls = count()
    with pytest.raises(Untraceable, match="other chances"):
        trace(lambda rng: flip(rng, 0.5 + 1e-9 * next(calls)))


def test_a_pure_function_whose_replay_differs_is_not_accused_of_state():
    with pytest.raises(Untraceable, match=r"^a replay of the same .* gives another result$"):
        trace(lambda rng: isinstance(rng.random(), float))


@pytest.mark.parametrize("operation", [np.isnan, lambda keys: keys.astype(float)])
def test_a_loop_that_swallows_every_error_ends(operation):
    def stubborn(rng):
        while True:
            try:
                return operation(rng.random(2)).argmax()
            except BaseException:
                pass

    with pytest.raises(Untraceable):
        trace(stubborn)


def test_a_rejection_loop_that_swallows_every_error_is_traced():
    def stubborn(rng):
        while True:
            try:
                return [0, 1][random.randrange(3)]
            except BaseException:
                pass

    found = trace(stubborn)
    assert found.masses == pytest.approx(FAIR, abs=1e-12)


def test_a_postponed_call_is_not_run_to_its_end():
    ended = count()

    def rejection(rng):
        while (item := rng.integers(4)) == 0:
            pass
        next(ended)
        return item

    with pytest.raises(Untraceable):
        TRACER.trace(lambda rng: (rejection(rng),), {}, np.random.default_rng(0), 1)
    assert next(ended) == 0


def test_what_a_sampler_keeps_is_real_afterwards():
    kept = []
    with pytest.raises(Untraceable):
        trace(lambda rng: kept.extend([rng, rng.random(), rng.normal]) or kept[2](1))
    rng, number, _ = kept
    assert type(rng.random()) is float
    assert 0 <= float(number) == number + 0 < 1


def replaceable():
    owners = math, os, random, np.random, random.Random, random.shuffle.__self__
    names = [{name: id(value) for name, value in vars(owner).items()} for owner in owners]
    return names, type(np.random)


def test_imported_names_are_replaced_and_restored():
    names = {"draw": random.random, "log": math.log}
    found = trace(lambda rng: names["log"](names["draw"]()) < -1, names)
    assert found.masses[1,] == pytest.approx(math.exp(-1), rel=1e-12)
    assert names["draw"] is random.random
    assert names["log"] is math.log


def test_a_name_that_another_module_imported_is_replaced_too(monkeypatch):
    helper = ModuleType("helper")
    helper.draw = np.random.random
    monkeypatch.setitem(sys.modules, "helper", helper)
    assert trace(lambda rng: helper.draw() < 0.5, tracer=Tracer()).masses == FAIR
    assert helper.draw is np.random.random


def while_tracing(work):
    """What work() gives on another thread in the middle of a trace, and then that trace."""
    results = []

    def sample(rng):
        if not results:
            results.append(on_another_thread(work))
        return np.random.randint(2)

    try:
        found = trace(sample)
    except Untraceable:
        found = None
    return results[0], found


def test_another_thread_gets_the_real_functions():
    def work():
        random.seed(1)
        np.random.seed(1)
        numbers = random.random(), random.randrange(10**9), np.random.rand(), math.log(2)
        assert type(np.random.default_rng(0)) is np.random.Generator
        return numbers, len(os.urandom(3)), pickle.loads(pickle.dumps(math.exp))(0)

    assert while_tracing(work)[0] == work()


def test_another_thread_may_compile():
    def formula():
        return math.sqrt(4.0) + math.floor(np.random.random()) + math.floor(random.random())

    def work():
        return numba.njit(formula)()

    assert while_tracing(work)[0] == work() == 2


def test_a_trace_outlives_one_that_began_before_it():
    before = replaceable()
    began, first_is_over = threading.Event(), threading.Event()

    def second(rng):
        began.set()
        first_is_over.wait()
        return random.random() < 0.5

    def first(rng):
        if not futures:
            futures.append(pool.submit(trace, second))
            began.wait()
        return np.random.randint(2)

    futures = []
    with ThreadPoolExecutor(1) as pool:
        pool.submit(trace, coin).result()  # numba, if loaded, reads entropy once on each thread
        try:
            assert trace(first).masses == FAIR
        finally:
            first_is_over.set()
    assert futures[0].result().masses == FAIR
    assert replaceable() == before


class Deadline(BaseException):
    pass


def test_a_deadline_passes_through_and_leaves_nothing_replaced():
    """It strikes as each of the tracer's functions is entered, the first time and the second."""
    folder = str(Path(tracing.__file__).parent)

    def run(on_entry):
        def hook(frame, event, argument):
            if frame.f_code.co_filename.startswith(folder):
                on_entry(frame.f_code)

        previous = sys.gettrace()
        sys.settrace(hook)
        try:
            trace(lambda rng: math.log(random.random()) < -1 - np.random.randint(2))
        finally:
            sys.settrace(previous)

    def strike(target, entries):
        def on_entry(code):
            if code is target and not next(entries):
                raise Deadline

        return on_entry

    trace(coin)
    before, entered = replaceable(), []
    run(entered.append)
    for target in set(entered):
        for skipped in range(min(entered.count(target), 2)):
            with pytest.raises(Deadline):
                run(strike(target, count(-skipped)))
            assert replaceable() == before
            assert type(random.random()) is float


def test_a_lookup_survives_another_threads_ending_its_trace():
    """That gives the module its own class back, even once a lookup has begun."""
    assert type(np.random) is not NumPyRandom
    assert NumPyRandom.__getattribute__(np.random, "Generator") is np.random.Generator
