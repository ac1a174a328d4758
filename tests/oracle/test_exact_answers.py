"""Answers from an independent brute force, as fractions."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from proofs import check_proof

import batchproof as bp

ANSWERS = json.loads(Path(__file__).with_name("exact_answers.json").read_text())
DESIGNS = {
    "uniform": bp.Uniform,
    "multinomial": bp.Multinomial,
    "successive": bp.Successive,
    "conditional_poisson": bp.ConditionalPoisson,
    "kdpp": bp.KDPP,
    "dual_volume": bp.DualVolume,
}


def numbers(value):
    if isinstance(value, list):
        return np.array([numbers(entry) for entry in value], dtype=object)
    return value if isinstance(value, int) else np.inf if value == "inf" else Fraction(value)


@pytest.mark.parametrize("known", ANSWERS["moments"])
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


@pytest.mark.parametrize("known", ANSWERS["safe"])
def test_safe_sampling(known):
    box = [numbers(known[side]) for side in ("lower", "upper", "smoothness")]
    safe, due = bp.safe_sampling(*box), numbers(known["probabilities"])
    assert_allclose(safe.probabilities, due.astype(float), rtol=1e-14)
    assert safe.value == pytest.approx(numbers(known["value"]), rel=1e-14)
    assert bp.oracle.worst_case(due, *box) == numbers(known["value"])


@pytest.mark.parametrize("known", ANSWERS["feasibility"], ids=lambda known: known["note"])
@pytest.mark.parametrize("kind", [object, float])
def test_feasibility(known, kind):
    first, second = (numbers(known[key]).astype(kind) for key in ("first", "second"))
    answer = bp.oracle.feasibility(first, second, k=known["k"], replace=known["replacement"])
    assert answer.feasible == known["feasible"]
    check_proof(answer, first, second, known["k"], known["replacement"])
