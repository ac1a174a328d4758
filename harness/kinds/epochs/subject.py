"""A subject whose results are epochs, under each kind of claim."""

from collections.abc import Callable
from copy import copy
from typing import Any, Self

from batchproof.checks.betting import SURE
from batchproof.claims.claim import Claim
from batchproof.claims.entry import Entry
from batchproof.engine.feed import Feed
from batchproof.engine.protocol import Case
from batchproof.kinds.batches.kind import BatchKind
from batchproof.kinds.batches.subject import OfIndices
from batchproof.kinds.epochs.checks.epochs import EpochBatches
from batchproof.oracle import InputError

from .case import EpochCase
from .claims import WholeEpochs
from .mixtures import Blend
from .streams import StreamCase
from .whole import WholeEpochsCase


class InEpochs(OfIndices):
    unit = "epochs"
    entry: Entry | None = None
    is_weighted = False  # whether its claim tells the items apart
    replicas = 1
    resume: bool | Callable[[Any, Any], object] = False
    noise: Callable[[Any], Any] | None = None

    @property
    def is_under_a_rule(self) -> bool:
        """Whether its claim is about whole epochs."""
        return isinstance(self.entry, WholeEpochs)

    def under(self, entry: Entry) -> Self:
        if entry.reports_values:
            raise InputError(
                "Reported values are checked on single batches. Use Stateful, not Epochs."
            )
        subject = copy(self)
        subject.entry, subject.unit = entry, "stretches" if isinstance(entry, Blend) else self.unit
        subject.is_weighted = entry.given != "ones"
        return subject

    def usual_draws(self, tolerance: float) -> float:
        return SURE / tolerance

    def case(self, kind: BatchKind, feed: Feed) -> Case:
        if isinstance(self.entry, Blend):
            return StreamCase(kind, feed)
        return (WholeEpochsCase if self.is_under_a_rule else EpochCase)(kind, feed)

    def confirm(self, epochs: EpochBatches, claim: Claim) -> None:
        """Raise if these epochs belie what was read from the subject."""
