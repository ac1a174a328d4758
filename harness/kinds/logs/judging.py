"""The verdict on a log. Where it can be read in several ways, a fail needs every one to fail."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from batchproof.calling.conventions import require_a_rule
from batchproof.claims.claim import Claim
from batchproof.claims.entry import Entry
from batchproof.engine import verdict
from batchproof.engine.protocol import Kind
from batchproof.engine.session import Session
from batchproof.files import Hints
from batchproof.findings import Flaw, Unsupported
from batchproof.impls import Design
from batchproof.kinds.batches.saved import SavedBatches
from batchproof.kinds.batches.search.inputs import require_feasible
from batchproof.kinds.epochs.claims import NAMED, Passes, WholeEpochs
from batchproof.kinds.epochs.mixtures import Blend
from batchproof.kinds.epochs.others import others_to_try
from batchproof.kinds.names import lookup
from batchproof.oracle import InputError, Law, inputs
from batchproof.oracle.values import Floats, Indices
from batchproof.report import Report

from . import laws
from .buckets import MAX_LISTED, Buckets, items_for_a_pass
from .cuts import Inference, stated_cut
from .log import Log
from .mixtures import LoggedMixture
from .outline import Outline
from .passes import LoggedPasses
from .sources import NotIndices, as_log, is_a_path, is_a_table, listed_draws

LARGEST_N = 10**11


@dataclass(frozen=True, kw_only=True)
class Stated:
    """What the user says of a log, beside the claim. `validate_draws` describes each."""

    weights: Any
    n: int | None
    k: int | None
    epoch: int | None
    ranks: int | None
    columns: dict[str, str] | None
    groups: Any
    require: Callable[[Indices], object] | None


def judged_log(draws: Any, claim: Any, stated: Stated, session: Session) -> Report:
    require_a_rule(stated.require)
    entry, weights, n, k = _claimed(claim, stated)
    if not (isinstance(draws, Log | Mapping) or is_a_path(draws) or is_a_table(draws)):
        draws = listed_draws(draws)
    hints = Hints(columns=stated.columns or {})
    is_a_law = not isinstance(entry, WholeEpochs | Blend)
    try:
        log = as_log(draws, hints, ranks=stated.ranks, n=n, k=k)
        log = log.of_indices(n, size=(k or 1) if is_a_law else n)
    except NotIndices:
        if not is_a_law or stated.ranks or k is None:
            raise
        log = None
    if log and isinstance(entry, WholeEpochs | Blend):
        if stated.groups is not None:
            entry.require_groups()
        if isinstance(entry, WholeEpochs):
            return _under_passes(log, entry.passes, n, k, stated, session)
        return _unless_all_fail([LoggedMixture(entry.mixture, log, stated.require)], session, log)
    if not log or entry.reports_values:  # the draws themselves then have more than a log keeps
        law = _law(entry, weights, n, k, log, stated, session)
        return verdict.judged(law.kind(SavedBatches(draws)), session)
    # The sampler may have drawn each part of a step as a batch, or the whole step.
    logs = [log] if log.parts is None else [log.divided(log.parts), log]
    fails = []
    for one in [one for one in logs if one.sizes.max() == k] or logs:
        law = _law(entry, weights, n, k, one, stated, session)
        if (report := _under_a_law(one, law, stated, session)).verdict != "fail":
            return report
        fails.append(report)
    return fails[0]


def _under_a_law(log: Log, law: laws.Claimed, stated: Stated, session: Session) -> Report:
    readings = laws.Readings(log, law, stated.epoch)
    report = _unless_all_fail(readings, session, log)
    if report.verdict == "inconclusive" and not report.inputs[0].suspected and readings.may_pool:
        return verdict.judged(readings.pooled(), session) or report
    return report


def _claimed(claim: Any, stated: Stated) -> tuple[Entry, Floats | None, int, int | None]:
    """The claim, its weights unless only their number is given, n and k."""
    if isinstance(claim, Design | Claim | Law):
        entry = Entry(type(claim).__name__, lambda weights, k: claim)  # type: ignore[arg-type, return-value]
        k = claim.size if isinstance(claim, Claim) else claim.k
        return entry, np.ones(claim.n), claim.n, k or 1
    entry, k = lookup(claim), None if stated.k is None else inputs.whole(stated.k, "k")
    if isinstance(entry, Blend):
        n = len(entry.mixture.sources)
        if stated.n not in (None, n):
            raise InputError(f"n is {stated.n:,}, but the mixture labels {n:,}. Leave out n.")
        return entry, None, n, k
    if (stated.weights is None) == (stated.n is None):
        raise InputError(
            "With a named claim, give either n= for so many items of equal weight, or weights=. "
            "Or give a design as the claim."
        )
    if stated.weights is not None:
        return entry, (weights := entry.read(stated.weights)), weights.shape[-1], k
    if (n := inputs.whole(stated.n, "n")) > LARGEST_N:
        raise InputError(f"n is {n:,}, above the limit of {LARGEST_N:,}. Check it.")
    return entry, None, n, k


def _law(
    entry: Entry,
    weights: Floats | None,
    n: int,
    k: int | None,
    log: Log | None,
    stated: Stated,
    session: Session,
) -> laws.Claimed:
    if k is None:
        if entry.has_any_size or not log:
            raise InputError("The size varies under this law, so give the expected size as k.")
        k = max(int(log.sizes[0]), 1)
    tolerance = session.options.tolerance
    needed = items_for_a_pass(n, tolerance)
    is_vast = weights is None and n > MAX_LISTED and stated.groups is None and not stated.require
    folded = None
    if log and is_vast and not entry.has_any_size:
        buckets = Buckets(n, entry.probed().repeats is False, needed)
        folded = laws.Claimed(
            buckets.entry(entry), buckets.sizes, k, None, None, tolerance, buckets
        )
        if len(log.items) < needed:
            return folded
    if weights is None:
        weights = entry.read(np.ones(n if log and len(log.items) >= n else require_feasible(n)))
    try:
        entry.require_unambiguous(weights, k)
    except Unsupported as reason:
        raise InputError(f"There is no verdict here: {reason}.") from None
    return laws.Claimed(entry, weights, k, stated.groups, stated.require, tolerance, folded=folded)


def _under_passes(
    log: Log, passes: Passes, n: int, k: int | None, stated: Stated, session: Session
) -> Report:
    cut = stated_cut(log, stated.epoch)
    inference = Inference(log, n)
    cuts = [cut] if cut else inference.cuts()
    ways = chain(((log, one) for one in cuts), [] if cut else inference.straddling())
    kinds = (LoggedPasses(passes, Outline(*way, n), k, stated.require) for way in ways)
    report = _unless_all_fail(kinds, session, log)
    if not (finding := report.finding):
        return report
    outline = Outline(log, cuts[0], n)
    is_a_guess = not (cut or passes.equal_steps) and finding.kind is Flaw.COVERAGE
    if is_a_guess and inference.may_hide_unequal_epochs(cuts[0]):
        raise InputError(
            f"{finding.text} But that may be no fault, since the ranks take unequal numbers of "
            "steps, and the log does not say where their epochs end. Log the epoch too."
        )
    for name in others_to_try(passes, finding):
        if verdict.judged(LoggedPasses(NAMED[name], outline, k, None), session):
            return replace(report, follows=name, notes={"Follows": name} | report.notes)
    return report


def _unless_all_fail(kinds: Iterable[Kind], session: Session, log: Log) -> Report:
    """The first verdict that is no fail. Otherwise the first."""
    fails = []
    for kind in kinds:
        if (report := verdict.judged(kind, session)).verdict != "fail":
            return report
        fails.append(report)
    if log.doubt:
        raise InputError(f"{fails[0].reason} But that may be no fault. {log.doubt}")
    return fails[0]
