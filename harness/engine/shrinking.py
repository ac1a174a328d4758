"""Simpler inputs that fail in the same way. Each attempt is charged to alpha."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

import numpy as np

from batchproof.clock import OutOfTime
from batchproof.search.scenario import Scenario

from .budget import Budget
from .confirming import confirm, trace, traced_finding
from .trial import Trial

SHRINKS = 60  # the most simpler inputs that are tried
SPARE_DRAWS = 2000  # that may be spent in vain, beyond as many as the run had made
FOR_A_HISTORY = 5  # times as many of both, since it has many more parts
CALLS_OF_AN_ATTEMPT = 1000  # in a history, which cost about as much as the rest of one
ITEMS_OF_AN_ATTEMPT = 200_000  # likewise
TRACED_DRAWS = 100  # real draws at a simpler input, until its trace is to be reported


def shrunk(failed: Trial, spent: int, budget: Budget) -> Trial:
    """The simplest failure that there is time to find. The run has made `spent` draws."""
    with suppress(OutOfTime), failed.session.clock.watching():
        for trial in _simpler(failed, spent + SPARE_DRAWS, budget):
            failed = trial if trial.finding else failed
    return failed


def _simpler(failed: Trial, allowance: int, budget: Budget) -> Iterator[Trial]:
    """Ever simpler inputs that fail in the same way."""
    assert failed.finding
    effort = FOR_A_HISTORY if failed.scenario.history else 1
    attempts, allowance = effort * SHRINKS, effort * allowance
    if _cost(failed.scenario) > 2 * attempts:  # even to list simpler ones would take long
        attempts = 0
    session, finding, draws = failed.session, failed.finding, allowance
    tried, candidates = {failed.scenario.identity}, _from(0, failed.scenario)
    while attempts > 0 and draws > 0 and (numbered := next(candidates, None)):
        place, candidate = numbered
        permitted = None if candidate.invalid else session.space.permitted(candidate)
        scenario = permitted and session.space.admit(permitted)
        if not scenario or scenario.identity in tried:
            continue
        tried.add(scenario.identity)
        attempts -= _cost(scenario)
        trial = Trial(session, scenario, budget.next())
        trial.most_draws = TRACED_DRAWS if finding.is_exact else draws
        trial.screen(at_most=min(max(failed.draws // 2, TRACED_DRAWS), trial.most_draws))
        trace(trial)
        trial.follow()
        draws -= trial.draws
        if (found := trial.finding or traced_finding(trial)) and found.is_like(finding):
            failed, finding = trial, traced_finding(trial) or found
            candidates, draws = _from(place if scenario.history else 0, scenario), allowance
            yield trial
    # Confirming a trace may take thousands of draws, so only the last is confirmed.
    failed.most_draws = np.inf
    if traced_finding(failed) not in (None, failed.finding):
        confirm(failed)
        yield failed


def _cost(scenario: Scenario) -> int:
    """In attempts at a small input."""
    calls = scenario.history.calls if scenario.history else 0
    return 1 + calls // CALLS_OF_AN_ATTEMPT + scenario.n // ITEMS_OF_AN_ATTEMPT


def _from(place: int, scenario: Scenario) -> Iterator[tuple[int, Scenario]]:
    """The simpler inputs, numbered. Those before this place have just been tried in vain."""
    later = islice(enumerate(scenario.simpler()), place, None)
    return chain(later, islice(enumerate(scenario.simpler()), place))
