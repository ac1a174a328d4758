"""After a failure: which known law the sampler follows, and what that does to an estimate."""

from collections.abc import Iterable

import numpy as np

from batchproof.catalog import NAMED, Entry
from batchproof.claim import Claim
from batchproof.oracle import InputError

from .exact import Comparison
from .report import Fault, Moments
from .trial import Trial

ALPHA = 1e-3  # of wrongly ruling a law out, which costs only the hint


def followed(trials: Iterable[Trial]) -> Entry | None:
    """The named law that the sampler meets on all these inputs: a whole law if there is one."""
    scores: dict[str, float] | None = None
    for trial in trials:
        if scores is None:
            kinds = {"kernel", "matrix"} if trial.case.weights.ndim == 2 else {"weights", "ones"}
            scores = {name: 0 for name, entry in NAMED.items() if entry.given in kinds}
            scores.pop(trial.entry.name, None)
        met = _met(trial, _claims(scores, trial))
        scores = {name: scores[name] + score for name, score in met.items()}
        if not scores:
            return None
    # Rounded, so that laws which agree on these inputs tie, and the plainer one is named.
    return NAMED[max(scores, key=lambda name: round(scores[name], 6))] if scores else None


def _claims(names: Iterable[str], trial: Trial) -> dict[str, Claim]:
    claims = {}
    for name in names:
        try:
            claims[name] = NAMED[name].claim(trial.case.weights, trial.case.k)
        except InputError:
            continue
    return claims


def _met(trial: Trial, claims: dict[str, Claim]) -> dict[str, float]:
    """The claims that the sampler meets here, each with a score of how well."""
    allow, tolerance = trial.options.allow, trial.options.tolerance
    if trial.comparison and trial.comparison.trace.untraced < allow:
        trace = trial.comparison.trace
        met = [
            name for name, claim in claims.items() if not Comparison(trace, claim).finding(allow)
        ]
        return {name: 0 if claims[name].law else -np.inf for name in met}
    rivals = {name: trial.subject.evidence(claim, ALPHA, allow) for name, claim in claims.items()}
    while not all(evidence.is_within(tolerance) for evidence in rivals.values()):
        first = next(iter(rivals.values()))
        if first.draws > 4 * max(evidence.draws_needed(tolerance) for evidence in rivals.values()):
            break
        draws = trial.draw(max(first.draws // 2, 250))
        for name, evidence in list(rivals.items()):
            try:
                evidence.add(draws)
            except Fault:
                del rivals[name]
    return {
        name: rival.log_likelihood for name, rival in rivals.items() if rival.is_within(tolerance)
    }


def bias(moments: Moments) -> str | None:
    """The estimate gives item i the weight seen / due, where it should give 1."""
    live = np.flatnonzero(moments.due > 0)
    errors = moments.seen[live] / moments.due[live] - 1
    due = moments.due[live]
    spread = np.sqrt(np.where(due.max() <= 1, 1 - np.minimum(due, 1), 1) / due)
    noise = 4 * spread / np.sqrt(moments.draws) if moments.draws else 1e-12
    errors[abs(errors) <= noise] = 0
    ends = [index for index in (errors.argmax(), errors.argmin()) if errors[index]]
    parts = [
        f"item {live[i]} {100 * abs(errors[i]):.3g}% too {'much' if errors[i] > 0 else 'little'}"
        for i in ends
    ]
    source = f" (from {moments.draws:,} draws)" if moments.draws else ""
    return (
        f"an estimate that assumes the claim counts {' and '.join(parts)}{source}"
        if parts
        else None
    )
