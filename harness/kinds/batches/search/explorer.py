"""Which input a search tries next."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import TYPE_CHECKING

import numpy as np

from batchproof import effort
from batchproof.clock import OutOfTime
from batchproof.engine.protocol import Search
from batchproof.engine.session import Session
from batchproof.findings import Remark
from batchproof.input import Input

from . import neighbours
from .candidates import SIZES
from .inputs import MAX_ITEMS
from .scenario import Scenario
from .space import InputSpace

if TYPE_CHECKING:
    from batchproof.kinds.batches.subject import OfIndices

SHOWN_CONSTANTS = 20


class Explorer(Search):
    """Offers further inputs, each only once. Where the inputs are listed, it offers none."""

    def __init__(self, subject: OfIndices, space: InputSpace, session: Session) -> None:
        seed, planned = session.options.seed, space.scenarios
        with suppress(OutOfTime), session.clock.watching():  # the run then ends at its first step
            planned = subject.planned(space, seed)
        super().__init__(planned)
        if space.is_searched:
            self.further_share, self.shrinking_share = effort.FURTHER_SHARE, effort.SHRINKING_SHARE
            self.has_mild_core = True
        self.subject, self.space, self.watch, self.seed = subject, space, session.watch, seed
        self.rng = np.random.default_rng([seed, 1])
        self.tried = {scenario.identity for scenario in planned}
        self.constants: list[float] = []
        self.helpful: deque[tuple[neighbours.Change, ...]] = deque()  # repairs, the latest first
        self.declined = self.sharpened = self.grown = 0
        self.offered: tuple[neighbours.Change, ...] = ()

    def _new(self, scenario: Scenario | None, most: int = SIZES[-1]) -> Iterator[Scenario]:
        admitted = self.space.admit(scenario) if scenario and scenario.n <= most else None
        admitted = admitted and self.subject.reached(admitted, self.space, self.seed)
        if admitted and admitted.identity not in self.tried:
            self.tried.add(admitted.identity)
            yield admitted

    def further(self) -> list[Scenario]:
        """Around the constants that have come to light since this was last asked."""
        found = []
        for constant in self.watch.constants:
            if constant in self.constants or len(self.constants) >= effort.CONSTANTS:
                continue
            if SIZES[-1] <= constant <= effort.LARGEST_CONSTANT and not self._affords(constant):
                continue
            around = list(neighbours.around(constant, self.rng))
            self.constants += [constant] if around else []
            found += [*around, *self.subject.near(constant)]
        found += neighbours.paired(self.constants, self.rng) if found else []
        found.sort(key=lambda scenario: (scenario.n, scenario.k))
        adapted = (self.space.adapt(scenario, self.rng) for scenario in found)
        return [new for scenario in adapted for new in self._new(scenario, most=MAX_ITEMS)]

    def _affords(self, size: float) -> bool:
        spent = sum(one for one in self.constants if one <= effort.LARGEST_CONSTANT)
        is_accepted = self.space.accepted is not None and size <= self.space.accepted.max_n
        return is_accepted and spent + size <= 2 * effort.LARGEST_CONSTANT

    def remarks(self, accepted: list[Scenario]) -> list[Remark]:
        """The whole numbers in the source that no input has had just more items than."""
        sizes = {scenario.n for scenario in accepted}
        whole = {int(one) for one in self.watch.constants if one % 1 == 0 and 4 < one < 2**64}
        untried = sorted((one for one in whole if one + 1 not in sizes), reverse=True)
        numbers = ", ".join(f"{constant:,}" for constant in untried[:SHOWN_CONSTANTS])
        if len(untried) > SHOWN_CONSTANTS:
            numbers += f" and {len(untried) - SHOWN_CONSTANTS} smaller"
        text = f"Of the numbers in its code, these were not tried as sizes: {numbers}."
        return [Remark("Constants", text, is_caveat=True)] * bool(untried) + self.watch.remarks()

    def promoted(self, accepted: list[Scenario]) -> Scenario | None:
        """The one whose bound takes the fewest draws."""
        valid = (one for one in accepted if not one.invalid)
        cheapest = min(valid, key=lambda one: one.n**0.5 / one.k, default=None)
        return cheapest and replace(cheapest, core=True, is_brief=False)

    def shrink(self, failed: Scenario, fails: Callable[[Input], bool]) -> None:
        place = 0
        while not failed.invalid:
            # A history has hundreds. Those before the place have just been tried in vain.
            later = islice(enumerate(failed.simpler()), place, None)
            for at, candidate in chain(later, islice(enumerate(failed.simpler()), place)):
                permitted = candidate.permitted(self.space)
                if (simpler := permitted and self.space.admit(permitted)) and fails(simpler):
                    failed, place = simpler, at if simpler.history else 0
                    break
            else:
                return

    def sharper(self, suspicious: Scenario) -> Iterator[Scenario]:
        for scenario in neighbours.sharper(suspicious, self.rng):
            for new in self._new(scenario if self.sharpened < effort.SHARPER_INPUTS else None):
                self.sharpened += 1
                yield new

    def instead_of(self, declined: Scenario) -> Iterator[Scenario]:
        """Inputs like one that the sampler declined. Stop asking once it has accepted one."""
        if declined.weights.ndim > 1 or not self.space.is_searched:
            return
        declined = declined.bare()
        self.declined += not declined.core
        known = list(self.helpful)
        untried = (
            neighbours.SINGLE_REPAIRS
            if declined.core or self.declined <= effort.FULL_REPAIRS
            else []
        )
        if declined.core and not known:
            untried = untried + neighbours.DOUBLE_REPAIRS
        untried = untried and untried + neighbours.GROWTHS
        for repairs in known + [repairs for repairs in untried if repairs not in known]:
            repaired = neighbours.repaired(declined, repairs)
            growth = max(repaired.n - declined.n, 0) if repairs in neighbours.GROWTHS else 0
            if self.grown + growth > effort.GROWN_ITEMS and not declined.core:
                continue
            for scenario in self._new(repaired):
                self.offered, self.grown = repairs, self.grown + growth
                yield scenario

    def note_accepted(self) -> None:
        """From now on, the repair that made it is tried first."""
        if self.offered in self.helpful:
            self.helpful.remove(self.offered)
        self.helpful.appendleft(self.offered)
