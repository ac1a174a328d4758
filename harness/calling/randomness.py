"""The randomness that a run hands to a sampler."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from batchproof.sharing import Shared, Turns

SEED_GAP = 4096


@dataclass
class Stream:
    """The randomness of one input. `used` has the seeds that the whole run has handed out."""

    rng: np.random.Generator
    used: set[int] = field(default_factory=set)
    reserved: list[int] = field(default_factory=list)  # drawn in advance, for another process

    def seeds(self, count: int) -> list[int]:
        """Seeds that fit every language's generator, in 31 bits, and that never come twice."""
        fresh, self.reserved = self.reserved[:count], self.reserved[count:]
        while len(fresh) < count:
            for seed in self.rng.integers(1, 2**31, count - len(fresh)).tolist():
                if seed not in self.used:
                    self.used.add(seed)
                    fresh.append(seed)
        return fresh

    def spaced_seed(self) -> int:
        """A seed that is at least half of SEED_GAP below the next that the run hands out."""
        while -(slot := self.seeds(1)[0] // SEED_GAP) in self.used or slot == 2**31 // SEED_GAP - 1:
            pass
        self.used.add(-slot)
        return slot * SEED_GAP + int(self.rng.integers(1, SEED_GAP // 4))

    def aside(self) -> Stream:
        """An independent stream, whose use leaves this one's draws as they would have been."""
        return Stream(self.rng.spawn(1)[0], self.used)

    def exported(self, seeds: int) -> Stream:
        """An independent stream for a worker, with its own share of the run's seeds."""
        return Stream(self.rng.spawn(1)[0], set(), self.seeds(seeds))


def seed_globals(seed: int) -> None:
    """So that a sampler which uses the global generators can be replayed too."""
    np.random.seed(seed)  # noqa: NPY002
    random.seed(seed << 32)  # the same seed would give NumPy's numbers again
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed + 2**31)


def global_states() -> tuple[Any, ...]:
    torch = sys.modules.get("torch")
    return np.random.get_state(), random.getstate(), torch and torch.get_rng_state()  # noqa: NPY002


def set_global_states(states: tuple[Any, ...]) -> None:
    np.random.set_state(states[0])  # noqa: NPY002
    random.setstate(states[1])
    if states[2] is not None:
        sys.modules["torch"].set_rng_state(states[2])


@contextmanager
def keeping_globals() -> Iterator[None]:
    states = global_states()
    try:
        yield
    finally:
        set_global_states(states)


class Globals:
    """A run's hold on the global generators, which are left as they were found.

    Runs on two threads draw from the same ones. Either, by seeding them, could hand the other a
    stream that it has had before. So a run that has once had company no longer seeds them.
    """

    kept, turns = Shared(keeping_globals), Turns()
    holders: set[Globals] = set()  # noqa: RUF012

    def __init__(self) -> None:
        self.is_alone = True

    def __enter__(self) -> Globals:
        with self.kept.lock:
            self.kept.__enter__()
            self.holders.add(self)
            for holder in self.holders:
                holder.is_alone &= len(self.holders) == 1
        return self

    def __exit__(self, *error: object) -> None:
        with self.kept.lock:
            self.holders.remove(self)
            self.kept.__exit__()

    @classmethod
    @contextmanager
    def turn(cls, rewinds: bool) -> Iterator[None]:
        """Draws that rewind the global generators, as for ranks, wait to have them alone."""
        with cls.turns.taking(alone=rewinds), keeping_globals() if rewinds else nullcontext():
            yield

    def seed(self, stream: Stream) -> None:
        (seed,) = stream.seeds(1)
        with self.kept.lock:
            if self.is_alone:
                seed_globals(seed)
