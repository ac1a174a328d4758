"""The inputs of a loader: beside n, k and the world size, how its run is set up."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from batchproof.input import BY_REFERENCE
from batchproof.kinds.batches.search.scenario import Scenario


@dataclass(frozen=True, eq=False, kw_only=True)
class Setup(Scenario):
    are_seeded_alike: bool = False  # as in `Build`
    opening: int = 0  # which kind of restart comes first
    is_for_the_order: bool = False  # as no core input has enough steps for that to count

    @classmethod
    def of(cls, scenario: Scenario, **changes: Any) -> Setup:
        values = {field.name: getattr(scenario, field.name) for field in fields(scenario)}
        return cls(**values | changes)

    @cached_property
    def identity(self) -> tuple[int, ...]:
        ours = (self.are_seeded_alike, self.opening)
        return (*super().identity, *ours) if any(ours) else super().identity

    def rng(self, seed: int) -> np.random.Generator:
        """The same however the global generators are seeded, so that their part can be seen."""
        return Scenario.rng(replace(self, are_seeded_alike=False), seed)

    @property
    def items_of_a_step(self) -> int:
        return self.k * max(self.ranks, 1)

    @property
    def may_take_long(self) -> bool:
        return self.core or self.are_seeded_alike or self.is_for_the_order

    def simpler(self) -> Iterator[Scenario]:
        if self.are_seeded_alike:
            yield replace(self, are_seeded_alike=False, core=False)
        yield from super().simpler()

    def as_keywords(self) -> str:
        return BY_REFERENCE if self.opening or self.are_seeded_alike else super().as_keywords()

    def __str__(self) -> str:
        alike = ", global generators seeded alike" if self.are_seeded_alike else ""
        return super().__str__() + alike
