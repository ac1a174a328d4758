"""A sampler of item indices, and what its kind changes in the search and in the checks."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Self

import numpy as np

from batchproof.calling.subject import Subject
from batchproof.claims.entry import Entry
from batchproof.engine.feed import Feed
from batchproof.engine.protocol import Case
from batchproof.kinds.batches.search.candidates import candidates
from batchproof.kinds.batches.search.scenario import Scenario
from batchproof.kinds.batches.search.space import InputSpace

from .case import BatchCase

if TYPE_CHECKING:
    from .kind import BatchKind


class OfIndices(Subject):
    """Anything whose input is weights and k."""

    unit = "draws"
    is_live = False  # whether it is one object, which has one input

    def under(self, entry: Entry) -> Self:
        """The subject as it is run for this claim."""
        entry.require_batches()
        return self

    def usual_draws(self, tolerance: float) -> float | None:
        """Of a core input, if that is not as for single batches."""
        return None

    def case(self, kind: BatchKind, feed: Feed) -> Case:
        return BatchCase(kind, feed)

    def candidates(
        self, entry: Entry, rng: np.random.Generator, extreme: bool
    ) -> Iterator[Scenario]:
        """The inputs that a search starts from."""
        return candidates(entry, rng, extreme)

    def fitted(self, scenario: Scenario, space: InputSpace) -> Scenario | None:
        """An input as this kind of sampler takes it, or None if a search should leave it out."""
        return space.affordable(scenario)

    def planned(self, space: InputSpace, seed: int) -> list[Scenario]:
        """The inputs to start from, with any that this kind of sampler needs beside them."""
        return space.scenarios

    def near(self, constant: float) -> Iterator[Scenario]:
        """Further inputs for a number in the source, beside those that have it as a size."""
        return iter(())

    def reached(self, scenario: Scenario, space: InputSpace, seed: int) -> Scenario | None:
        """A further input, with a history if this kind of sampler needs one to get there."""
        return scenario
