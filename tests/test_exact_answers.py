"""Answers from an independent brute force, as fractions."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import batchproof as bp

ANSWERS = json.loads(Path(__file__).with_name("exact_answers.json").read_text())
DESIGNS = {
    "uniform": bp.Uniform,
    "multinomial": bp.Multinomial,
    "successive": bp.Successive,
    "conditional_poisson": bp.ConditionalPoisson,
    "kdpp": bp.KDPP,
}


def numbers(value):
    if isinstance(value, list):
        return np.array([numbers(entry) for entry in value], dtype=object)
    return value if isinstance(value, int) else np.inf if value == "inf" else Fraction(value)


@pytest.mark.parametrize("known", [m for m in ANSWERS["moments"] if m["design"] in DESIGNS])
def test_moments_and_variance(known):
    design = DESIGNS[known["design"]](*map(numbers, known["params"].values()), known["k"])
    second, vectors, variance = (numbers(known[key]) for key in ("second", "vectors", "variance"))
    exact = bp.oracle.moments(design.law, exact=True)
    assert exact.first.tolist() == numbers(known["first"]).tolist()
    assert exact.second.tolist() == second.tolist()
    assert {type(entry) for entry in exact.second.flat} == {Fraction}
    assert bp.oracle.variance(design.law, vectors, exact=True) == variance
    for found in bp.oracle.moments(design.law), design.moments():
        assert_allclose(found.second, second.astype(float), rtol=0, atol=1e-12)
    assert bp.oracle.variance(design.law, vectors) == pytest.approx(variance, rel=1e-12)
    assert design.variance(vectors) == pytest.approx(variance, rel=1e-12)


@pytest.mark.parametrize("known", ANSWERS["capped"])
def test_capped_marginals(known):
    found = bp.capped_marginals(numbers(known["norms"]), known["k"])
    assert_allclose(found, numbers(known["marginals"]).astype(float), rtol=1e-15)
