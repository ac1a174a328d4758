"""The inputs that a search starts from, for a claim about whole epochs."""

from collections.abc import Iterator

import numpy as np

from batchproof.kinds.batches.search.scenario import Scenario

# As (n, k, ranks). Most faults need sizes that do not divide.
CORE = [(24, 3, 2), (23, 2, 3), (211, 16, 4), (127, 3, 2)]
# A slight bias shows only in many epochs of a few items.
TINY = [(3, 1, 1), (4, 1, 2), (5, 2, 1), (7, 1, 1)]
# A shuffle buffer looks perfect until the data is much larger.
LARGE = [(64, 8, 2), (100, 7, 3), (257, 4, 1), (1000, 32, 8), (1025, 64, 2), (4099, 128, 3)]
LARGE += [(16_384, 256, 4), (50_021, 500, 2)]


def for_a_rule() -> Iterator[Scenario]:
    for n, k, ranks in CORE:
        yield Scenario(np.ones(n), k, core=True, ranks=ranks)
    for n, k, ranks in sorted(_around_a_step()):
        yield Scenario(np.ones(n), k, ranks=ranks, is_brief=True)
    for n, k, ranks in TINY + LARGE:
        yield Scenario(np.ones(n), k, ranks=ranks)


def _around_a_step() -> set[tuple[int, int, int]]:
    """Whole steps, and one item, one for each rank, or one batch more or less."""
    sizes = set()
    for k, ranks in (1, 2), (2, 1), (2, 2), (3, 4), (4, 1), (4, 3), (2, 8):
        step = k * ranks
        sizes |= {(2 * step + extra, k, ranks) for extra in (-1, 0, 1, ranks, k, k + 1)}
        sizes |= {(n, k, ranks) for n in (step, step - 1) if n}
    return sizes | {(1, 1, 1), (3, 2, 4)}
