"""Which input a search tries next."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from . import neighbours
from .candidates import SIZES
from .inputs import MAX_ITEMS
from .scenario import Scenario
from .source import SourceWatch
from .space import InputSpace

MAX_CONSTANTS = 8
LARGE_CONSTANTS = 2 * neighbours.LARGEST  # their sum, since each is tried as a number of items
MAX_SHARPER = 15  # inputs in a run
MAX_GROWN = 150_000  # items that are added to declined inputs, in all
FULL_REPAIRS = 8  # declined inputs outside the core, for which every repair is tried


class Explorer:
    """Offers further inputs, each only once. Where the inputs are listed, it offers none."""

    def __init__(
        self,
        space: InputSpace,
        planned: list[Scenario],
        watch: SourceWatch,
        reach: Callable[[Scenario], Scenario | None],
        seed: int,
    ) -> None:
        """`reach` gives an input whatever history the sampler needs."""
        self.space, self.watch, self.reach = space, watch, reach
        self.rng = np.random.default_rng([seed, 1])
        self.tried = {scenario.identity for scenario in planned}
        self.constants: list[float] = []
        self.helpful: deque[tuple[neighbours.Change, ...]] = deque()  # repairs, the latest first
        self.declined = self.sharpened = self.grown = 0
        self.offered: tuple[neighbours.Change, ...] = ()

    def _new(self, scenario: Scenario | None, most: int = SIZES[-1]) -> Iterator[Scenario]:
        admitted = self.space.admit(scenario) if scenario and scenario.n <= most else None
        admitted = admitted and self.reach(admitted)
        if admitted and admitted.identity not in self.tried:
            self.tried.add(admitted.identity)
            yield admitted

    def from_source(self) -> Iterator[Scenario]:
        """Around the constants that have come to light since this was last asked."""
        found = []
        for constant in self.watch.constants:
            if constant in self.constants or len(self.constants) >= MAX_CONSTANTS:
                continue
            if SIZES[-1] <= constant <= neighbours.LARGEST and not self._affords(constant):
                continue
            around = list(neighbours.around(constant, self.rng))
            self.constants += [constant] if around else []
            found += [*around, *neighbours.after_additions(constant)]
        found += neighbours.paired(self.constants, self.rng) if found else []
        for scenario in sorted(found, key=lambda scenario: (scenario.n, scenario.k)):
            yield from self._new(self.space.adapt(scenario, self.rng), most=MAX_ITEMS)

    def _affords(self, size: float) -> bool:
        spent = sum(one for one in self.constants if one <= neighbours.LARGEST)
        is_accepted = self.space.accepted is not None and size <= self.space.accepted.max_n
        return is_accepted and spent + size <= LARGE_CONSTANTS

    def untried(self, screened: list[Scenario]) -> list[int]:
        """The whole numbers in the source that no input has had just more items than."""
        sizes = {scenario.n for scenario in screened}
        whole = {int(one) for one in self.watch.constants if one % 1 == 0 and 4 < one < 2**64}
        return sorted((one for one in whole if one + 1 not in sizes), reverse=True)

    def sharper(self, suspicious: Scenario) -> Iterator[Scenario]:
        for scenario in neighbours.sharper(suspicious, self.rng):
            for new in self._new(scenario if self.sharpened < MAX_SHARPER else None):
                self.sharpened += 1
                yield new

    def instead_of(self, declined: Scenario) -> Iterator[Scenario]:
        """Inputs like one that the sampler declined. Stop asking once it has accepted one."""
        if declined.weights.ndim > 1 or not self.space.is_searched:
            return
        declined = replace(declined, history=None)  # its route gives each repair a like one
        self.declined += not declined.core
        known = list(self.helpful)
        untried = (
            neighbours.SINGLE_REPAIRS if declined.core or self.declined <= FULL_REPAIRS else []
        )
        if declined.core and not known:
            untried = untried + neighbours.DOUBLE_REPAIRS
        untried = untried and untried + neighbours.GROWTHS
        for repairs in known + [repairs for repairs in untried if repairs not in known]:
            repaired = neighbours.repaired(declined, repairs)
            growth = max(repaired.n - declined.n, 0) if repairs in neighbours.GROWTHS else 0
            if self.grown + growth > MAX_GROWN and not declined.core:
                continue
            for scenario in self._new(repaired):
                self.offered, self.grown = repairs, self.grown + growth
                yield scenario

    def was_accepted(self) -> None:
        """The last input from `instead_of` was, so its repair is tried first from now on."""
        if self.offered in self.helpful:
            self.helpful.remove(self.offered)
        self.helpful.appendleft(self.offered)
