"""From a session to its report."""

from dataclasses import replace
from typing import Any

from batchproof.checks.means import Estimate
from batchproof.checks.pools import Groups
from batchproof.findings import counted
from batchproof.report import Report
from batchproof.report.summary import summarise
from batchproof.report.words import groups_in_words, untried_in_words

from .budget import Budget
from .explaining import explained, is_replayable
from .results import profile_of
from .run import Run
from .session import Session
from .trial import Trial

SHRINKING_SHARE = 0.1  # of alpha
SHOWN_LINES = 12


def judged(session: Session) -> Report:
    options, budget = session.options, Budget(session.options.alpha)
    for_shrinking = budget.take(SHRINKING_SHARE if session.space.is_searched else 1e-9)
    try:
        with session.globals:
            found = Run(session, budget.rest()).to_the_end()
            if not any(one.draws for one in found.results) and found.core and found.core[0].refusal:
                raise found.core[0].refusal
            failure = None
            if found.failed:
                spent = sum(result.draws for result in found.results)
                failure = explained(found.failed, found.core, spent, for_shrinking)
            shown = found.failed or next((one for one in found.core if one.draws), None)
            replayable = is_replayable(shown) if shown else True
    finally:
        session.subject.close()
    report = summarise(found.results, failure, session.entry.name, options, found.cutoff)
    if shown and not failure:
        report = replace(report, moments=profile_of(shown))
    groups, notes = _groups(shown) if shown else {}, {}
    if groups:
        notes["Groups"] = groups_in_words(groups)
        if failure and failure.finding.kind != "group" and (wrong := _most_strained(groups)):
            report = replace(report, reason=f"{report.reason} Group {groups_in_words(wrong)}.")
    if report and found.untried:
        report = replace(report, reason=f"{report.reason} {untried_in_words(found.untried)}")
    if report and (lines := session.watch.unreached()):
        caveat = f"{counted(len(lines), 'line')} of its code did not run while it was watched."
        report = replace(report, reason=f"{report.reason} {caveat}")
        more = f" and {len(lines) - SHOWN_LINES} more" if len(lines) > SHOWN_LINES else ""
        notes["Lines not reached"] = (
            f"{', '.join(lines[:SHOWN_LINES])}{more}, in the calls that were watched"
        )
    if replayable is False:
        notes["Not replayable"] = (
            "the sampler has randomness or state that the seed does not decide"
        )
    notes = report.notes | notes
    return replace(
        report, groups=groups, replayable=replayable, notes=notes, calls=session.meter.spent
    )


def _most_strained(groups: dict[Any, Estimate]) -> dict[Any, Estimate]:
    """The group that is surest to be off, if one is."""
    label = max(groups, key=lambda label: groups[label].strain)
    return {label: groups[label]} if groups[label].strain > 1 else {}


def _groups(trial: Trial) -> dict[Any, Estimate]:
    checks = trial.evidence.of_kind(Groups) if trial.draws else []
    checks = [check for check in checks if not check.view.place]
    return checks[0].shares() if checks and checks[0].draws else {}
