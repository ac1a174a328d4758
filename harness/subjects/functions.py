"""Samplers that are functions."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from batchproof.claim import Claim
from batchproof.oracle.values import Array
from batchproof.tracing import Trace, Tracer
from batchproof.validation.batches import checked, indices, snapshot, snapshots
from batchproof.validation.cases import Case
from batchproof.validation.randomness import Stream
from batchproof.validation.report import Fault, Finding
from batchproof.validation.subject import Source, Subject, blaming_the_sampler
from batchproof.validation.watchdog import OutOfTime

from .conventions import Caller, bound_names


class Sampler(Subject):
    """A function sample(weights, k, rng). Wrap it in this only to set an option.

    rng:  the randomness that it takes: "generator", "random_state", "seed", "torch", "jax" or
          "global". By default the name of its third parameter tells.
    bulk: it is sample(weights, k, rng, size), and returns `size` batches.
    """

    def __init__(self, sample: Callable[..., Any], *, rng: str | None = None, bulk: bool = False):
        self.caller, self.bulk = Caller(sample, rng, extra=bulk), bulk

    @staticmethod
    def takes_an_input(function: Callable[..., Any]) -> bool:
        return bound_names(function, 0) is None or bound_names(function, 3) is not None

    @property
    def takes_seeds(self) -> bool:
        return self.caller.kinds[0] == "seed"

    def source(self, case: Case, stream: Stream) -> Source:
        return (BulkCalls if self.bulk else Calls)(self.caller, case, stream)


@dataclass
class Calls(Source):
    caller: Caller
    case: Case
    stream: Stream

    def draw(self, count: int, into: list[Array], deadline: float) -> None:
        # This loop is most of what validation itself costs for each draw.
        sample, fresh, k = self.caller.function, self.case.weights.copy, self.case.k
        append, now, array = into.append, time.monotonic, np.ndarray
        with blaming_the_sampler():
            for rng in self.caller.arguments(
                self.stream, count, lambda rng: sample(fresh(), k, rng)
            ):
                batch = sample(fresh(), k, rng)
                append(batch.copy() if type(batch) is array else snapshot(batch))
                if now() > deadline:
                    raise OutOfTime

    def trace(self, claim: Claim, budget: int, is_damning: Callable[[Trace], bool]) -> Trace:
        if self.caller.kinds[0] not in ("generator", "global"):
            return super().trace(claim, budget, is_damning)

        @cache
        def formed(*batch: Any) -> tuple[int, ...] | None:
            try:
                return tuple(checked([np.array(batch)], claim).rows[0].tolist())
            except Fault:
                return None

        def call(rng: np.random.Generator) -> tuple[int, ...] | None:
            self.calls += 1
            try:
                batch = snapshot(self.caller.function(self.case.weights.copy(), self.case.k, rng))
                return formed(*indices(batch, claim.n).tolist())
            except (Exception, SystemExit):
                return None

        with warnings.catch_warnings(action="ignore"):
            names = getattr(self.caller.original, "__globals__", {})
            return Tracer().trace(call, names, self.stream.aside().rng, budget)


@dataclass
class BulkCalls(Source):
    caller: Caller
    case: Case
    stream: Stream

    def draw(self, count: int, into: list[Array], deadline: float) -> None:
        def call(rng: Any) -> Any:
            return self.caller.function(self.case.weights.copy(), self.case.k, rng, count)

        with blaming_the_sampler():
            batches = snapshots(call(*self.caller.arguments(self.stream, 1, call)))
        if len(batches) != count:
            raise Fault(Finding("malformed", f"A call for {count} batches gave {len(batches)}."))
        into += list(batches)
