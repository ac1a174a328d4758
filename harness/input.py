"""What the engine and the report know of an input. All else about it belongs to its kind."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

BY_REFERENCE = "inputs=[report.counterexample]"  # for an input that is too long to write out


@dataclass(frozen=True, eq=False, kw_only=True)
class Input(ABC):
    """A core input is tested to the tolerance, and the others are screened."""

    core: bool = False
    invalid: str = ""  # why the sampler must refuse it

    @property
    @abstractmethod
    def identity(self) -> tuple[int, ...]:
        """The same for equal inputs, in any process."""

    @property
    @abstractmethod
    def is_plain(self) -> bool:
        """Whether no sampler has an excuse to be slow on it."""

    @property
    def may_take_long(self) -> bool:
        """Whether it may have all the time, since a pass would say too little without it."""
        return self.core

    @abstractmethod
    def __str__(self) -> str: ...

    @abstractmethod
    def as_keywords(self) -> str:
        """Python that gives it to `validate`, where `report` has it as its counterexample."""

    @abstractmethod
    def as_json(self) -> dict[str, Any]: ...

    def details(self) -> dict[str, str]:
        """Any further lines of a report, by their labels."""
        return {}

    @property
    def portable(self) -> Self:
        """As it is shown, in a form that a process without the user's code can load."""
        return self

    def rng(self, seed: int) -> np.random.Generator:
        """The same for the same input and seed, so that one input can be replayed alone."""
        return np.random.default_rng([seed, *self.identity])

    @property
    def items(self) -> int:
        """How many it has, if it is made of items."""
        return 0

    @property
    def cost(self) -> int:
        """Of trying it, in tries of a small input."""
        return 1

    @property
    def intricacy(self) -> int:
        """How many times the usual effort it is worth to shrink it."""
        return 1

    def is_harder_than(self, other: Self) -> bool:
        """Whether a call here is sure to take too long, if it did at the other."""
        return False
