"""The two ways to say what a sampler of outcomes should do."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

from batchproof.calling.subject import blaming_the_user
from batchproof.findings import Fault
from batchproof.oracle import InputError

from .values import frozen, written

SUM_ROUNDING = 1e-6  # as of probabilities in float32


@dataclass(frozen=True)
class Reference:
    """The claim that a sampler draws as this plain one does.

    Both are called with one input's keywords, and with their randomness. `rng` is as for `Sampler`.
    """

    plain: Callable[..., Any]
    _: KW_ONLY
    rng: str | None = None


@dataclass(frozen=True)
class Probabilities:
    """The claim that a sampler follows law(**input), which gives {outcome: probability}."""

    law: Callable[..., Mapping[Any, Any]]

    def __post_init__(self) -> None:
        if not callable(self.law):
            raise InputError("Probabilities takes a function. Write `lambda: {outcome: chance}`.")

    def at(self, keywords: dict[str, Any]) -> dict[Hashable, float]:
        try:
            with blaming_the_user("law"):
                given = self.law(**keywords)
        except Fault as fault:
            raise InputError(f"{fault.finding.what} It is given an input's keywords.") from None
        if not isinstance(given, Mapping):
            raise InputError(f"The law gave {written(given)}, and not {{outcome: probability}}.")
        chances: dict[Hashable, float] = defaultdict(float)
        for outcome, chance in given.items():
            number = frozen(chance)
            if not isinstance(number, Real) or not 0 <= float(number) < math.inf:
                raise InputError(f"The law gives {written(outcome)} the probability {chance!r}.")
            chances[frozen(outcome)] += float(number)
        if abs((total := math.fsum(chances.values())) - 1) > SUM_ROUNDING:
            raise InputError(
                f"The law's probabilities sum to {total:.9g}, and not to 1. Is an outcome "
                "missing, or has one key been written twice?"
            )
        return {outcome: chance / total for outcome, chance in chances.items() if chance}
