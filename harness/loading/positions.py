"""Which random numbers a batch gets. They follow from the seed, the rank and the position."""

import os
import sys
from dataclasses import dataclass
from types import ModuleType

import numpy as np


@dataclass
class Position:
    """How far an epoch has come. It is the same on every rank, so any rank's checkpoint serves."""

    epoch: int
    step: int = 0
    # Batches are drawn in blocks. To resume, the last block is drawn again.
    block_start: int = 0
    block_checksum: int = -1  # of what drew it

    def block_generator(self, seed: list[int], rank: int) -> np.random.Generator:
        place = rank, self.epoch, self.block_start
        return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=place))


def current_rank() -> int:
    """This process's rank in torch.distributed or, until that starts, as its launcher gives it."""
    if distributed := _started():
        return distributed.get_rank()
    rank = os.environ.get("RANK", "")
    return int(rank) if rank.isdecimal() and "WORLD_SIZE" in os.environ else 0


def current_world_size() -> int | None:
    """Found in the same way. None if nothing says that there is a world."""
    if distributed := _started():
        return distributed.get_world_size()
    size = os.environ.get("WORLD_SIZE", "")
    return int(size) if size.isdecimal() else None


def _started() -> ModuleType | None:
    distributed = sys.modules.get("torch.distributed")
    is_started = distributed and distributed.is_available() and distributed.is_initialized()
    return distributed if is_started else None
