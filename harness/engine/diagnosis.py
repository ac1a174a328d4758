"""Which named law a sampler does follow, once it has failed its claim."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from batchproof.catalog import NAMED
from batchproof.checks.check import ROUNDING, Check
from batchproof.checks.observations import Batches
from batchproof.checks.outcomes import WholeBatches
from batchproof.checks.rules import WellFormed
from batchproof.claims.checklist import Terms
from batchproof.findings import Fault, Unchecked
from batchproof.oracle import InputError

from .budget import Budget
from .confirming import trace
from .evidence import Evidence
from .exact import MAX_TRACED_ITEMS, ExactLaw
from .trial import Trial

ALPHA = 1e-3  # of wrongly ruling a law out, which costs only the hint
# Findings that no other law of batches would mend.
BEYOND_LAWS = {"exception", "accepted", "not held", "dependence", "order", "required"}
BEYOND_LAWS |= {"reported", "factor"}


def followed(trials: list[Trial]) -> str | None:
    """The named law that the sampler meets on all these inputs: a whole law if there is one."""
    first = trials[0]
    kinds = {"kernel", "matrix"} if first.scenario.weights.ndim == 2 else {"weights", "ones"}
    scores = {name: 0.0 for name, entry in NAMED.items() if entry.given in kinds}
    scores.pop(first.session.entry.name, None)
    for trial in trials:
        if trial is not first and not (
            trial.scenario.k > 1 and trial.scenario.n <= MAX_TRACED_ITEMS
        ):
            continue
        if trial.status == "unchecked" and not trial.draws:
            trial.screen()
            trace(trial)
        if trial.status != "unsupported":
            met = _met(trial, _checks(scores, trial))
            scores = {name: scores[name] + score for name, score in met.items()}
        if not scores:
            return None
    # Rounded, so that laws which agree on these inputs tie, and the plainer one is named.
    return max(scores, key=lambda name: round(scores[name], 6))


def _checks(names: Iterable[str], trial: Trial) -> dict[str, list[Check]]:
    session, scenario = trial.session, trial.scenario
    terms = Terms(
        allow=session.options.allow + ROUNDING,
        alpha=ALPHA,
        rng=trial.feed.stream.aside().rng,
        in_epochs=session.subject.in_epochs,
    )
    checks = {}
    for name in names:
        with suppress(InputError, Unchecked), trial.feed.watched("claiming"):
            checks[name] = NAMED[name].checks(
                NAMED[name].claim(scenario.weights, scenario.k), terms
            )
    return checks


def _met(trial: Trial, rivals: dict[str, list[Check]]) -> dict[str, float]:
    """The claims that the sampler meets here, each with a score of how well."""
    allow, tolerance = trial.session.options.allow, trial.session.options.tolerance
    law = None if isinstance(trial.gaps, str) else trial.gaps.law
    if law and law.untraced < allow and law.is_borne_out(trial.lots):
        met = {name: checks for name, checks in rivals.items() if _is_met(law, checks, allow)}
        return {name: 0 if _outcomes(checks) else -np.inf for name, checks in met.items()}
    standing = {name: Evidence(checks, Budget(ALPHA)) for name, checks in rivals.items()}
    draws, lots = 0, _lots(trial)

    def is_open(evidence: Evidence) -> bool:
        if draws < trial.draws:  # the draws that failed the claim must not fail its rival
            return True
        return not evidence.is_within(tolerance) and draws < 4 * evidence.draws_needed(tolerance)

    while any(map(is_open, standing.values())) and (lot := next(lots, None)):
        draws += lot.count
        for name, evidence in list(standing.items()):
            try:
                evidence.add(lot)
            except Fault:
                del standing[name]
    return {
        name: _log_likelihood(evidence.checks)
        for name, evidence in standing.items()
        if evidence.is_within(tolerance)
    }


def _lots(trial: Trial) -> Iterator[Batches]:
    """The draws that were made, then new ones."""
    yield from trial.lots
    draws = trial.draws
    while not trial.feed.source.supply:
        yield (lot := trial.feed.read(trial.feed.results(max(draws // 2, 250))))
        draws += lot.count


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
