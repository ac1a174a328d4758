"""A bare law is checked against its design's own draws, as the design itself would be."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import batchproof as bp
from batchproof import catalog
from batchproof.oracle.laws import UniformLaw

MATRIX = np.array([[1.0, 0, 1, 2], [0, 1, 1, 3]])
GIVEN = {"kernel": MATRIX.T @ MATRIX, "matrix": MATRIX}
DESIGNS = {
    entry.name: entry.build(GIVEN.get(entry.given, np.arange(1.0, 5)), 2)
    for entry in catalog.DESIGNS
} | {
    "features": bp.KDPP.from_features(MATRIX.T, 2),
    "table": bp.Table([[0, 1], [1, 2]], [0.25, 0.75], 3),
}


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_a_law_draws_as_its_design_does(design):
    found = bp.Claim.of(design.law).design
    assert type(found) is type(design)
    assert_array_equal(*(np.concatenate(one.sample(50, rng=0)) for one in (found, design)))


def test_a_law_with_masses_of_its_own_gets_no_other_laws_design():
    class Tilted(UniformLaw):
        def mass(self, batch):
            return 1 + batch[0]

    assert bp.Claim(np.full(2, 0.5), size=1, law=Tilted(2, 1)).design is None
