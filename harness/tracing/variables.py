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
from typing import NamedTuple

import numpy as np

MAX_GROUP = 12


class Line(NamedTuple):
    """The key is shift + slope·U."""

    shift: float
    slope: float


class Clock(NamedTuple):
    """The key is E·exp(log_scale), where E is −log U, or −log(1 − U) if flipped."""

    log_scale: float
    flipped: bool


@dataclass(eq=False)
class Variable:
    low: float = 0.0
    high: float = 1.0
    key: Line | Clock | None = None
    earlier: list["Variable"] = field(default_factory=list)  # those whose keys are smaller
    group: list["Variable"] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.group = [self]

    def span(self) -> tuple[float, float]:
        """The least and the greatest value of a linear key."""
        assert isinstance(self.key, Line)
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
    return (_race if isinstance(group[0].key, Clock) else _sweep)(group, needs)


def _rates(group: list[Variable]) -> list[float]:
    scales = [variable.key[0] for variable in group if variable.key]
    return [math.exp(max(min(scales) - scale, -700)) for scale in scales]


def _race(group: list[Variable], needs: list[int]) -> float:
    """Clocks have no memory, so each next one to ring is drawn by its rate."""
    rates = _rates(group)

    @cache
    def rest(waiting: int) -> float:
        if not waiting:
            return 1.0
        live = [i for i in range(len(group)) if waiting >> i & 1]
        allowed = sum(rates[i] * rest(waiting ^ 1 << i) for i in live if not needs[i] & waiting)
        return allowed / sum(rates[i] for i in live)

    return rest((1 << len(group)) - 1)


def _sweep(group: list[Variable], needs: list[int]) -> float:
    """Sweep the axis. In a stretch of constant densities, m keys have m! equally likely orders."""
    spans = [variable.span() for variable in group]
    passed = {0: 1.0}  # for each set of keys, the probability that just these lie behind
    for start, stop in pairwise(sorted({end for span in spans for end in span})):
        chances = {
            i: (stop - start) / abs(variable.key[1])
            for i, variable in enumerate(group)
            if variable.key and spans[i][0] <= start and stop <= spans[i][1]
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
    values = {v: v.low + (v.high - v.low) * rng.uniform(0.05, 0.95) for v in variables}
    for group in {id(v.group): v.group for v in variables if len(v.group) > 1}.values():
        order = list(TopologicalSorter({v: v.earlier for v in group}).static_order())
        if isinstance(group[0].key, Clock):
            rates, time = _rates(order), 0.0
            for place, variable in enumerate(order):
                # Short waits, so that even a fast clock that rings late keeps a value in range.
                time += rng.uniform(0.2, 1) / sum(rates[place:])
                survival = math.exp(-time * rates[place])
                values[variable] = 1 - survival if variable.key and variable.key[1] else survival
            continue
        ceilings = {variable: variable.span()[1] for variable in order}
        for variable in reversed(order):
            for other in variable.earlier:
                ceilings[other] = min(ceilings[other], ceilings[variable])
        keys: dict[Variable, float] = {}
        for variable in order:
            assert variable.key
            floor = max([variable.span()[0], *(keys[other] for other in variable.earlier)])
            keys[variable] = floor + (ceilings[variable] - floor) * rng.uniform(0.05, 0.6)
            values[variable] = (keys[variable] - variable.key[0]) / variable.key[1]
    return [values[variable] for variable in variables]
