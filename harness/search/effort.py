"""How many draws an input gets before anything is known against it.

The clock has no say. A call's cost is reckoned from its size and from its lines of Python.
"""

import numpy as np

from batchproof.oracle.arithmetic import shares

from .scenario import Scenario

SMALL, GLANCE, LEAST, MOST = 500, 200, 4, 3000  # draws
EPOCHS, GLANCED_EPOCHS = 48, 8
FEW = 32  # items, up to which some thousand epochs show a slight bias in their order
# So many items, times √n, show a misplaced share of 0.1 even if it is scattered over all items.
SCATTERED = 200
POOLED = 1500  # items that show it if it goes by position, weight or remainder
WORK = 300_000  # for one input, in units of about a microsecond
STRAIGHT = 200  # lines that a call may run without a loop


def screening_draws(scenario: Scenario, steps: int, items: int) -> int:
    """A draw runs `steps` lines of Python, and gives so many items."""
    affordable = WORK / _cost(scenario, steps, items)
    glance = min(GLANCE, affordable / 4)
    if scenario.core and items <= 4:
        return 2 * SMALL
    if scenario.is_glance:
        return int(max(glance, LEAST))
    wanted = max(_wanted(scenario, items), scenario.least_items / items)
    return int(max(min(wanted, affordable), glance, LEAST))


def screening_epochs(scenario: Scenario, steps: int, is_searched: bool) -> int:
    """For a claim about epochs. A broken rule shows in a few, and a slight bias in hundreds."""
    affordable = WORK / (100 + 0.2 * steps + 0.3 * scenario.n)
    if scenario.is_glance:
        wanted = GLANCED_EPOCHS
    elif not is_searched and scenario.n <= FEW:  # a search has smaller inputs for that
        wanted, affordable = MOST, 2 * affordable
    else:
        wanted = SMALL if scenario.n < 11 else EPOCHS
    return int(np.clip(affordable, LEAST, wanted))


def _wanted(scenario: Scenario, items: int) -> float:
    if scenario.n < 11 or scenario.weights.ndim > 1:
        return min(SMALL, 10 * POOLED / items)
    if items == 1:  # a k of 3 is near enough, and says three times as much
        return SMALL if scenario.n < 5000 else GLANCE
    heavy = 3 / (shares(scenario.weights) ** 2).sum()  # the items that have most of the weight
    scattered = SCATTERED * np.sqrt(min(heavy, scenario.n)) / items
    return min(scattered, MOST) if scattered < 2.1 * MOST else POOLED / items


def _cost(scenario: Scenario, steps: int, items: int) -> float:
    """Weights that differ must be read. A line in a loop may be one step, or a pass over them."""
    steps = 1 << max(steps, 1).bit_length() - 1  # so that a stray line changes nothing
    each = 0.004 if np.ptp(scenario.weights) else 0.001
    each += 2e-4 * max(steps - STRAIGHT, 0)
    return 10 + 0.1 * steps + each * scenario.weights.size + 0.3 * items
