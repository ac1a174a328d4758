"""A plain sampler's law, traced from its code and checked against its real draws."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from batchproof import effort
from batchproof.calling.subject import Results
from batchproof.clock import Clock, OutOfTime
from batchproof.engine.feed import Feed
from batchproof.engine.following import followed, require_few_outcomes
from batchproof.engine.session import Session
from batchproof.exact.law import ExactLaw
from batchproof.findings import Fault
from batchproof.options import Options
from batchproof.oracle import InputError, TooLarge
from batchproof.tracing import Trace, Untraceable
from batchproof.tracing.errors import NoRandomness

from .arguments import Arguments
from .function import OfOutcomes, unwrapped
from .parts import Catalogue

MAX_PATHS = 200_000  # for `exact_law`
MAX_UNTRACED = 1e-9  # of mass, as a loop that redraws leaves


class Plain:
    """The reference at one input. Whatever goes wrong in it is no fault of the sampler."""

    def __init__(self, feed: Feed) -> None:
        self.feed = feed

    def outcomes(self, count: int) -> Results:
        try:
            return self.feed.results(count)
        except Fault as fault:
            raise InputError(f"On {self.feed.input}: {fault.finding.text} Mend that.") from None

    def law(self, checked: int, draws: float, paths: int) -> Trace:
        """At the cost of so many `draws`, or raise Untraceable. `checked` real ones must fit it."""
        real = self.outcomes(checked)
        require_few_outcomes([Catalogue().numbered(real)], paths)
        try:
            trace = followed(self.feed, lambda outcome: (outcome,), draws, paths)
        except NoRandomness:
            trace = Trace({(real[0],): 1.0}, 0)
        trace = replace(trace, masses={one: mass for (one,), mass in trace.masses.items() if mass})
        if not fits(trace, real):
            raise Untraceable("real draws do not follow the traced law")
        return trace


def fits(trace: Trace, outcomes: Results) -> bool:
    catalogue = Catalogue()
    law = ExactLaw.of(catalogue.numbered(trace.masses), trace)
    is_possible = trace.untraced > 0 or all(outcome in trace.masses for outcome in outcomes)
    return is_possible and law.is_borne_out([catalogue.numbered(outcomes)])


def exact_law(plain: Callable[..., Any], /, **arguments: Any) -> dict[Any, float]:
    """{outcome: probability} for plain(**arguments), by following each way that its draws can fall.

    It takes its randomness as any sampler does. If it cannot be traced, an InputError says why.
    """
    subject = OfOutcomes(*unwrapped(plain), arguments, role="function")
    options = Options(allow=0)
    session = Session(options=options, clock=Clock(options.seconds))
    try:
        with session.globals:
            feed = Feed(session, subject, Arguments(arguments, core=True))
            trace = Plain(feed).law(effort.CORE_REFERENCE_DRAWS, math.inf, MAX_PATHS)
    except Untraceable as reason:
        raise InputError(f"There is no exact law: {reason}. See docs/exact-laws.md.") from None
    except OutOfTime:
        raise TooLarge(f"Tracing took over {options.seconds:g} s. Try a smaller input.") from None
    if trace.untraced > MAX_UNTRACED:
        raise InputError(f"There is no exact law: a mass of {trace.untraced:.2g} was not traced.")
    return trace.masses
