"""The default search catches every wrong sampler of the corpus, and passes every right twin."""

import pytest
from corpus import held_out_faults, open_faults

import batchproof as bp

pytestmark = pytest.mark.slow

FAULTS = open_faults.FAULTS + held_out_faults.FAULTS
TWINS = list(dict.fromkeys((twin, claim) for _, twin, claim in FAULTS))


def name(value):
    return getattr(value, "__name__", None)


@pytest.mark.parametrize(("wrong", "claim"), [(one[0], one[2]) for one in FAULTS], ids=name)
def test_the_fault_is_caught(wrong, claim):
    assert bp.validate(wrong, claim).verdict == "fail"


@pytest.mark.parametrize(("twin", "claim"), TWINS, ids=name)
def test_the_twin_passes(twin, claim):
    bp.assert_follows(twin, claim)
