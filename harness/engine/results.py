"""Freezing what a trial has found."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from batchproof.checks.means import Counts, Estimate
from batchproof.checks.moments import Items, Pairs
from batchproof.checks.rules import Rule
from batchproof.claims.claim import PAIR_LIMIT
from batchproof.clock import Clock, OutOfTime
from batchproof.report.result import Failure, Profile, Result

from .confirming import borne_out, traced_finding
from .exact import Gaps
from .trial import LINGERING, Trial

SUMMING_UP = 0.5  # seconds for each input


def result_of(trial: Trial) -> Result:
    scenario, source = trial.scenario, trial.feed.source
    result = Result(
        input=str(scenario),
        core=scenario.core,
        status=trial.status,
        draws=trial.draws,
        items=scenario.n,
        note=trial.note,
        unit="epochs" if trial.session.subject.in_epochs else "draws",
        is_saved=bool(source.supply),
        remarks=source.remarks(),
        is_needed=trial.was_cut_short and scenario.is_plain,
        hunch=trial.hunch if trial.status == "screened" else "",
        longest={} if source.supply else {"draw": trial.draws} | source.longest_runs(),
    )
    if not trial.draws:
        return result
    if isinstance(gaps := borne_out(trial), str):
        result = replace(result, untraced=gaps)
    else:
        law = gaps.law
        result = replace(
            result, distance=gaps.distance, untraced_mass=law.untraced, relies_on=law.relies_on
        )
    claim, evidence, tolerance = trial.feed.claim, trial.evidence, trial.session.options.tolerance
    if trial.status in ("passed", "screened"):
        if trial.session.meter.has_run_out and (traced := traced_finding(trial)):
            result = replace(result, hunch=traced.text)
        has_pairs = claim.longest > 1 and (claim.law or claim.pairs is not None)
        if scenario.core and has_pairs and claim.n > PAIR_LIMIT:
            result = replace(result, note=f"not checked: pairs, above {PAIR_LIMIT:,} items")
    is_given = scenario.core and not trial.session.space.is_searched
    limits = [limit for limit in evidence.limits if limit.limited]
    needed = None
    # At large n these take seconds, which a run that is out of time does not have.
    with suppress(OutOfTime), Clock(max(trial.session.clock.left, SUMMING_UP)).watching():
        needed = max(evidence.draws_needed(tolerance) if scenario.core else 0, trial.planned)
        if trial.status in ("passed", "screened"):
            result = replace(result, bound=evidence.bound(tolerance))
    return replace(
        result,
        origin=claim.origin,
        unseen=max(check.unseen for check in evidence.checks) if is_given else 0,
        limited=list(dict.fromkeys(one.limited for one in limits if not isinstance(one, Rule))),
        rules=[one.limited for one in limits if isinstance(one, Rule)],
        remarks=result.remarks + [one for check in evidence.checks for one in check.remarks()],
        needed=needed,
    )


def failure_of(trial: Trial) -> Failure:
    assert trial.finding
    profile = profile_of(trial)
    finding = trial.finding
    if finding.is_of_law and trial.draws:
        place = trial.evidence.worst_rank(LINGERING)
        if place not in ("", finding.place):
            finding = replace(finding, advice=f"It shows most in {place}. {finding.advice}")
    failure = Failure(scenario=trial.scenario, finding=finding, profile=profile)
    failure = replace(failure, biases=_biases(trial, profile) if profile else [])
    if trial.finding.is_exact and isinstance(gaps := trial.gaps, Gaps):
        return replace(
            failure,
            distance=gaps.distance,
            is_whole_distance=gaps.is_whole,
            untraced_mass=gaps.law.untraced,
            relies_on=gaps.law.relies_on,
        )
    entry = trial.session.entry
    why = borne_out(trial) if entry.is_traced and not entry.of_epochs else ""
    return replace(failure, untraced=why if isinstance(why, str) else "")


def profile_of(trial: Trial) -> Profile | None:
    """The inclusion and the pairs: as traced if that is what failed, and otherwise as drawn."""
    all_items = trial.evidence.of_kind(Items) if trial.draws else []
    all_items = [items for items in all_items if not items.view.place]
    if not all_items or not all_items[0].draws:
        return None
    items, claim, gaps = all_items[0], trial.feed.claim, trial.gaps
    is_exact = trial.finding and trial.finding.is_exact
    if is_exact and isinstance(gaps, Gaps) and gaps.law.untraced < gaps.distance / 100:
        law = gaps.law.batches
        return Profile(law.unit_counts[0], items.expected, law.products, claim.pairs, 0)
    seen, seen_pairs = items.sums / items.draws, None
    for pairs in trial.evidence.of_kind(Pairs)[:1]:
        seen_pairs = pairs.matrix(pairs.sums / pairs.draws, seen) if pairs.draws else None
    return Profile(seen, items.expected, seen_pairs, claim.pairs, items.draws)


def _biases(trial: Trial, profile: Profile) -> list[Estimate]:
    """The items or pools that come too often and too seldom, as far as that is established."""
    if not profile.draws:
        seen, due = profile.seen, profile.due
        errors = np.divide(seen - due, due, out=0 * due, where=due > 0)
        ends = [item for item in (errors.argmax(), errors.argmin()) if abs(errors[item]) > 1e-12]
        return [Estimate(f"item {i}", seen[i], seen[i], seen[i], due[i]) for i in ends]
    by_groups_first = sorted(trial.evidence.of_kind(Counts), key=lambda one: one.kind != "group")
    for counts in by_groups_first:
        if counts.draws and not counts.view.place and (established := counts.established()):
            return established
    return []
