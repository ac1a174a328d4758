"""The options of a validation run."""

import inspect
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from functools import wraps
from numbers import Real
from typing import Any

from batchproof.oracle import InputError, inputs


@dataclass(frozen=True, kw_only=True)
class Options:
    """
    alpha:     the most that a right sampler's chance of failing may be, over the whole run.
    allow:     how far from the claim, in total variation, a right sampler may be.
    tolerance: the largest misplaced share, or error in a probability, that a pass leaves possible.
    seconds:   the time after which the run ends as inconclusive. If only `calls` is given, never.
    calls:     the most calls of the sampler, after which the run ends as inconclusive. A call is
               one batch that is asked for or, of a loader, one pass on one rank.
    seed:      decides the inputs and the draws.
    ordered:   whether the order within a batch is claimed too.
    extreme:   whether to try subnormal and overflowing scales, and inputs that must be refused.
    trace:     whether to compute the exact law from the code, where that is possible.
    rare:      whether to look for malformed draws that one chosen random word brings about.
    """

    alpha: float = 1e-6
    allow: float = 1e-5
    tolerance: float = 0.02
    seconds: float = 60.0
    calls: int | None = None
    seed: int = 0
    ordered: bool = False
    extreme: bool = False
    trace: bool = True
    rare: bool = True

    def __post_init__(self) -> None:
        inputs.whole(self.seed, "seed", least=0)
        if self.calls is not None:
            inputs.whole(self.calls, "calls")
        for name, is_valid, rule in [
            ("alpha", lambda x: 0 < x < 1, "between 0 and 1"),
            ("allow", lambda x: 0 <= x < 1, "from 0 up to, but not including, 1"),
            ("tolerance", lambda x: 0 < x < 1, "between 0 and 1"),
            ("seconds", lambda x: x > 0, "above 0"),
        ]:
            if not (isinstance(value := getattr(self, name), Real) and is_valid(value)):  # type: ignore[no-untyped-call]
                raise InputError(f"{name} must be a number {rule}, but is {value!r}.")

    @staticmethod
    def among(arguments: dict[str, Any]) -> Options:
        """The options among the arguments of a call."""
        names = arguments.keys() & {option.name for option in fields(Options)}
        given = {name: arguments[name] for name in names}
        if given["seconds"] is None:
            given["seconds"] = _usual_seconds(given.get("calls"))
        return Options(**given)

    def stated(self) -> dict[str, Any]:
        """The seed, and the options that are not at their defaults: what a replay needs."""
        usual = asdict(Options()) | {"seed": None, "seconds": _usual_seconds(self.calls)}
        return {name: value for name, value in asdict(self).items() if value != usual[name]}


def _usual_seconds(calls: int | None) -> float:
    """A budget of calls is meant to give one verdict on every machine, so the clock has no say."""
    return Options.seconds if calls is None else math.inf


def naming_options[**Parameters, Answer](
    function: Callable[Parameters, Answer],
) -> Callable[Parameters, Answer]:
    """Answer a misspelt keyword with an InputError that lists the right ones."""
    parameters = inspect.signature(function).parameters
    options = ", ".join(name for name, one in parameters.items() if one.kind is one.KEYWORD_ONLY)

    @wraps(function)
    def checked(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Answer:
        __tracebackhide__ = True
        for name in keywords.keys() - parameters.keys():
            raise InputError(f"There is no option {name!r}. The options are {options}.")
        return function(*arguments, **keywords)

    return checked
