"""From a session to its report."""

from dataclasses import replace

from batchproof.checks.pools import Groups
from batchproof.report import Report
from batchproof.report.summary import groups_in_words, summarise

from .budget import Budget
from .explaining import explained, is_replayable, profile
from .run import Run
from .session import Session

SHRINKING_SHARE = 0.1  # of alpha
SHOWN_LINES = 12


def judged(session: Session) -> Report:
    options, budget = session.options, Budget(session.options.alpha)
    for_shrinking = budget.take(SHRINKING_SHARE if session.space.is_searched else 1e-9)
    try:
        with session.globals:
            found = Run(session, budget.rest()).findings()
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
    pace = session.clock.elapsed if found.is_out_of_time else None
    report = summarise(found.results, failure, session.entry.name, options, pace)
    if shown and not failure:
        report = replace(report, moments=profile(shown))
    for groups in shown.evidence.of_kind(Groups)[:1] if shown and shown.draws else []:
        shares = groups.shares()
        report = replace(
            report, groups=shares, notes=report.notes | {"Groups": groups_in_words(shares)}
        )
    if report and (lines := session.watch.unreached()):
        more = f" and {len(lines) - SHOWN_LINES} more" if len(lines) > SHOWN_LINES else ""
        note = f"{', '.join(lines[:SHOWN_LINES])}{more}, in the calls that were watched"
        report = replace(report, notes=report.notes | {"Lines not reached": note})
    if replayable is False:
        note = "the sampler has randomness or state that the seed does not decide"
        report = replace(report, notes=report.notes | {"Not replayable": note})
    return replace(report, replayable=replayable)
