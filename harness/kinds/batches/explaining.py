"""What the draws of one input show: its inclusion and pairs, the bias, and each group's share."""

from dataclasses import replace

import numpy as np

from batchproof.checks.means import Counts, Estimate, Means
from batchproof.checks.moments import Items, Pairs
from batchproof.checks.pools import Groups
from batchproof.claims.claim import Claim
from batchproof.engine.trial import Trial
from batchproof.findings import Flaw
from batchproof.report import Report
from batchproof.report.result import Failure, Profile
from batchproof.report.words import groups_in_words


def profile_of(trial: Trial, claim: Claim) -> Profile | None:
    """The inclusion and the pairs: as traced if that is what failed, and otherwise as drawn."""
    if not (items := next(iter(_overall(trial, Items)), None)):
        return None
    gaps = trial.gaps if trial.finding and trial.finding.is_exact else None
    if gaps and gaps.law.untraced < gaps.distance / 100:
        law = gaps.law.batches
        return Profile(law.unit_counts[0], items.expected, law.products, claim.pairs, 0)
    seen, seen_pairs = items.sums / items.draws, None
    if pairs := next(iter(_overall(trial, Pairs)), None):
        seen_pairs = pairs.matrix(pairs.sums / pairs.draws, seen)
    return Profile(seen, items.expected, seen_pairs, claim.pairs, items.draws)


def _overall[Mean: Means](trial: Trial, kind: type[Mean]) -> list[Mean]:
    """The checks of this kind that have seen all the batches, and not only those at one place."""
    return [one for one in trial.evidence.of_kind(kind) if one.draws and not one.view.place]


def with_its_bias(failure: Failure, trial: Trial, claim: Claim, noun: str) -> Failure:
    """The items or pools that come too often and too seldom, as far as that is established."""
    if not (profile := profile_of(trial, claim)):
        return failure
    if profile.draws:
        counts = [*_overall(trial, Groups), *_overall(trial, Counts)]
        biases = next(filter(None, (one.established() for one in counts)), [])
    else:
        seen, due = profile.seen, profile.due
        errors = np.divide(seen - due, due, out=0 * due, where=due > 0)
        ends = [item for item in (errors.argmax(), errors.argmin()) if abs(errors[item]) > 1e-12]
        biases = [Estimate(f"{noun} {i}", seen[i], seen[i], seen[i], due[i]) for i in ends]
    return replace(failure, profile=profile, biases=biases)


def with_groups(report: Report, trial: Trial) -> Report:
    """Each group's share and, beside any other finding, the group that is surest to be off."""
    if not (check := next(iter(_overall(trial, Groups)), None)):
        return report
    groups, reason = check.shares(), report.reason
    label = max(groups, key=lambda label: groups[label].strain)
    if report.finding and report.finding.kind is not Flaw.GROUP and groups[label].strain > 1:
        reason += f" Group {groups_in_words({label: groups[label]})}."
    notes = report.notes | {"Groups": groups_in_words(groups)}
    return replace(report, reason=reason, groups=groups, notes=notes)
