"""After a failure: a simpler input that fails too, the law that does fit, and the bias."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from batchproof.clock import OutOfTime, Stuck
from batchproof.findings import Fault, Unchecked, Unsupported
from batchproof.oracle.values import Indices
from batchproof.report.result import Failure
from batchproof.report.summary import summarise

from . import diagnosis
from .budget import Budget
from .causes import with_its_cause
from .exact import MAX_TRACED_ITEMS
from .feed import Feed
from .results import failure_of
from .shrinking import shrunk
from .trial import Trial

MISHAPS = (OutOfTime, Stuck, Fault, Unsupported, Unchecked, MemoryError)


def explained(first: Trial, core: list[Trial], spent: int, budget: Budget) -> Failure:
    """`spent` is the number of draws that the run has made."""
    session = first.session
    session.observer(summarise([], failure_of(first), session.entry.name, session.options))
    trial = shrunk(first, spent, budget)
    failure = failure_of(trial)
    is_of_batches = (
        failure.finding.kind not in diagnosis.BEYOND_LAWS and not session.entry.of_epochs
    )
    with suppress(*MISHAPS):
        if is_of_batches and trial.scenario.n <= MAX_TRACED_ITEMS:
            # A small failing input may fit many laws, so the core inputs tell them apart.
            others = [one for one in core if one is not trial and session.space.is_searched]
            failure = replace(failure, follows=diagnosis.followed([trial, *others]))
    with suppress(*MISHAPS):
        if failure.finding.draws and not session.subject.in_epochs:
            failure = with_its_cause(failure, trial)
    return _by_slots(failure)


def _by_slots(failure: Failure) -> Failure:
    """The checks see a buffer's slots. Once it has wrapped, those differ from its items."""
    history, finding = failure.scenario.history, failure.finding
    has_wrapped = history and history.added > history.capacity
    if not has_wrapped or finding.kind in ("not held", "exception"):
        return failure
    renamed = partial(re.sub, r"\bitem(?=s? \d)", "slot")
    what = renamed(finding.what).replace("The batch [", "The batch of slots [")
    biases = [replace(one, name=renamed(one.name)) for one in failure.biases]
    return replace(failure, finding=replace(finding, what=what), biases=biases)


def is_replayable(trial: Trial) -> bool | None:
    """False if two fresh starts are seen to give different draws."""
    session, scenario = trial.session, trial.scenario
    if session.subject.takes_seeds:  # finding out would mean handing it the same seed twice
        return None
    if trial.feed.source.supply or not trial.draws or not session.globals.is_alone:
        return True
    count = 2 if session.subject.in_epochs else int(np.clip(trial.draws // 4, 2, 16))

    def afresh() -> Indices:
        session.subject.rewind()
        feed = Feed(replace(session, used_seeds=set()), scenario)
        return trial.feed.read(feed.results(count)).rows

    with suppress(*MISHAPS):
        return np.array_equal(afresh(), afresh())
    return None if session.meter.has_run_out else True
