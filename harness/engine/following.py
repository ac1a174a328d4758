"""Tracing the sampler at one input, for no more steps than its real draws take."""

import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from batchproof import effort
from batchproof.checks.check import Check
from batchproof.checks.observations import Batches
from batchproof.exact.law import ExactLaw
from batchproof.findings import Fault, Unsupported
from batchproof.sharing import ignoring_warnings
from batchproof.tracing import TOO_MANY_PATHS, Allowance, Trace, Untraceable

from .feed import Feed
from .pace import Timed
from .protocol import Case


class TooDear(BaseException):
    """Ends a trace. The sampler's own `except Exception` lets it through."""


def traced(
    case: Case, checks: list[Check], chunks: list[Batches], draws: int, seconds: float
) -> ExactLaw:
    """The sampler's law at an input that gets so many real draws, or raise Untraceable."""
    reader, paths = case.trace_reader(checks, chunks), paths_at(case.feed)
    return reader.law(followed(case.feed, reader.outcome, draws, paths, reader.steps, seconds))


def followed(
    feed: Feed,
    outcome: Callable[[Any], Hashable],
    draws: float,
    paths: int,
    steps: int = effort.STEPS_OF_A_DRAW,
    seconds: float = math.inf,
) -> Trace:
    session = feed.session
    if not session.options.trace:
        raise Untraceable("tracing is off")
    function, names = feed.source.traceable()
    sample = Timed(function, session.clock)

    def call(rng: np.random.Generator) -> Hashable:
        if sample.spent > seconds or sample.calls_within(seconds) < effort.LEAST_TRACED_CALLS:
            raise TooDear
        try:
            return outcome(sample(rng))
        except Exception, SystemExit:
            return None  # which counts only once a real call does the same

    allowance, rng = _allowance(feed, draws, steps), feed.stream.aside().rng
    watched = feed.watched("tracing", lambda: sample.calls)
    try:
        with session.globals.turn(False), watched, ignoring_warnings:
            return session.tracer.trace(call, names, rng, paths, allowance, function)
    except TooDear:
        raise Untraceable("its calls take too long") from None
    finally:
        session.tracer.unspent += allowance.steps


def paths_at(feed: Feed) -> int:
    return effort.CORE_PATHS if feed.input.core else effort.OTHER_PATHS


def require_few_outcomes(chunks: list[Batches], paths: int) -> None:
    """If so many paths held most of the mass, two real draws would agree about once in as many."""
    counts = np.unique_counts(np.concatenate([[], *(one.ordered_keys for one in chunks)])).counts
    pairs, agreeing = counts.sum() * (counts.sum() - 1) / 2, counts @ (counts - 1) / 2
    if agreeing + 2 < pairs / paths / 4:
        raise Untraceable(TOO_MANY_PATHS)


def _allowance(feed: Feed, draws: float, ours: int) -> Allowance:
    """The steps of this input's draws and, outside the core, any that other traces have left."""
    session = feed.session
    try:
        of_the_first, of_another = feed.lines_afresh()
    except Fault, Unsupported:
        raise Untraceable("a call raised while its steps were counted") from None
    steps: float = draws * (ours + of_another)
    if not feed.input.core:
        steps += session.tracer.unspent
        session.tracer.unspent = 0
    negligible = max(effort.UNEXPLORED * session.options.allow, Allowance.negligible)
    return Allowance(steps, ours + of_the_first, negligible)
