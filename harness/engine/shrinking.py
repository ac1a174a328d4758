"""Simpler inputs that fail in the same way. Each attempt is charged to alpha."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from batchproof.clock import OutOfTime

from .budget import Budget
from .confirming import confirm, trace, traced_finding
from .trial import Trial

SHRINKS = 60  # the most simpler inputs that are tried
SPARE_DRAWS = 2000  # that may be spent in vain, beyond as many as the run had made
TRACED_DRAWS = 100  # real draws at a simpler input, until its trace is to be reported


def shrunk(failed: Trial, spent: int, budget: Budget) -> Trial:
    """The simplest failure that there is time to find. The run has made `spent` draws."""
    with suppress(OutOfTime):
        for trial in _simpler(failed, spent + SPARE_DRAWS, budget):
            failed = trial if trial.finding else failed
    return failed


def _simpler(failed: Trial, allowance: int, budget: Budget) -> Iterator[Trial]:
    """Ever simpler inputs that fail in the same way."""
    assert failed.finding
    session, finding, draws = failed.session, failed.finding, allowance
    tried, candidates = {failed.scenario.identity}, failed.scenario.simpler()
    while len(tried) <= SHRINKS and draws > 0 and (candidate := next(candidates, None)):
        scenario = None if candidate.invalid else session.space.admit(candidate)
        if not scenario or scenario.identity in tried:
            continue
        tried.add(scenario.identity)
        trial = Trial(session, scenario, budget.next())
        trial.most_draws = TRACED_DRAWS if finding.is_exact else draws
        trial.screen(at_most=min(max(failed.draws // 2, TRACED_DRAWS), trial.most_draws))
        trace(trial)
        trial.follow()
        draws -= trial.draws
        if (found := trial.finding or traced_finding(trial)) and found.is_like(finding):
            failed, finding = trial, traced_finding(trial) or found
            candidates, draws = scenario.simpler(), allowance
            yield trial
    # Confirming a trace may take thousands of draws, so only the last is confirmed.
    failed.most_draws = np.inf
    if traced_finding(failed) not in (None, failed.finding):
        confirm(failed)
        yield failed
