"""Calling the sampler under test."""

import inspect
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..claim import Unsupported
from ..oracle import InputError
from ..oracle.values import Array
from .batches import snapshot
from .cases import Case
from .report import Fault, Finding


class OutOfTime(Exception):
    """The run's `seconds` are spent."""


class Sampler:
    """A plain function, sample(weights, k, rng)."""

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

    def draw(
        self, case: Case, rng: np.random.Generator, count: int, deadline: float
    ) -> list[Array]:
        sample, fresh, k, now = self.sample, case.weights.copy, case.k, time.monotonic
        batches = []
        with blaming_the_sampler():
            for _ in range(count):
                batch = sample(fresh(), k, rng)
                batches.append(batch.copy() if type(batch) is np.ndarray else snapshot(batch))
                if now() > deadline:
                    raise OutOfTime
        return batches


@contextmanager
def blaming_the_sampler() -> Iterator[None]:
    """Turn an exception in the user's code into a Fault. A warning is not one."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (Unsupported, OutOfTime, MemoryError, Fault):
        raise
    except (Exception, SystemExit) as error:
        where = traceback.extract_tb(error.__traceback__)[-1]
        text = f"The sampler raised {error!r} at {where.filename}:{where.lineno}."
        raise Fault(Finding("exception", text)) from error
