"""From a sampler of any kind to its report."""

from contextlib import closing, suppress
from dataclasses import replace

import numpy as np

from batchproof.calling.remote import KeepsState
from batchproof.findings import MISHAPS, Remark
from batchproof.oracle.values import Indices
from batchproof.report import Report
from batchproof.report.result import Failure
from batchproof.report.summary import summarise

from .budget import Budget
from .feed import Feed
from .protocol import Kind, Search, Unclaimed
from .results import failure_of
from .run import Ending, Run
from .session import Session
from .shrinking import Shrinker
from .trial import Trial

IN_THE_CLIENT = Remark(
    "Executor", "not used, since each draw of this sampler follows on from the last"
)
UNREPLAYABLE = Remark("Not replayable", "the same seed gave other draws the second time")


def judged(kind: Kind, session: Session) -> Report:
    with closing(kind.subject), session.globals:
        if not session.executor:
            return _judged(kind, session, [])
        if not kind.subject.has_state:
            with suppress(KeepsState):
                return _judged(kind, session, [])
        return _judged(kind, replace(session, executor=None, used_seeds=set()), [IN_THE_CLIENT])


def _judged(kind: Kind, session: Session, remarks: list[Remark]) -> Report:
    search, budget = kind.search(session), Budget(session.options.alpha)
    for_shrinking = budget.take(search.shrinking_share)
    ending = Run(kind, session, search, budget.rest()).to_the_end()
    first = ending.core[0].ending if ending.core else None
    if isinstance(first, Unclaimed) and not any(one.draws for one in ending.results):
        raise first.error
    failure = _explained(ending.failed, ending, search, for_shrinking) if ending.failed else None
    shown = ending.failed or next((one for one in ending.core if one.draws), None)
    replayable = _is_replayable(shown) if shown else True
    remarks = remarks + ending.remarks + ([UNREPLAYABLE] if replayable is False else [])
    report = summarise(ending.results, failure, kind.claim, session.options, ending.cutoff, remarks)
    if shown and shown.draws:
        report = shown.case.annotated(report, shown)
    return replace(report, replayable=replayable, calls=kind.subject.meter.spent)


def _explained(first: Trial, ending: Ending, search: Search, budget: Budget) -> Failure:
    session = first.session
    session.observer(summarise([], failure_of(first), first.kind.claim, session.options))
    spent = sum(result.draws for result in ending.results)
    trial = Shrinker(first, spent, budget).shrunk(search)
    if trial.script:  # its law is right, but for a sliver
        return failure_of(trial)
    others = [one for one in ending.core if one is not trial]
    return trial.case.diagnosed(failure_of(trial), trial, others)


def _is_replayable(trial: Trial) -> bool | None:
    """False if two fresh starts are seen to give different draws."""
    session, subject = trial.session, trial.kind.subject
    if subject.takes_seeds:  # finding out would mean handing it the same seed twice
        return None
    if trial.has_fixed_draws or not trial.draws or not session.globals.is_alone:
        return True
    count = int(np.clip(trial.draws // 4, 2, trial.case.replayed_draws))

    def afresh() -> Indices:
        subject.rewind()
        feed = Feed(replace(session, used_seeds=set()), subject, trial.input)
        return trial.case.read(feed.results(count)).rows

    with suppress(*MISHAPS):
        return np.array_equal(afresh(), afresh())
    return None if subject.meter.has_run_out else True
