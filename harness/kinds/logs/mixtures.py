"""A log under a `Mixture`."""

from collections.abc import Callable, Iterator

import numpy as np

from batchproof.checks.check import Check
from batchproof.checks.observations import Batches, scrambled
from batchproof.claims.checklist import Terms
from batchproof.findings import Fault, Finding, Flaw, counted
from batchproof.kinds.epochs.checks.copying import Copying
from batchproof.kinds.epochs.checks.epochs import Occasion
from batchproof.kinds.epochs.checks.shares import Shares
from batchproof.kinds.epochs.mixtures import Mixture
from batchproof.oracle.values import Indices

from .gaps import gaps_in, logged_worlds
from .kind import Account, LogKind
from .log import Log
from .observed import LoggedEpochs

RUN = 32  # items, which are too many to come again by chance if half of them differ
LOOKED_AT = 100  # of the runs that do come again


class LoggedMixture(LogKind):
    unit, origin = "steps", "the mixture"

    def __init__(
        self, mixture: Mixture, log: Log, require: Callable[[Indices], object] | None
    ) -> None:
        self.mixture, self.log = mixture, log
        reading = f"a stream on each of {log.width:,} ranks" if log.width > 1 else ""
        gaps = gaps_in(log, logged_worlds(log))
        account = Account(log, len(mixture.sources), log.length, reading, gaps)
        super().__init__(mixture.entry.name, account, require)

    def chunks(self) -> Iterator[Batches]:
        log = self.log
        ranks = int(logged_worlds(log)[-1])
        starts = [0, *(restart.time for restart in log.restarts)]
        occasions = []
        for restarts, steps in enumerate(np.diff(starts, append=log.length)):
            occasions += [Occasion(0, restarts=restarts, last_steps=(1,) * ranks)] * steps
        yield LoggedSteps(log, self.account.n, log.times, occasions)

    def checks(self, terms: Terms, ordered: bool) -> list[Check]:
        return [Shares(self.mixture, terms.allow), Copying(self.mixture), Replays()]


class Replays(Check):
    """No run of batches comes on two ranks at once, or comes again at a restart."""

    kind = Flaw.COPY

    def add(self, batches: Batches) -> None:
        assert isinstance(batches, LoggedEpochs)
        log = batches.log
        span = -(-RUN * len(log) // max(len(log.items), 1))  # steps
        (rows,) = np.nonzero(log.ranks[: max(len(log) - span + 1, 0)] == log.ranks[span - 1 :])
        sums = np.append(np.uint64(0), scrambled(batches.keys).cumsum())
        keys = sums[rows + span] - sums[rows]
        order = np.lexsort((log.times[rows], keys))
        (again,) = np.nonzero(keys[order][1:] == keys[order][:-1])
        earlier, later = rows[order[again]], rows[order[again + 1]]
        # A stream that goes round and round has repeated itself before the restart too.
        at_restart = np.isin(log.times[later], [one.time for one in log.restarts])
        at_restart &= ~np.isin(later - span, later)
        (copies,) = np.nonzero(at_restart | (log.times[earlier] == log.times[later]))
        for at in copies[np.argsort(log.times[later[copies]])][:LOOKED_AT]:
            run = log.only(np.arange(later[at], later[at] + span))
            if len(np.unique(run.items)) >= RUN // 2:
                what = (
                    f"The {counted(span, 'batch', 'batches')} from {log.place(later[at])} had come "
                    f"from {log.place(earlier[at])}."
                )
                raise Fault(Finding(self.kind, what))


class LoggedSteps(LoggedEpochs):
    """Each step, over all ranks, is one observation."""

    @property
    def first_step(self) -> int:
        timeline = self.log.timeline
        return 0 if timeline.is_by_epoch else int(timeline.steps[0])

    def place(self, row: int) -> str:
        return self.log.place(row)
