"""Samplers that run in epochs. The epoch, not the batch, is what is independent."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from batchproof.claim import Claim, Unsupported
from batchproof.oracle.values import Array
from batchproof.validation.batches import checked, snapshot
from batchproof.validation.cases import Case
from batchproof.validation.evidence import Evidence
from batchproof.validation.randomness import Stream
from batchproof.validation.report import Fault, Finding
from batchproof.validation.subject import Source, Subject, blaming_the_sampler
from batchproof.validation.watchdog import OutOfTime

from .conventions import Caller

# The batches of an epoch that are tested beside the first.
PLACES = ("the second", "the middle", "the last full", "a random")


class Epochs(Subject):
    """build(weights, k, rng) gives an iterable, each pass over which is one epoch.

    It yields batches, or single items that are then grouped in k. Each full batch must follow the
    claim, and the last may be short. An iterator is built anew for each epoch. `rng` is as for
    `Sampler`.
    """

    def __init__(self, build: Callable[..., Iterable[Any]], *, rng: str | None = None) -> None:
        self.builder = Caller(build, rng)

    @property
    def takes_seeds(self) -> bool:
        return self.builder.kinds[0] == "seed"

    def source(self, case: Case, stream: Stream) -> Source:
        return Passes(self.builder, case, stream)

    def evidence(self, claim: Claim, alpha: float, allow: float) -> Evidence:
        return EpochEvidence(claim, alpha, allow)


@dataclass
class Passes(Source):
    builder: Caller
    case: Case
    stream: Stream
    loader: Iterable[Any] | None = None

    def _build(self, rng: Any) -> Any:
        return self.builder.function(self.case.weights.copy(), self.case.k, rng)

    def draw(self, count: int, into: list[Any], deadline: float) -> None:
        with blaming_the_sampler():
            for _ in range(count):
                if self.loader is None or isinstance(self.loader, Iterator):
                    self.loader = self._build(*self.builder.arguments(self.stream, 1, self._build))
                # An endless loader is cut, well after a full pass over the items.
                batches = [
                    snapshot(batch)
                    for batch in islice(self.loader, 4 * self.case.n + 4 * self.case.k)
                ]
                if batches and batches[0].ndim == 0:
                    items, k = np.array(batches), self.case.k
                    batches = [items[start : start + k] for start in range(0, len(items), k)]
                into.append(batches)
                if time.monotonic() > deadline:
                    raise OutOfTime


class EpochEvidence(Evidence):
    """A draw is an epoch. The batches at a few places each have their own tests."""

    def __init__(self, claim: Claim, alpha: float, allow: float) -> None:
        share = alpha / (1 + len(PLACES))
        super().__init__(claim, share, allow)
        self.others = {place: Evidence(claim, share, allow) for place in PLACES}
        self.rng = np.random.default_rng(0)
        self.largest_lot = max(min(self.largest_lot, 2**20 // claim.n), 1)

    def add(self, draws: Sequence[Any] | Array) -> None:
        size, full = self.claim.size, []
        short: list[Array] = []
        for epoch in draws:
            if size and size > self.claim.n and (not epoch or epoch[0].size < size):
                raise Unsupported("an epoch is shorter than one batch")
            if not epoch:
                raise Fault(Finding("malformed", "An epoch has no batch."))
            is_short = size and len(epoch) > 1 and epoch[-1].size < size
            full.append(epoch[:-1] if is_short else epoch)
            short += epoch[-1:] if is_short else []
        checked([batch for epoch in full for batch in epoch], self.claim)
        if short:
            checked(short, self.claim, short=True)
        super().add([epoch[0] for epoch in full])
        length = len(full[0])
        fixed = {
            index: place
            for index, place in zip((length - 1, length // 2, 1), PLACES[2::-1], strict=True)
            if 0 < index < length
        }
        chosen = {place: [index] * len(full) for index, place in fixed.items()}
        if len(fixed) < length - 1:
            chosen[PLACES[-1]] = self.rng.integers(length, size=len(full)).tolist()
        for place, indices in chosen.items():
            try:
                picks = zip(full, indices, strict=True)
                self.others[place].add(
                    [epoch[min(index, len(epoch) - 1)] for epoch, index in picks]
                )
            except Fault as fault:
                text = f"In {place} batch of an epoch: {fault.finding.text}"
                raise Fault(replace(fault.finding, text=text)) from None

    def promise(self, tolerance: float) -> str:
        places = "That is for the first, second, middle and last full batch, and a random one."
        return f"{super().promise(tolerance)} {places}"

    @property
    def is_suspicious(self) -> bool:
        return super().is_suspicious or any(other.is_suspicious for other in self.others.values())

    def is_within(self, tolerance: float) -> bool:
        others = (other.is_within(tolerance) for other in self.others.values() if other.draws)
        return super().is_within(tolerance) and all(others)


def of_loader(loader: Any) -> tuple[Epochs, Any, int | None]:
    """A live PyTorch DataLoader or Sampler, with the weights and the k that it has."""
    batches = getattr(loader, "batch_sampler", None) or loader  # the indices, not the data
    items = getattr(batches, "sampler", batches)
    data = getattr(items, "data_source", getattr(items, "dataset", None))
    weights = getattr(items, "weights", None if data is None else np.ones(len(data)))
    return Epochs(lambda weights, k: batches), weights, getattr(batches, "batch_size", None)
