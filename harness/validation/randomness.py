"""The randomness that a run hands to a sampler."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np


@dataclass
class Stream:
    """The randomness of one input. `used` has the seeds that the whole run has handed out."""

    rng: np.random.Generator
    used: set[int]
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

    def aside(self) -> "Stream":
        """An independent stream, whose use leaves this one's draws as they would have been."""
        return Stream(self.rng.spawn(1)[0], self.used)

    def exported(self, seeds: int) -> "Stream":
        """An independent stream for a worker, with its own share of the run's seeds."""
        return Stream(self.rng.spawn(1)[0], set(), self.seeds(seeds))

    def seed_globals(self) -> None:
        """So that a sampler which uses the global generators can be replayed too."""
        (seed,) = self.seeds(1)
        np.random.seed(seed)  # noqa: NPY002
        random.seed(seed << 32)  # the same seed would give NumPy's numbers again
        if torch := sys.modules.get("torch"):
            torch.default_generator.manual_seed(seed + 2**31)


@contextmanager
def keeping_globals() -> Iterator[None]:
    """Leave the global generators as they were found."""
    torch = sys.modules.get("torch")
    states = np.random.get_state(), random.getstate(), torch and torch.get_rng_state()  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(states[0])  # noqa: NPY002
        random.setstate(states[1])
        if torch:
            torch.set_rng_state(states[2])
