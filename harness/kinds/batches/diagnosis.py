"""Which named law a sampler does follow, once it has failed its claim."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np

from batchproof.catalog import NAMED
from batchproof.checks.check import Check
from batchproof.checks.observations import Batches
from batchproof.checks.outcomes import WholeBatches
from batchproof.checks.rules import WellFormed
from batchproof.engine.budget import Budget
from batchproof.engine.evidence import Evidence
from batchproof.engine.trial import Trial
from batchproof.exact.law import ExactLaw
from batchproof.findings import Fault, Flaw, Unchecked
from batchproof.oracle import InputError

if TYPE_CHECKING:
    from .case import BatchCase

ALPHA = 1e-3  # of wrongly ruling a law out, which costs only the hint
# Findings that no other law of batches would mend.
BEYOND_LAWS = {Flaw.EXCEPTION, Flaw.ACCEPTED, Flaw.NOT_HELD, Flaw.DEPENDENCE, Flaw.ORDER}
BEYOND_LAWS |= {Flaw.REQUIRED, Flaw.REPORTED, Flaw.FACTOR}


def followed(trials: list[Trial]) -> str | None:
    """The named law that the sampler meets on all these inputs: a whole law if there is one."""
    first = _case(trials[0])
    kinds = {"kernel", "matrix"} if first.scenario.weights.ndim == 2 else {"weights", "ones"}
    scores = {name: 0.0 for name, entry in NAMED.items() if entry.given in kinds}
    scores.pop(first.entry.name, None)
    for trial in trials:
        case = _case(trial)
        if case is not first and not (case.scenario.k > 1 and case.keeps_draws):
            continue
        if trial.status == "unchecked" and not trial.draws:
            trial.screen()
            trial.trace()
        if trial.status != "unsupported":
            met = _met(trial, _checks(scores, case))
            scores = {name: scores[name] + score for name, score in met.items()}
        if not scores:
            return None
    # Rounded, so that laws which agree on these inputs tie, and the plainer one is named.
    return max(scores, key=lambda name: round(scores[name], 6))


def _case(trial: Trial) -> BatchCase:
    return cast("BatchCase", trial.case)


def _checks(names: Iterable[str], case: BatchCase) -> dict[str, list[Check]]:
    terms, checks = replace(case.terms(ALPHA), core=True, groups=None), {}
    for name in names:
        with suppress(InputError, Unchecked), case.feed.watched("claiming"):
            claim = NAMED[name].claim(case.scenario.weights, case.scenario.k)
            checks[name] = case.checklist(NAMED[name], claim, terms)
    return checks


def _met(trial: Trial, rivals: dict[str, list[Check]]) -> dict[str, float]:
    """The claims that the sampler meets here, each with a score of how well."""
    allow, tolerance = trial.session.options.allow, trial.session.options.tolerance
    law = trial.gaps and trial.gaps.law
    if law and law.untraced < allow and law.is_borne_out(trial.chunks):
        met = {name: checks for name, checks in rivals.items() if _is_met(law, checks, allow)}
        return {name: 0 if _outcomes(checks) else -np.inf for name, checks in met.items()}
    standing = {name: Evidence(checks, Budget(ALPHA)) for name, checks in rivals.items()}
    draws, chunks = 0, _chunks(trial)

    def is_open(evidence: Evidence) -> bool:
        if draws < trial.draws:  # the draws that failed the claim must not fail its rival
            return True
        return not evidence.is_within(tolerance) and draws < 4 * evidence.draws_needed(tolerance)

    while any(map(is_open, standing.values())) and (chunk := next(chunks, None)):
        draws += chunk.count
        for name, evidence in list(standing.items()):
            try:
                evidence.add(chunk)
            except Fault:
                del standing[name]
    return {
        name: _log_likelihood(evidence.checks)
        for name, evidence in standing.items()
        if evidence.is_within(tolerance)
    }


def _chunks(trial: Trial) -> Iterator[Batches]:
    """The draws that were made, then new ones."""
    yield from trial.chunks
    draws = trial.draws
    while not trial.has_fixed_draws:
        yield (chunk := trial.case.read(trial.feed.results(max(draws // 2, 250))))
        draws += chunk.count


def _is_met(law: ExactLaw, checks: list[Check], allow: float) -> bool:
    # Rounding leaves slivers of mass on outcomes that no real draw gives.
    assert law.batches.masses is not None
    likely = law.batches.only(law.batches.masses > allow)
    try:
        for check in checks:
            if isinstance(check, WellFormed):
                check.add(likely)
    except Fault:
        return False
    return law.gaps(checks).finding(allow) is None


def _outcomes(checks: list[Check]) -> WholeBatches | None:
    return next((check for check in checks if isinstance(check, WholeBatches)), None)


def _log_likelihood(checks: list[Check]) -> float:
    """Of the draws under the whole law, if one is claimed."""
    if not (outcomes := _outcomes(checks)):
        return -np.inf
    return float(outcomes.sums @ np.log(outcomes.expected + outcomes.allow))
