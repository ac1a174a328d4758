"""Looking for a malformed draw that is too rare to come by chance, at one input."""

from batchproof import effort
from batchproof.findings import Finding
from batchproof.rare import Chooser, OutOfReach

from .evidence import Evidence
from .feed import Feed
from .pace import Timed
from .protocol import Case


def rare_fault(
    case: Case, evidence: Evidence, calls: int, draws: int, seconds: float
) -> tuple[Finding, str] | None:
    """With its script, in about so many `calls` or `seconds`. The input gets `draws` in all.

    It raises OutOfReach if no word can be chosen.
    """
    feed, session = case.feed, case.session
    rng = feed.input.rng(session.options.seed + 2)  # apart from that of the draws
    watched = feed.watched("drawing", lambda: feed.subject.meter.spent)
    with session.globals.turn(rewinds=True), watched:
        probe = feed.source.probe()
        if not feed.input.is_plain and draws <= effort.LEAST_TRACED_CORE:
            raise OutOfReach("it would add too much to a few draws of a large input")
        if feed.subject.has_state and not _is_cheap_to_build(feed, draws):
            raise OutOfReach("it would cost too much to build anew for each word")
        call = Timed(probe.call, session.clock)
        probe = probe._replace(call=call)
        chooser = Chooser(probe, lambda some: evidence.require_form(case.read(some)), rng)
        if (fitting := call.calls_within(seconds)) < effort.USUAL_CHOSEN:
            raise OutOfReach("its calls take too long")
        return chooser.found(int(min(calls, fitting)))


def _is_cheap_to_build(feed: Feed, draws: int) -> bool:
    if feed.input.items > effort.REBUILT_ITEMS:
        return False
    of_the_first, of_another = feed.lines_afresh()
    of_the_draws = draws * (effort.STEPS_OF_A_DRAW + of_another)
    return of_the_first * effort.USUAL_CHOSEN <= max(of_the_draws, effort.CHEAP_STEPS)
