"""How alpha is divided, and the evidence at which a sampler fails."""

import numpy as np
import pytest
from checks.tiny import batches, close, fault, fed, in_units
from scipy.stats import binom

from batchproof import effort
from batchproof.checks.check import Limit, Statistic, View
from batchproof.checks.moments import Items
from batchproof.checks.rules import WellFormed
from batchproof.engine.budget import Budget
from batchproof.engine.evidence import Evidence
from batchproof.findings import Finding

CHUNK = batches([[0], [1]], 2)
NOTHING = View("nowhere", lambda chunk: chunk.only(slice(0)))


class Given(Statistic):
    kind = "given"

    def __init__(self, e_values, **attributes):
        self.logs, self.chunks = np.log(e_values), []
        vars(self).update(attributes)

    def add(self, batches):
        self.chunks.append(batches)

    def evidence(self):
        return self.logs

    def finding(self, index):
        return Finding(self.kind, f"quantity {index}")


class Fixed(Limit):
    def __init__(self, error, **attributes):
        self.error, self.limited = error, "an error"
        vars(self).update(attributes)

    def add(self, batches):
        pass

    def is_within(self, tolerance):
        return self.error <= tolerance

    def draws_needed(self, tolerance):
        return round(100 * self.error / tolerance)


def test_parts_are_fractions_of_the_whole_and_never_more_than_it():
    budget = Budget(0.2)
    assert [budget.take(0.25).alpha, budget.take(0.5).alpha] == close([0.05, 0.1])
    for fraction in 0, -0.1, 0.25 + 1e-9:
        with pytest.raises(RuntimeError, match=r"0\.25 is left"):
            budget.take(fraction)
    assert budget.rest().alpha == close(0.05)
    with pytest.raises(RuntimeError):
        budget.take(1e-9)


def test_rounding_does_not_refuse_the_last_of_equal_parts():
    for count in range(1, 30):
        budget = Budget(1)
        assert sum(budget.take(1 / count).alpha for _ in range(count)) == close(1)


def test_a_series_uses_up_the_budget_and_no_more():
    budget = Budget(0.2)
    parts = np.array([budget.next().alpha for _ in range(2000)])
    assert (np.diff(parts) < 0).all()
    assert 0.99 * 0.2 < parts.sum() < 0.2


def test_a_check_fails_just_where_an_e_value_passes_its_part_of_alpha():
    def evidence(e_value):
        rule = WellFormed(np.ones(2, bool), 1, 1, distinct=True)
        return Evidence([Given([1], share=3), rule, Given([1, e_value, 1, 1, 1])], Budget(0.01))

    needed = 5 * 4 / 0.01  # five quantities share a quarter of alpha
    near = fed(evidence(0.999 * needed), CHUNK)
    assert [alpha for _, alpha in near.levels] == close([0.0075, 0.0025])
    assert near.strongest == close(np.log(0.999 * 400))
    assert near.nearness == close(np.log(0.999 * 400) / np.log(400))
    assert not near.suspected(near.strongest, np.inf)
    assert (
        near.suspected(0, np.inf) == fault(evidence(1.001 * needed).add, CHUNK).text == "quantity 1"
    )


def test_each_look_starts_afresh_and_points_to_the_strongest():
    checks = [Given([2]), Given([1, 40]), Given([3])]
    evidence = Evidence(checks, Budget(0.003))
    assert (evidence.suspected(-1e9, -1e9), evidence.nearness, evidence.suspicion) == (
        "",
        -np.inf,
        -np.inf,
    )
    assert fed(evidence, CHUNK).pointer == (checks[1], 1)
    assert [evidence.suspicion, evidence.nearness] == close(
        np.log(20) / np.array([1, np.log(1000)])
    )
    checks[1].logs, checks[0].suspicion = np.zeros(2), lambda: 7.0
    assert fed(evidence, CHUNK).pointer == (checks[2], 0)
    assert (evidence.strongest, evidence.suspicion) == (close(np.log(3)), 7)


def test_a_check_sees_its_view_and_its_finding_says_where():
    rest = View("", lambda chunk: chunk.only(slice(1, None)))
    second = View("the second", lambda chunk: chunk.only(slice(1)), within=rest, unit="epochs")
    checks = [Given([1e9], view=NOTHING), *(Given([1], view=v) for v in (second, second, rest))]
    evidence = fed(Evidence(checks, Budget(0.01)), batches([[0], [1], [2]], 3))
    assert (checks[0].chunks, evidence.of_kind(Given), evidence.of_kind(Fixed)) == (
        [],
        checks[1:],
        [],
    )
    assert checks[1].chunks[0] is checks[2].chunks[0]
    assert [check.chunks[0].rows.tolist() for check in checks[2:]] == [[[1]], [[1], [2]]]
    checks[1].logs = np.array([20.0])
    due = Finding("given", "quantity 0", place="the second", unit="epochs")
    assert evidence.suspected(-1, np.inf) == due.text
    assert fault(evidence.add, CHUNK) == due


def test_a_pass_needs_every_limit_to_be_fed_and_met():
    checks = [Fixed(0.02), Fixed(0.05), Fixed(0.9, is_needed=False), Given([1])]
    evidence = fed(Evidence(checks, Budget(0.01)), CHUNK)
    assert (evidence.is_within(0.05), evidence.is_within(0.049)) == (True, False)
    assert 0.05 <= evidence.bound(0.01) < 0.05 * 1.08
    assert evidence.draws_needed(0.01) == 500
    assert Fixed(5).bound(0.01) == 1
    unfed = fed(Evidence([Fixed(0.02), Fixed(0.02, view=NOTHING)], Budget(0.01)), CHUNK)
    assert (unfed.is_within(0.5), unfed.bound(0.5)) == (False, 1)
    free = fed(Evidence([Given([1])], Budget(0.01)), CHUNK)
    assert (free.bound(0.1), free.draws_needed(0.1)) == (None, 0)


def test_the_last_look_shares_its_alpha_among_the_checks_that_are_binomial():
    def evidence(chunk):
        checks = [Items(np.array([chance]), max_count, "", 0) for chance, max_count in claims]
        return fed(Evidence(checks, Budget(1e-30)), chunk)

    claims, lists = [(0.8, 1), (0.5, 1), (0.1, 2)], [[0]] * 17 + [[]] * 3
    needed = 2 * 2 * binom.sf(16, 20, 0.5)  # two checks, and two sides
    evidence(batches(lists, 1)).last_look(Budget(0.999 * needed))
    found = fault(evidence(batches(lists, 1)).last_look, Budget(1.001 * needed))
    assert found.text == "The inclusion of item 0 is 0.85 over 20 draws, where 0.5 is expected."
    evidence(in_units(lists, 1, [1] * 20)).last_look(Budget(0.5))


@pytest.mark.parametrize(("k", "width"), [(2, 0), (2, 500), (100, 0)])
def test_a_lot_fills_the_memory_that_it_may_and_no_more(k, width):
    evidence = Evidence([Given([1], width=width)], Budget(0.01))
    assert evidence.largest_chunk == effort.CHUNK_CELLS // max(width, 32)
    evidence.add(in_units([[0] * k] * 6, 1, [3, 3]))
    assert (
        0.99 * effort.CHUNK_CELLS
        < evidence.largest_chunk * 3 * max(k, width, 32)
        <= effort.CHUNK_CELLS
    )
    assert isinstance(evidence.largest_chunk, int)
    assert (
        fed(Evidence([Given([1], width=2 * effort.CHUNK_CELLS)], Budget(0.01)), CHUNK).largest_chunk
        == 1
    )
