"""A log under a `Mixture`."""

from collections.abc import Callable, Iterator

import numpy as np

from batchproof.checks.check import Check
from batchproof.checks.observations import Batches
from batchproof.claims.checklist import Terms
from batchproof.kinds.epochs.checks.copying import Copying
from batchproof.kinds.epochs.checks.epochs import Occasion
from batchproof.kinds.epochs.checks.shares import Shares
from batchproof.kinds.epochs.mixtures import Mixture
from batchproof.oracle.values import Indices

from .gaps import gaps_in, logged_worlds
from .kind import Account, LogKind
from .log import Log
from .observed import LoggedEpochs


class LoggedMixture(LogKind):
    unit = "steps"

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
        return [Shares(self.mixture, terms.allow), Copying(self.mixture)]


class LoggedSteps(LoggedEpochs):
    """Each step, over all ranks, is one observation."""

    @property
    def first_step(self) -> int:
        moments = self.log.moments
        return 0 if moments.is_by_epoch else int(moments.steps[0])

    def place(self, row: int) -> str:
        return self.log.place(row)
