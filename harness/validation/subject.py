"""What validation needs of a sampler of any kind."""

import traceback
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from batchproof.catalog import Entry
from batchproof.claim import Claim, Unsupported
from batchproof.oracle.values import Array
from batchproof.tracing import Trace, Untraceable

from . import shrinking
from .cases import Case
from .evidence import Evidence
from .randomness import Stream
from .report import Fault, Finding

Admit: TypeAlias = Callable[[Case], Case | None]  # the accepted form of an input, if it has one


class Source(ABC):
    """A sampler at one input."""

    calls = 0  # during a trace, to show that it is not stuck

    @abstractmethod
    def draw(self, count: int, into: list[Array], deadline: float) -> None:
        """Append `count` batches, or raise OutOfTime."""

    def trace(self, claim: Claim, budget: int, is_damning: Callable[[Trace], bool]) -> Trace:
        raise Untraceable("only a function of NumPy's Generator, or of the global ones, is traced")


class Subject(ABC):
    """A sampler under test."""

    @property
    def takes_seeds(self) -> bool:
        return False

    @abstractmethod
    def source(self, case: Case, stream: Stream) -> Source: ...

    def cases(self, cases: list[Case], entry: Entry, seed: int, admit: Admit | None) -> list[Case]:
        """These inputs, with any that this kind of sampler needs beside them."""
        return cases

    def evidence(self, claim: Claim, alpha: float, allow: float) -> Evidence:
        return Evidence(claim, alpha, allow)

    def close(self) -> None:  # noqa: B027
        """Release whatever a run has started."""

    def simpler(self, case: Case) -> Iterator[Case]:
        return (Case(weights, k) for weights, k in shrinking.simpler(case))


@contextmanager
def blaming_the_sampler() -> Iterator[None]:
    """Turn an exception in the user's code into a Fault. A warning is not one."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (Unsupported, MemoryError, Fault):
        raise
    except (Exception, SystemExit) as error:
        where = traceback.extract_tb(error.__traceback__)[-1]
        text = f"The sampler raised {error!r} at {where.filename}:{where.lineno}."
        raise Fault(Finding("exception", text)) from error
