"""One call of a sampler under a trace: the decisions that it takes, and the numbers that it draws.

A call that the trace stops following is discarded. It is interrupted at most once, and gets real
random numbers from then on, since a sampler might swallow the interruption and retry for ever.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np

from .errors import Stopped, Untraceable
from .streams import End, Streams
from .variables import Variable, example_values

MAX_DECISIONS = 2000
MAX_VARIABLES = 10_000
TOO_MANY_PATHS = "it has too many paths"


class SpareBits(np.random.PCG64):
    """A type of its own, so that no trace mistakes another's spare for a sampler's generator."""


class SpareRandom(random.Random):
    """The same, for Python's functions."""


class Spares:
    """Real generators, which check a stand-in's arguments and answer when it cannot."""

    def __init__(self, seed: int) -> None:
        self.generator = np.random.Generator(SpareBits(seed))
        self.legacy = np.random.RandomState(self.generator.bit_generator)
        self.python = SpareRandom(seed)


@dataclass(frozen=True)
class Branch:
    """The decisions that lead to a point of the tree, and the probability of getting there."""

    mass: float
    decisions: tuple[int, ...]

    def __lt__(self, other: Branch) -> bool:
        return self.mass > other.mass


class TracedCall:
    """The two kinds of randomness, `pick` and `uniform`, from which all the rest is made."""

    def __init__(self, spares: Spares, end: End | None = None) -> None:
        self.spares = spares
        self.streams = Streams(spares.python, end)
        self.torch_states: dict[int, int] = {}  # of each PyTorch generator, as it was last seen
        self.uses_pytorch = False
        self.is_stopped = False
        self.is_aside = False  # whether its numbers are real for now
        self.refusal = ""  # why the sampler can have no trace at all

    def pick(self, weights: Sequence[float]) -> int:
        raise NotImplementedError

    def uniform(self) -> Variable | float:
        raise NotImplementedError

    @property
    def work(self) -> int:
        """About how many random decisions it has made."""
        raise NotImplementedError

    def give_up(self, reason: str) -> None:
        self.is_stopped = True
        self.refusal = self.refusal or reason

    def follow[T](
        self, traced: Callable[..., T], real: Callable[..., T], gap: str, *given: Any
    ) -> T:
        """The traced answer if there is one, or else the real one. `gap` names the operation."""
        if not self.is_stopped and not self.is_aside:
            try:
                return traced(*given)
            except Stopped:
                self.is_stopped = True
                raise
            except Untraceable as reason:
                self.give_up(str(reason))
            except Exception:  # the gap is ours, so it must not become the sampler's error
                self.give_up(gap)
        return real(*given)


# Each thread has its own, so the stand-ins can tell the sampler's calls from everybody else's.
CURRENT: ContextVar[TracedCall | None] = ContextVar("traced call", default=None)


@contextmanager
def unfollowed() -> Iterator[None]:
    """Within a traced call, real random numbers for work whose outcome is thrown away.

    If the call's result depends on them after all, its replays differ, and it has no trace.
    """
    if not (call := CURRENT.get()):
        yield
        return
    call.is_aside = True
    try:
        yield
    finally:
        call.is_aside = False


class BranchingCall(TracedCall):
    """Follows a branch, then always takes the likeliest option and notes the others.

    Below a mass of `floor`, which a rejection loop soon reaches, the rest is postponed.
    """

    def __init__(self, spares: Spares, start: Branch, floor: float) -> None:
        super().__init__(spares)
        self.mass = start.mass
        self.decisions = list(start.decisions)
        self.floor = floor
        self.place = 0
        self.forks: list[Branch] = []
        self.picks: list[tuple[tuple[float, ...], int]] = []  # the weights, and the one picked
        self.variables: list[Variable] = []

    def decide(self, weights: Callable[[], Sequence[float]]) -> int:
        """One of the options. Their weights are asked for only the first time here."""
        if self.place == len(self.decisions):
            self._fork(weights)
        self.place += 1
        return self.decisions[self.place - 1]

    def _fork(self, weights: Callable[[], Sequence[float]]) -> None:
        if self.place > MAX_DECISIONS:
            raise Untraceable("one call makes too many random decisions")
        here = tuple(self.decisions)
        if self.mass < self.floor:
            self.forks.append(Branch(self.mass, here))
            raise Stopped
        options = weights()
        total = sum(options)
        masses = [self.mass * (weight / total) for weight in options]
        best = max(range(len(masses)), key=masses.__getitem__)
        self.forks += [Branch(m, (*here, i)) for i, m in enumerate(masses) if m and i != best]
        self.mass = masses[best]
        self.decisions.append(best)

    def pick(self, weights: Sequence[float]) -> int:
        picked = self.decide(lambda: weights)
        self.picks.append((tuple(weights), picked))
        return picked

    def uniform(self) -> Variable:
        if len(self.variables) >= MAX_VARIABLES:
            raise Untraceable("one call draws too many numbers")
        self.variables.append(Variable())
        return self.variables[-1]

    @property
    def work(self) -> int:
        return self.place + len(self.variables)

    def conditions(self) -> list[Any]:
        """All that the path's mass depends on."""
        bounds = [(each.low, each.high, each.key) for each in self.variables]
        return [self.picks, bounds, self.streams.keys]


class ReplayedCall(TracedCall):
    """A path again with ordinary numbers: its discrete picks, and values that meet its bounds."""

    def __init__(self, path: BranchingCall, end: End | None = None) -> None:
        super().__init__(path.spares, end)
        self.numbers = len(path.picks) + len(path.variables)
        self.keys = path.streams.keys
        self.picks = path.picks[::-1]
        self.values = example_values(path.variables, path.spares.generator)[::-1]

    def pick(self, weights: Sequence[float]) -> int:
        if not self.picks or self.picks[-1][0] != tuple(weights):
            raise Stopped
        return self.picks.pop()[1]

    def uniform(self) -> float:
        if not self.values:
            raise Stopped
        return self.values.pop()

    @property
    def work(self) -> int:
        return self.numbers

    @property
    def kept_to_its_path(self) -> bool:
        has_its_streams = bool(self.streams.end) or self.streams.keys == self.keys
        return has_its_streams and not (self.is_stopped or self.picks or self.values)
