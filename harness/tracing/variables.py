"""Independent uniform variables, and the probability of what a path has learnt about them.

A comparison with a number narrows a variable's interval. A comparison of two variables orders them
on a common axis, and joins them in a group. Two kinds of group can be integrated exactly: keys that
are linear in their variables, and races of exponential clocks.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from graphlib import TopologicalSorter
from itertools import pairwise

import numpy as np

MAX_GROUP = 12


@dataclass(frozen=True)
class LinearKey:
    """The key is shift + slope·U."""

    shift: float
    slope: float


@dataclass(frozen=True)
class ExponentialKey:
    """The key is E·exp(log_scale), where E is −log U, or −log(1 − U) if flipped."""

    log_scale: float
    flipped: bool


@dataclass(eq=False)
class Variable:
    low: float = 0.0
    high: float = 1.0
    key: LinearKey | ExponentialKey | None = None
    earlier: list[Variable] = field(default_factory=list)  # those whose keys are smaller
    group: list[Variable] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.group = [self]

    def span(self) -> tuple[float, float]:
        """The least and the greatest value of a linear key."""
        assert isinstance(self.key, LinearKey)
        ends = (
            self.key.shift + self.key.slope * self.low,
            self.key.shift + self.key.slope * self.high,
        )
        return min(ends), max(ends)


def join(one: Variable, other: Variable) -> None:
    if one.group is not other.group:
        merged = one.group + other.group
        for variable in merged:
            variable.group = merged


def probability(group: list[Variable]) -> float:
    """The probability that the variables lie in their intervals, with their keys in order."""
    if len(group) == 1:
        return group[0].high - group[0].low
    bits = {variable: 1 << place for place, variable in enumerate(group)}
    needs = [sum({bits[other] for other in variable.earlier}) for variable in group]
    return (_race if isinstance(group[0].key, ExponentialKey) else _sweep)(group, needs)


def _rates(clocks: list[ExponentialKey]) -> list[float]:
    """As shares of the fastest rate, since the rates themselves may overflow."""
    least = min(clock.log_scale for clock in clocks)
    return [math.exp(least - clock.log_scale) for clock in clocks]


def _keys[Key: (LinearKey, ExponentialKey)](group: list[Variable], kind: type[Key]) -> list[Key]:
    keys = [variable.key for variable in group if isinstance(variable.key, kind)]
    assert len(keys) == len(group)
    return keys


def _race(group: list[Variable], needs: list[int]) -> float:
    """Clocks have no memory, so each next one to ring is drawn by its rate."""
    clocks = _keys(group, ExponentialKey)

    @cache
    def rest(waiting: int) -> float:
        if not waiting:
            return 1.0
        live = [i for i in range(len(group)) if waiting >> i & 1]
        rates = dict(zip(live, _rates([clocks[i] for i in live]), strict=True))
        allowed = sum(rates[i] * rest(waiting ^ 1 << i) for i in live if not needs[i] & waiting)
        return allowed / sum(rates.values())

    return rest((1 << len(group)) - 1)


def _sweep(group: list[Variable], needs: list[int]) -> float:
    """Sweep the axis. In a stretch of constant densities, m keys have m! equally likely orders."""
    keys = _keys(group, LinearKey)
    spans = [variable.span() for variable in group]
    passed = {0: 1.0}  # for each set of keys, the probability that just these lie behind
    for start, stop in pairwise(sorted({end for span in spans for end in span})):
        chances = {
            i: (stop - start) / abs(key.slope)
            for i, key in enumerate(keys)
            if spans[i][0] <= start and stop <= spans[i][1]
        }
        layer, passed = passed, defaultdict(float, passed)
        for count in range(1, len(chances) + 1):
            following: dict[int, float] = defaultdict(float)
            for behind, mass in layer.items():
                for i, chance in chances.items():
                    if not behind >> i & 1 and not needs[i] & ~behind:
                        following[behind | 1 << i] += mass * chance / count
            for behind, mass in (layer := following).items():
                passed[behind] += mass
    return passed.get((1 << len(group)) - 1, 0.0)


def example_values(variables: list[Variable], rng: np.random.Generator) -> list[float]:
    """A random value for each variable, such that all bounds and orders hold."""
    values = {v: v.low + (v.high - v.low) * rng.random() for v in variables}
    for group in {id(v.group): v.group for v in variables if len(v.group) > 1}.values():
        order = list(TopologicalSorter({v: v.earlier for v in group}).static_order())
        example = _example_race if isinstance(group[0].key, ExponentialKey) else _example_line
        values.update(zip(order, example(order, rng), strict=True))
    return [values[variable] for variable in variables]


def _example_race(order: list[Variable], rng: np.random.Generator) -> list[float]:
    clocks = _keys(order, ExponentialKey)
    log_time = -math.inf
    values = []
    for place, clock in enumerate(clocks):
        # Short waits, so that even a fast clock that rings late keeps a value in range.
        log_wait = math.log(rng.uniform(0.2, 1) / sum(_rates(clocks[place:])))
        log_wait += min(waiting.log_scale for waiting in clocks[place:])
        log_time = max(log_time, log_wait) + math.log1p(math.exp(-abs(log_time - log_wait)))
        survival = math.exp(-math.exp(log_time - clock.log_scale))
        values.append(1 - survival if clock.flipped else survival)
    return values


def _example_line(order: list[Variable], rng: np.random.Generator) -> list[float]:
    ceilings = {variable: variable.span()[1] for variable in order}
    for variable in reversed(order):
        for other in variable.earlier:
            ceilings[other] = min(ceilings[other], ceilings[variable])
    places: dict[Variable, float] = {}
    for variable in order:
        floor = max([variable.span()[0], *(places[other] for other in variable.earlier)])
        places[variable] = floor + (ceilings[variable] - floor) * rng.uniform(0.05, 0.6)
    keys = zip(order, _keys(order, LinearKey), strict=True)
    return [(places[variable] - key.shift) / key.slope for variable, key in keys]
