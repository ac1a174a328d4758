"""Tracing the sampler at one input, for no more steps than its real draws take."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from batchproof.checks.check import Check
from batchproof.checks.epochs import EvenSteps, NearlyOnce, Occasion
from batchproof.checks.observations import Batches, of_lists
from batchproof.checks.rules import WellFormed
from batchproof.checks.views import FULL_BATCHES
from batchproof.findings import Fault, Unsupported
from batchproof.oracle.values import stacked
from batchproof.sharing import ignoring_warnings
from batchproof.subjects.epochs import read_epochs
from batchproof.subjects.launches import Epoch
from batchproof.subjects.reading import Reader, WithValues
from batchproof.tracing import TOO_MANY_PATHS, Allowance, Trace, Untraceable

from .exact import MAX_TRACED_ITEMS, ExactLaw
from .exact_epochs import EpochLaw, shown
from .feed import Feed

CORE_PATHS, OTHER_PATHS = 3000, 400  # the most paths that are traced
OF_A_DRAW, OF_AN_EPOCH = 100, 1000  # steps that reading and checking one takes
NEGLIGIBLE = 1e-3  # of `allow`: the unexplored mass at which a trace ends

Outcome = tuple[Any, ...]  # the items of a batch, or the batches of an epoch


def traced(feed: Feed, checks: list[Check], lots: list[Batches], draws: int) -> ExactLaw:
    """The sampler's law at an input that gets so many real draws, or raise Untraceable."""
    session, scenario = feed.session, feed.scenario
    if not session.options.trace:
        raise Untraceable("tracing is off")
    if not session.entry.is_traced:
        raise Untraceable("this claim is checked on real draws")
    if scenario.n > MAX_TRACED_ITEMS:
        raise Untraceable("the input is too large")
    sample, names = feed.source.traceable()
    paths = CORE_PATHS if scenario.core else OTHER_PATHS
    if not session.subject.in_epochs and _are_too_varied(lots, paths):
        raise Untraceable(TOO_MANY_PATHS)
    outcome = (_epoch_reader if session.subject.in_epochs else _batch_reader)(feed, checks)
    calls = 0

    def call(rng: np.random.Generator) -> Outcome | None:
        nonlocal calls
        calls += 1
        try:
            return outcome(sample(rng))
        except (Exception, SystemExit):
            return None  # which counts only once a real call does the same

    allowance, rng = _allowance(feed, draws), feed.stream.aside().rng
    try:
        with session.globals.turn(False), feed.watched("tracing", lambda: calls), ignoring_warnings:
            trace = session.tracer.trace(call, names, rng, paths, allowance)
    finally:
        session.tracer.unspent += allowance.steps
    return (_law_of_epochs if session.subject.in_epochs else _law_of_batches)(feed, trace)


def _are_too_varied(lots: list[Batches], paths: int) -> bool:
    """If so many paths held most of the mass, two real draws would agree about once in as many."""
    counts = np.unique_counts(np.concatenate([[], *(lot.ordered_keys for lot in lots)])).counts
    pairs, agreeing = counts.sum() * (counts.sum() - 1) / 2, counts @ (counts - 1) / 2
    return bool(agreeing + 2 < pairs / paths / 4)


def _allowance(feed: Feed, draws: int) -> Allowance:
    """The steps of this input's draws and, outside the core, any that other traces have left."""
    session = feed.session
    try:
        of_the_first, of_another = feed.steps_of_a_draw()
    except (Fault, Unsupported):
        raise Untraceable("a call raised while its steps were counted") from None
    ours = OF_AN_EPOCH if session.subject.in_epochs else OF_A_DRAW
    steps: float = draws * (ours + of_another)
    if not feed.scenario.core:
        steps += session.tracer.unspent
        session.tracer.unspent = 0
    negligible = max(NEGLIGIBLE * session.options.allow, Allowance.negligible)
    return Allowance(steps, ours + of_the_first, negligible)


def _batch_reader(feed: Feed, checks: list[Check]) -> Callable[[Any], Outcome]:
    forms = [check for check in checks if isinstance(check, WellFormed)]

    @cache
    def formed(shape: tuple[int, ...], *entries: Any) -> Outcome:
        batch = feed.read_traced(np.reshape(entries, shape))
        for form in forms:
            form.add(batch)
        return tuple(batch.rows[0].tolist())

    def outcome(result: Any) -> Outcome:
        result = result[0] if isinstance(result, WithValues) else result
        return formed(result.shape, *result.ravel().tolist())

    return outcome


def _epoch_reader(feed: Feed, checks: list[Check]) -> Callable[[Any], Outcome]:
    # Copies, since these rules count what they are shown.
    rules = deepcopy(
        [one for one in checks if isinstance(one, WellFormed | EvenSteps | NearlyOnce)]
    )

    @cache
    def formed(*batches: tuple[Any, ...]) -> Outcome:
        epoch = feed.read_traced(_as_epoch(batches))
        for rule in rules:
            rule.add(shown(epoch, rule.view))
        return tuple(tuple(row[row < epoch.n].tolist()) for row in epoch.rows)

    def outcome(epoch: Epoch) -> Outcome:
        (batches,) = epoch.ranks
        items = (batch[0] if isinstance(batch, WithValues) else batch for batch in batches)
        return formed(*(tuple(batch.ravel().tolist()) for batch in items))

    return outcome


def _as_epoch(batches: Outcome) -> Epoch:
    return Epoch([[np.array(batch) for batch in batches]], Occasion(0))


def _law_of_batches(feed: Feed, trace: Trace) -> ExactLaw:
    batches = of_lists(stacked(list(trace.masses)), feed.scenario.n)
    masses = np.array(list(trace.masses.values()))
    one = replace(batches, units=np.zeros(len(masses), dtype=np.int64), masses=masses)
    return ExactLaw(one, trace.untraced, sorted(trace.relies_on))


def _law_of_epochs(feed: Feed, trace: Trace) -> ExactLaw:
    size = feed.claim.size or 0
    if not all(max(map(len, batches), default=-1) >= size for batches in trace.masses):
        raise Untraceable("an epoch may have no full batch")
    # A new reader, since these are indices even if the loader gives masks.
    outcomes, of_epochs = list(map(_as_epoch, trace.masses)), feed.session.entry.of_epochs
    epochs = read_epochs(outcomes, Reader(gives_masks=False), feed.claim, of_epochs)
    law = EpochLaw(epochs, np.array(list(trace.masses.values())))
    further = law.orders(ordered=bool(feed.claim.order)) if of_epochs else []
    relies_on = sorted(trace.relies_on)
    return ExactLaw(law.through(FULL_BATCHES), trace.untraced, relies_on, law, further)
