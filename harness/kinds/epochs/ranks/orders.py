"""What a rank is told to do. A launch is a list of these, and so is the script of a fault."""

from typing import Any, NamedTuple

from batchproof.oracle.values import Floats

RANK_GAP = 2654435769  # between the seeds of their global generators, where those differ
MOST_RANKS = 1 << 16


class Build(NamedTuple):
    """Start as a new process would, and build a loader."""

    weights: Floats
    k: int
    seed: int
    ranks: int  # the world size
    keywords: dict[str, Any]
    are_seeded_alike: bool  # whether the global generators are, on all ranks and at each restart
    input: tuple[int, ...]  # its identity
    is_core: bool
    epoch: int = 0  # the first that it is for, where a loader is built for each
    restarts: int = 0  # before this

    def global_seed(self, rank: int) -> int:
        process = 0 if self.are_seeded_alike else rank + self.restarts * MOST_RANKS
        return (self.seed + process * RANK_GAP) % 2**32


class Announce(NamedTuple):
    """Call `each_epoch`."""

    epoch: int


class Take(NamedTuple):
    """So many steps of the pass, or all that are left."""

    steps: int | None = None


class Save(NamedTuple):
    """Make a checkpoint, for a world of this size."""

    ranks: int


class Load(NamedTuple):
    """Resume from the latest checkpoint."""


type Order = Build | Announce | Take | Save | Load
