"""When a run is restarted."""

import numpy as np

from batchproof.kinds.epochs.checks.epochs import BETWEEN

from .epoch import Epoch
from .launches import Launch, Stops

KINDS = 9  # of epoch, as `Restarts.stops` lists them
EARLY = 36  # epochs, of which two in three have restarts. Later one does, as a build may be slow.


class Restarts:
    """Each kind in turn, from the `opening`. A fault may need a restart on the heels of another."""

    def __init__(self, opening: int, rng: np.random.Generator) -> None:
        self.turn, self.rng = opening, rng
        self.steps = 0  # of the latest epoch that had none, on its shortest rank
        self.epochs = 0
        self.is_iterator = False  # whether every epoch is the first of its launch

    def stops(self, is_first: bool) -> Stops:
        """For the next epoch, which may be the first of its launch."""
        self.epochs += 1
        last = self.steps
        early, late = np.sort(self.rng.integers(1, max(last, 2), size=2)).tolist()
        kinds = [
            (1,),
            (BETWEEN,),
            (last,),
            (early, early + 1),
            (0,),
            (max(last - 1, 0),),
            (BETWEEN, 0),
            (late, late),
            (early, late),
        ]
        stops = kinds[self.turn % KINDS]
        is_due = self.epochs % 3 == 1 or (self.epochs % 3 == 2 and self.epochs < EARLY)
        if not is_due or (BETWEEN in stops and is_first and not self.is_iterator):
            return ()
        self.turn += 1
        return stops

    def note(self, epoch: Epoch, launch: Launch) -> None:
        self.is_iterator = launch.is_spent
        if not epoch.occasion.stops:
            self.steps = min(epoch.occasion.last_steps or map(len, epoch.ranks))
