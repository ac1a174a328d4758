"""A trial's traced law, which counts only as far as real draws bear it out."""

import numpy as np

from batchproof.clock import Stuck
from batchproof.findings import Finding
from batchproof.options import Options
from batchproof.tracing import Untraceable

from .exact import DOUBT, Gaps
from .tracing import traced
from .trial import Trial

MAX_CONFIRMING = 20_000  # real draws
LEAST_OF_THE_CORE = 500  # draws, at whose cost a core input may always be traced


def trace(trial: Trial) -> None:
    """Compare the exact law with the claim. Real draws must then `confirm` a difference."""
    is_due = trial.finding.is_of_law if trial.finding else trial.status == "screened"
    if not is_due or trial.scenario.invalid:
        return
    try:
        checks = trial.evidence.checks
        trial.gaps = traced(trial.feed, checks, trial.lots, _draws_in_all(trial)).gaps(checks)
    except Untraceable as reason:
        trial.gaps = str(reason)
    except (Stuck, MemoryError) as mishap:
        trial.gaps = (
            f"a traced call {'timed out' if type(mishap) is Stuck else 'ran out of memory'}"
        )


def _draws_in_all(trial: Trial) -> int:
    """In the core, the draws that a pass takes. A looser tolerance does not shorten a trace."""
    if not trial.scenario.core:
        return trial.draws
    tolerance = min(trial.session.options.tolerance, Options.tolerance)
    needed = trial.evidence.draws_needed(tolerance) // 2  # as that estimate errs high
    return max(trial.draws, needed, LEAST_OF_THE_CORE)


def traced_finding(trial: Trial) -> Finding | None:
    """Where the traced law differs from the claim, confirmed or not."""
    return None if isinstance(trial.gaps, str) else trial.gaps.finding(trial.session.options.allow)


def confirm(trial: Trial) -> None:
    """A traced difference stands unless real draws favour the claim, or belie the trace."""
    gaps, finding = trial.gaps, traced_finding(trial)
    if isinstance(gaps, str) or not finding:
        return
    odds = sum(map(gaps.odds_for_the_claim, trial.lots))
    for_the_trace, for_the_claim = np.log(trial.budget.alpha), -np.log(DOUBT)
    with trial.ending():
        while (
            for_the_trace < odds < for_the_claim
            and trial.draws < MAX_CONFIRMING
            and not trial.finding
        ):
            trial.draw(trial.draws // 4, until=MAX_CONFIRMING)
            odds += gaps.odds_for_the_claim(trial.lots[-1])
    is_of_law = trial.finding.is_of_law if trial.finding else trial.status == "screened"
    if odds >= for_the_claim:
        trial.gaps = "real draws favour the claim over the traced law"
    elif is_of_law and gaps.law.is_borne_out(trial.lots):
        trial.status, trial.finding = "failed", finding


def borne_out(trial: Trial) -> Gaps | str:
    """The gaps, if they may be reported. Otherwise why not."""
    if isinstance(trial.gaps, str):
        return trial.gaps
    if not trial.gaps.law.is_borne_out(trial.lots):
        return "real draws do not follow the traced law"
    if traced_finding(trial) not in (None, trial.finding):
        return "real draws have not confirmed the traced law"
    return trial.gaps
