"""A sampler that is a plain function."""

import inspect
import time
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ..claim import Claim
from ..oracle import InputError
from ..oracle.values import Array
from ..tracing import Trace, trace
from .batches import checked, snapshot
from .cases import Case
from .report import Fault
from .subjects import Source, Subject, blaming_the_sampler
from .watchdog import OutOfTime


class Sampler(Subject):
    """sample(weights, k, rng), which returns one batch."""

    def __init__(self, sample: Callable[..., Any]) -> None:
        try:
            inspect.signature(sample).bind("weights", "k", "rng")
        except TypeError:
            raise InputError(
                f"{sample!r} cannot be called as sample(weights, k, rng). "
                "Wrap it: `lambda weights, k, rng: ...`, returning one batch of item indices."
            ) from None
        except ValueError:  # a compiled function need not have a signature
            pass
        self.sample = sample

    def source(self, case: Case, seed: int) -> Source:
        return Calls(self.sample, case, case.rng(seed))


class Calls(Source):
    def __init__(self, sample: Callable[..., Any], case: Case, rng: np.random.Generator) -> None:
        self.sample, self.case, self.rng = sample, case, rng

    def draw(self, count: int, into: list[Array], deadline: float) -> None:
        sample, fresh, k, rng = self.sample, self.case.weights.copy, self.case.k, self.rng
        append, now, array = into.append, time.monotonic, np.ndarray
        with blaming_the_sampler():
            for _ in range(count):
                batch = sample(fresh(), k, rng)
                append(batch.copy() if type(batch) is array else snapshot(batch))
                if now() > deadline:
                    raise OutOfTime

    def trace(self, claim: Claim, budget: int, is_damning: Callable[[Trace], bool]) -> Trace:
        @cache
        def formed(*batch: Any) -> tuple[int, ...] | None:
            try:
                return tuple(checked([np.array(batch)], claim).rows[0].tolist())
            except Fault:
                return None

        def call(rng: np.random.Generator) -> tuple[int, ...] | None:
            self.calls += 1
            try:
                batch = snapshot(self.sample(self.case.weights.copy(), self.case.k, rng))
                is_mask = batch.dtype == bool and batch.shape == (claim.n,)
                return formed(*(np.flatnonzero(batch) if is_mask else batch.ravel()).tolist())
            except (Exception, SystemExit):
                return None

        with warnings.catch_warnings(action="ignore"):
            names = getattr(self.sample, "__globals__", {})
            return trace(call, names, self.rng.spawn(1)[0], budget, is_damning)
