"""Samplers of item indices, as the engine takes them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from batchproof.calling.conventions import require_a_rule
from batchproof.engine.feed import Feed
from batchproof.engine.protocol import Case, Kind, Search
from batchproof.engine.session import Session
from batchproof.kinds.batches.search.explorer import Explorer
from batchproof.kinds.batches.search.space import InputSpace
from batchproof.oracle import InputError
from batchproof.oracle.inputs import as_labels
from batchproof.oracle.values import Array, Indices

from .case import RefusalCase
from .reading import Reader
from .subject import OfIndices


@dataclass
class BatchKind(Kind):
    """`groups` has a label for each item, and `require` is a rule that every batch must keep."""

    subject: OfIndices
    space: InputSpace
    groups: Array | None = None
    require: Callable[[Indices], object] | None = None
    reader: Reader = field(default_factory=Reader)

    def __post_init__(self) -> None:
        self.claim, self.unit = self.space.entry.name, self.subject.unit
        require_a_rule(self.require)
        if self.groups is not None:
            self.groups = self._labels(self.groups)

    def _labels(self, groups: Any) -> Array:
        self.space.entry.require_groups()
        if self.space.is_searched:
            raise InputError(
                "groups label one set of items. Give weights=, or a design as the claim."
            )
        return [as_labels(groups, scenario.n) for scenario in self.space.scenarios][-1]

    def usual_draws(self, tolerance: float) -> float:
        return self.subject.usual_draws(tolerance) or super().usual_draws(tolerance)

    def search(self, session: Session) -> Search:
        return Explorer(self.subject, self.space, session)

    def case(self, feed: Feed) -> Case:
        return RefusalCase(feed) if feed.input.invalid else self.subject.case(self, feed)
