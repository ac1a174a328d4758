"""How many draws an input gets before anything is known against it.

A call's cost is reckoned from its size and from its lines of Python. The engine thins a screen
that turns out too dear.
"""

import numpy as np

from batchproof import effort
from batchproof.oracle.arithmetic import shares

from .scenario import Scenario


def screening_draws(scenario: Scenario, steps: int, items: int) -> int:
    """A draw runs `steps` lines of Python, and gives so many items."""
    affordable = effort.SCREEN_WORK / _cost(scenario, steps, items)
    brief = min(effort.BRIEF_SCREEN, affordable / 4)
    if scenario.core and items <= 4:
        return 2 * effort.SMALL_SCREEN
    if scenario.is_brief:
        return int(max(brief, effort.LEAST_SCREEN))
    wanted = max(_wanted(scenario, items), scenario.least_items / items)
    return int(max(min(wanted, affordable), brief, effort.LEAST_SCREEN))


def _wanted(scenario: Scenario, items: int) -> float:
    if scenario.n < 11 or scenario.weights.ndim > 1:
        return min(effort.SMALL_SCREEN, 10 * effort.POOLED_ITEMS / items)
    if items == 1:  # a k of 3 is near enough, and says three times as much
        return effort.SMALL_SCREEN if scenario.n < 5000 else effort.BRIEF_SCREEN
    heavy = 3 / (shares(scenario.weights) ** 2).sum()  # the items that have most of the weight
    scattered = effort.SCATTERED_ITEMS * np.sqrt(min(heavy, scenario.n)) / items
    return (
        min(scattered, effort.LONGEST_SCREEN)
        if scattered < 2.1 * effort.LONGEST_SCREEN
        else effort.POOLED_ITEMS / items
    )


def _cost(scenario: Scenario, steps: int, items: int) -> float:
    """Weights that differ must be read. A line in a loop may be one step, or a pass over them."""
    steps = 1 << max(steps, 1).bit_length() - 1  # so that a stray line changes nothing
    each = 0.004 if np.ptp(scenario.weights) else 0.001
    each += 2e-4 * max(steps - effort.STRAIGHT_LINES, 0)
    return 10 + 0.1 * steps + each * scenario.weights.size + 0.3 * items
