"""Which of the named claims about epochs a loader meets, where it has failed another."""

from contextlib import suppress
from typing import TYPE_CHECKING

from batchproof import effort
from batchproof.checks.observations import Batches
from batchproof.engine.budget import Budget
from batchproof.engine.evidence import Evidence
from batchproof.engine.feed import Feed
from batchproof.findings import Fault, Finding, Flaw, Unsupported

from .claims import NAMED, Passes, alike

if TYPE_CHECKING:
    from .whole import WholeEpochsCase

ALPHA = 1e-3  # it names a claim, and gives no verdict
# What no other claim would excuse.
UNEXCUSED = (Flaw.EXCEPTION, Flaw.REQUIRED, Flaw.REPLICAS, Flaw.NOISE)
OF_ORDER = (Flaw.SAME_ORDER, Flaw.REMAINDER)


def others_to_try(own: Passes, finding: Finding) -> list[str]:
    """The strictest first."""
    if own not in NAMED.values() or finding.kind in UNEXCUSED:
        return []
    names = [name for name, passes in NAMED.items() if passes != own]
    if finding.kind in OF_ORDER:  # `training` would pass that in a short epoch, and say nothing
        return [name for name in names if NAMED[name].order == "any"]
    return names


def met_instead(finding: Finding, cases: list[WholeEpochsCase], failed: Batches) -> str | None:
    """The strictest that holds in the `failed` epochs, and in fresh ones on all these inputs."""
    names = _unbroken(others_to_try(cases[0].passes, finding), cases[0], failed)
    for case in cases:
        feed = Feed(case.session, case.kind.subject, case.scenario)
        with suppress(Unsupported):
            if names:
                epochs = case.read(
                    feed.results(int(min(effort.SCREENED_EPOCHS, feed.source.supply)))
                )
                names = _unbroken(names, case, epochs)
    return next(iter(names), None)


def _unbroken(names: list[str], case: WholeEpochsCase, epochs: Batches) -> list[str]:
    claim, unbroken = alike(case.scenario.weights, case.scenario.k), []
    for name in names:
        with suppress(Fault):
            checks = NAMED[name].entry.checks(claim, case.terms(ALPHA))
            Evidence(checks, Budget(ALPHA)).add(epochs)
            if not any(one.withholds for check in checks for one in check.remarks()):
                unbroken.append(name)
    return unbroken
