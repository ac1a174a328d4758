"""What a run reads from the interpreter, whose layout differs between Python's versions."""

import numpy as np
import pytest

import batchproof as bp
from batchproof.calling.watch import SourceWatch
from batchproof.tracing import Tracer


def test_every_number_in_the_source_is_found_in_its_order():
    def sample(items):
        if len(items) == 37:
            return items[11:23]
        return items * 1000 if len(items) in (41, 43) else [0.25]

    with (watch := SourceWatch()).watching(is_new_input=True):
        sample([])
    assert watch.constants == [37, 11, 23, 41, 43, 1000, 0.25]


def test_a_seeded_generator_is_traced_in_code_that_has_run_often():
    def flip(rng):
        legacy = np.random.RandomState(rng.integers(2**31))
        modern = np.random.Generator(np.random.PCG64(rng.integers(2**31)))
        return (int(legacy.random() < 0.3), int(modern.random() < 1))

    rng = np.random.default_rng(0)
    for _ in range(100):  # after which Python has specialised its lookups
        flip(rng)
    trace = Tracer().trace(flip, {}, rng, paths=10)
    assert trace.masses == pytest.approx({(0, 1): 0.7, (1, 1): 0.3})


def test_an_annotation_may_name_what_is_not_imported():
    def sample(weights: Unknown, k: int, rng: Unknown) -> Unknown:  # noqa: F821
        return rng.choice(len(weights), k, replace=False)

    assert bp.validate(sample, bp.Uniform(3, 2), tolerance=0.2)
