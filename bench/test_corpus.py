"""How many of a corpus of wrong samplers a default run catches, and in how many calls."""

import numpy as np
import pytest
from corpus import held_out_faults, open_faults

import batchproof as bp

SETS = {"open": open_faults.FAULTS, "held out": held_out_faults.FAULTS}
TWINS = list(dict.fromkeys(fault[1:] for faults in SETS.values() for fault in faults))


def judged(sample, claim):
    return bp.validate(sample, claim, seconds=600)


@pytest.mark.parametrize(
    "faults",
    [
        pytest.param(SETS["open"][:3], id="three"),
        *(pytest.param(faults, id=name, marks=pytest.mark.slow) for name, faults in SETS.items()),
    ],
)
def test_faults_caught(benchmark, faults):
    reports = benchmark.pedantic(lambda: [judged(w, claim) for w, _, claim in faults], rounds=1)
    assert {report.verdict for report in reports} == {"fail"}
    calls = np.median([report.calls for report in reports])
    note = f"all {len(faults)} caught, in a median of {calls:,.0f} calls"
    benchmark.extra_info.update(size=len(faults), per=len(faults), note=note)


@pytest.mark.slow
def test_no_twin_fails(benchmark):
    reports = benchmark.pedantic(lambda: [judged(*twin) for twin in TWINS], rounds=1)
    assert [report for report in reports if not report] == []
    note = f"all {len(TWINS)} pass, in at most {max(report.calls for report in reports):,} calls"
    benchmark.extra_info.update(size=len(TWINS), per=len(TWINS), note=note)
