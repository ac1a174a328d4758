"""One run of a sampler: the decisions that it took, and the uniform variables that it drew."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from .variables import Variable, example_values

MAX_DECISIONS = 2000


class Untraceable(BaseException):
    """Says why a trace cannot be trusted. The sampler's own `except Exception` lets it through."""


class Postponed(BaseException):
    """The path has become less likely than others that wait, as it does in a rejection loop."""


@dataclass(frozen=True)
class Branch:
    """The decisions that lead to a point of the tree, and the probability of getting there."""

    mass: float
    decisions: tuple[int, ...]

    def __lt__(self, other: "Branch") -> bool:
        return self.mass > other.mass


class Path:
    """Follows a branch, then always takes the likeliest option and notes the others."""

    def __init__(self, start: Branch, floor: float) -> None:
        self.mass, self.decisions, self.floor = start.mass, list(start.decisions), floor
        self.place = 0
        self.forks: list[Branch] = []
        self.picks: list[int] = []  # the discrete decisions, which a replay repeats
        self.variables: list[Variable] = []
        self.interruption: BaseException | None = None

    def interrupt(self, reason: BaseException) -> NoReturn:
        self.interruption = self.interruption or reason  # in case the sampler swallows it
        raise reason

    def decide(self, chances: Callable[[], Sequence[float]]) -> int:
        """One of the options. Their chances are asked for only the first time here."""
        if self.place == len(self.decisions):
            if self.place > MAX_DECISIONS:
                self.interrupt(Untraceable("one call makes too many random decisions"))
            here, masses = tuple(self.decisions), [self.mass * chance for chance in chances()]
            if self.mass < self.floor and not self.interruption:
                self.forks.append(Branch(self.mass, here))
                self.interrupt(Postponed())
            best = max(range(len(masses)), key=masses.__getitem__)
            self.forks += [Branch(m, (*here, i)) for i, m in enumerate(masses) if m and i != best]
            self.mass = masses[best]
            self.decisions.append(best)
        self.place += 1
        return self.decisions[self.place - 1]

    def pick(self, chances: Callable[[], Sequence[float]]) -> int:
        self.picks.append(self.decide(chances))
        return self.picks[-1]


class Replay:
    """The same path with ordinary numbers: its discrete picks, and values that meet its bounds."""

    def __init__(self, path: Path, rng: np.random.Generator) -> None:
        self.picks, self.values = path.picks[::-1], example_values(path.variables, rng)[::-1]
        self.interruption: BaseException | None = None

    def interrupt(self, reason: BaseException) -> NoReturn:
        self.interruption = reason
        raise reason

    def pick(self, chances: Callable[[], Sequence[float]]) -> int:
        return self.picks.pop() if self.picks else self.interrupt(Postponed())

    def uniform(self) -> float:
        return self.values.pop() if self.values else self.interrupt(Postponed())
