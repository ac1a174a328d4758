"""The options of a validation run."""

from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any

from batchproof.oracle import InputError, inputs


@dataclass(frozen=True)
class Options:
    """
    alpha:     the most that a right sampler's chance of failing may be, over the whole run.
    allow:     how far from the claim, in total variation, a right sampler may be.
    tolerance: how far off, at most, a pass leaves any inclusion or pair probability.
    seconds:   the time after which the run ends as inconclusive.
    seed:      decides the inputs and the draws.
    ordered:   whether the order within a batch is claimed too.
    extreme:   whether to try subnormal and overflowing scales, and inputs that must be refused.
    trace:     whether to compute the exact law from the code, where that is possible.
    """

    alpha: float = 1e-6
    allow: float = 1e-5
    tolerance: float = 0.02
    seconds: float = 60.0
    seed: int = 0
    ordered: bool = False
    extreme: bool = False
    trace: bool = True

    def __post_init__(self) -> None:
        inputs.whole(self.seed, "seed", least=0)
        for name, is_valid, rule in [
            ("alpha", lambda x: 0 < x < 1, "between 0 and 1"),
            ("allow", lambda x: 0 <= x < 1, "from 0 up to, but not including, 1"),
            ("tolerance", lambda x: 0 < x < 1, "between 0 and 1"),
            ("seconds", lambda x: x > 0, "above 0"),
        ]:
            if not (isinstance(value := getattr(self, name), Real) and is_valid(value)):  # type: ignore[no-untyped-call]
                raise InputError(f"{name} must be a number {rule}, but is {value!r}.")

    @staticmethod
    def of(keywords: dict[str, Any]) -> "Options":
        known = asdict(Options())
        for name in keywords.keys() - known.keys():
            raise InputError(f"There is no option {name!r}. The options are {', '.join(known)}.")
        return Options(**keywords)

    def stated(self) -> dict[str, Any]:
        """The seed, and the options that are not at their defaults: what a replay needs."""
        usual = asdict(Options()) | {"seed": None}
        return {name: value for name, value in asdict(self).items() if value != usual[name]}
