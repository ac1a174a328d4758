"""A wrong law makes batches overlap, and dependence makes rates look wrong. This tells which."""

from dataclasses import replace

import numpy as np

from batchproof.engine.feed import Feed
from batchproof.engine.trial import Trial
from batchproof.findings import Flaw
from batchproof.oracle.values import Floats, Indices
from batchproof.report.result import Failure

SERIAL_DRAWS = 1000


def _serial_overlaps(trial: Trial) -> tuple[Floats, Floats]:
    """How many items each batch shares with the next, and with one far away."""
    if trial.chunks:
        batches = max(trial.chunks, key=len)
    else:
        count = min(
            16 * max(trial.draws, trial.planned), SERIAL_DRAWS, trial.evidence.largest_chunk
        )
        feed = Feed(trial.session, trial.kind.subject, trial.input)
        batches = trial.case.read(feed.results(int(min(count, feed.source.supply))))
    rows = batches.rows

    def shared(others: Indices) -> Floats:
        both = np.sort(np.hstack([rows, others]))
        return ((np.diff(both) == 0) & (both[:, 1:] < batches.n)).sum(axis=1)

    return shared(np.roll(rows, 1, axis=0)), shared(trial.feed.stream.rng.permutation(rows))


def with_its_cause(failure: Failure, trial: Trial) -> Failure:
    (near, far), finding = _serial_overlaps(trial), failure.finding
    excess, error = (near - far).sum(), np.sqrt(((near - far) ** 2).sum())
    is_dependent = excess > 5 * error
    if is_dependent and finding.is_of_law:
        advice = (
            f"But batches are not independent: each shares {near.mean() - far.mean():.3g} more "
            "items with the next than with one far away."
        )
        finding = replace(finding, advice=advice)
    elif finding.may_be_favour and excess < error and len(near) >= SERIAL_DRAWS / 4:
        advice = "Neighbours overlap no more than other batches do."
        finding = replace(finding, advice=advice)
        return replace(failure, finding=finding)
    if is_dependent or finding.kind is Flaw.DEPENDENCE:  # intervals and rivals need independence
        return replace(failure, finding=finding, biases=[], follows=None)
    return replace(failure, finding=finding)
