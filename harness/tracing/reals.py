"""A random real number that is not decided until the sampler compares it or rounds it.

NumPy carries these through object arrays: its ufuncs call the methods of the same name.
"""

import math
from collections.abc import Callable
from numbers import Real as Number
from typing import Any, Literal, NamedTuple, NoReturn

import numpy as np

from .paths import Path, Untraceable
from .variables import MAX_GROUP, Clock, Line, Variable, join, probability

log, exp = math.log, math.exp  # the originals, as the module's are replaced during a trace
NEGLIGIBLE = 1e-15  # of the guard in log(u + 1e-20)


class Form(NamedTuple):
    """With V = U, or 1 − U if flipped, and E = −log V: V^power, E^power or log E."""

    kind: Literal["V", "E", "log E"]
    power: float = 1.0
    flipped: bool = False

    def at(self, u: float) -> float:
        v = np.float64(1 - u if self.flipped else u)
        with np.errstate(all="ignore"):
            base = v if self.kind == "V" else 0 - np.log(v)
            return float(np.log(base) if self.kind == "log E" else base**self.power)

    def solve(self, value: float) -> float:
        """The u at which the form has this value, which must be in its range."""
        base = exp(value) if self.kind == "log E" else value ** (1 / self.power)
        v = base if self.kind == "V" else exp(-base)
        return 1 - v if self.flipped else v


LINEAR = Form("V")


class Real:
    """shift + scale·form(U), for one uniform variable U. It is monotone in U."""

    __slots__ = ("form", "owner", "path", "scale", "shift", "variable")

    def __init__(
        self, owner: Any, path: Path, variable: Variable, form: Form, scale: float, shift: float
    ) -> None:
        self.owner, self.path, self.variable = owner, path, variable
        self.form, self.scale, self.shift = form, scale, shift

    def _with(self, form: Form, scale: float, shift: float) -> "Real | float":
        return Real(self.owner, self.path, self.variable, form, scale, shift) if scale else shift

    def _at(self, u: float) -> float:
        return self.shift + self.scale * (u if self.form is LINEAR else self.form.at(u))

    def _range(self) -> tuple[float, float]:
        ends = self._at(self.variable.low), self._at(self.variable.high)
        return min(ends), max(ends)

    def _is_left_over(self) -> bool:
        """Whether the sampler kept this number from an earlier call."""
        if self.owner.path is not None and self.owner.path is not self.path:
            self._give_up("it keeps random numbers from one call to the next")
        return self.owner.path is None

    def _give_up(self, reason: str) -> NoReturn:
        path: Path = self.owner.path
        path.interrupt(Untraceable(reason))

    def _opaque(self, operation: Callable[..., Any], *others: Any) -> Any:
        """An operation that cannot be followed. After the trace it is done on a real draw."""
        if not self._is_left_over():
            self._give_up("it does arithmetic on random numbers that a trace cannot follow")
        return operation(float(self), *map(float, others))

    def __float__(self) -> float:
        if not self._is_left_over():
            self._give_up("it hands a random number to compiled code, or to an array of floats")
        self.variable.low = self.variable.high = self.owner.spare.uniform(
            self.variable.low, self.variable.high
        )
        return self._at(self.variable.low)

    def __add__(self, other: Any) -> Any:
        if isinstance(other, Real):
            if other.variable is not self.variable or other.form != self.form:
                return self._opaque(float.__add__, other)
            return self._with(self.form, self.scale + other.scale, self.shift + other.shift)
        if not isinstance(other, Number):
            return NotImplemented
        return self._with(self.form, self.scale * math.isfinite(other), self.shift + float(other))

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, Real):
            return self._opaque(float.__mul__, other)
        if not isinstance(other, Number):
            return NotImplemented
        if not math.isfinite(other):
            return float(other) * (-1 if self < 0 else 1)
        return self._with(self.form, self.scale * float(other), self.shift * float(other))

    def __pow__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        if isinstance(other, Real) or not (plain := self._unshifted()):
            return self._opaque(float.__pow__, other)
        form, scale, power = *plain, float(other)
        if power in (0, math.inf):
            return 1.0 if power == 0 else 0.0 if self < 1 else math.inf
        if scale < 0 and power % 1:
            return self._opaque(float.__pow__, other)
        return self._with(form._replace(power=form.power * power), scale**power, 0.0)

    def _unshifted(self) -> tuple[Form, float] | None:
        """The same number as scale·V^power or scale·E^power, if it is one."""
        if self.form == LINEAR and abs(self.shift + self.scale) <= NEGLIGIBLE * abs(self.scale):
            return Form("V", flipped=True), -self.scale
        if self.form.kind != "log E" and abs(self.shift) <= NEGLIGIBLE * abs(self.scale):
            return self.form, self.scale
        return None

    def log(self) -> Any:
        if not (plain := self._unshifted()) or plain[1] < 0:
            return self._opaque(log)
        (kind, power, flipped), scale = plain
        if kind == "V":
            return self._with(Form("E", 1.0, flipped), -power, log(scale))
        return self._with(Form("log E", 1.0, flipped), power, log(scale))

    def exp(self) -> Any:
        kind, power, flipped = self.form
        if kind == "log E":
            return self._with(Form("E", self.scale, flipped), exp(self.shift), 0.0)
        if kind == "E" and power == 1:
            return self._with(Form("V", -self.scale, flipped), exp(self.shift), 0.0)
        return self._opaque(exp)

    def log1p(self) -> Any:
        return (self + 1).log()

    def sqrt(self) -> Any:
        return self**0.5

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Any:
        return self * -1

    def __abs__(self) -> Any:
        return -self if self < 0 else self

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __truediv__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        return self * (
            other**-1 if isinstance(other, Real) else 1 / float(other) if other else math.inf
        )

    def __rtruediv__(self, other: Any) -> Any:
        return self**-1 * other

    def __floor__(self) -> int:
        if self._is_left_over():
            return math.floor(float(self))
        low, high = self._range()
        if high - low > 10_000:
            self._give_up("it turns a random number into a large integer, such as a seed")
        below, above = math.floor(low), math.floor(high)
        while below < above:
            middle = (below + above + 1) // 2
            below, above = (below, middle - 1) if self < middle else (middle, above)
        return below

    def __ceil__(self) -> int:
        return -math.floor(-self)

    def __int__(self) -> int:
        return self.__ceil__() if self < 0 else self.__floor__()

    __trunc__ = __int__

    def __round__(self) -> int:
        return math.floor(self + 0.5)

    def __floordiv__(self, other: Any) -> float:
        return float(math.floor(self / other))

    def __mod__(self, other: Any) -> Any:
        return self - self // other * other

    def __divmod__(self, other: Any) -> tuple[float, Any]:
        return self // other, self % other

    def __lt__(self, other: Any) -> Any:
        if not isinstance(other, Real | Number):
            return NotImplemented
        if self._is_left_over():
            return float(self) < float(other)
        if not isinstance(other, Real):
            return self._below(float(other))
        if other.variable is self.variable:
            return self - other < 0
        return not other._is_left_over() and self._before(other)

    def __gt__(self, other: Any) -> Any:
        if isinstance(other, Real):
            return other < self
        return other == other and not self < other if isinstance(other, Number) else NotImplemented

    # Ties have probability 0.
    __le__, __ge__ = __lt__, __gt__

    def _below(self, edge: float) -> bool:
        variable = self.variable
        start, end = self._at(variable.low), self._at(variable.high)
        if not min(start, end) < edge < max(start, end):
            return edge >= max(start, end)
        if isinstance(variable.key, Clock):
            self._give_up("it compares a key with a threshold as well as with other keys")
        value = (edge - self.shift) / self.scale
        cut = min(max(self.form.solve(value), variable.low), variable.high)
        sides = (variable.low, cut), (cut, variable.high)

        def narrow(side: int) -> None:
            variable.low, variable.high = sides[side]

        return (self._decide(narrow) == 0) == (start < end)

    def _before(self, other: "Real") -> bool:
        (low, high), (other_low, other_high) = self._range(), other._range()
        if high <= other_low or other_high <= low:
            return high <= other_low
        (family, rises, key), (other_family, _, other_key) = self._key(), other._key()
        one, two = self.variable, other.variable
        if (
            family != other_family
            or {one.key, two.key} - {None, key, other_key}
            or (one.key or key, two.key or other_key) != (key, other_key)
            or (isinstance(key, Clock) and min(one.high - one.low, two.high - two.low) < 1)
        ):
            self._give_up("it compares random keys that are not a race of exponential clocks")
        one.key, two.key = key, other_key
        join(one, two)
        if len(one.group) > MAX_GROUP:
            self._give_up("it has too many paths")
        known = one.earlier, two.earlier

        def order(side: int) -> None:
            one.earlier, two.earlier = known[0] + [two] * side, known[1] + [one] * (1 - side)

        return (self._decide(order) == 0) == rises

    def _key(self) -> tuple[tuple[Any, ...], bool, Line | Clock]:
        """Numbers of one family are in the order of their keys, if `rises`, or in the opposite."""
        kind, power, flipped = self.form
        if self.form is LINEAR:
            # A key and its negative are the same line, so both may be sorted in one path.
            sign = math.copysign(1, self.scale)
            return ("line", sign), sign > 0, Line(sign * self.shift, sign * self.scale)
        family: tuple[Any, ...]
        if kind == "V":
            family = kind, self.scale, self.shift, power > 0
            return family, self.scale * power < 0, Clock(log(abs(power)), flipped)
        if kind == "E":
            family = kind, power, self.shift, self.scale > 0
            return family, self.scale * power > 0, Clock(log(abs(self.scale)) / power, flipped)
        return (kind, self.scale), self.scale > 0, Clock(self.shift / self.scale, flipped)

    def _decide(self, assume: Callable[[int], None]) -> int:
        """Take one of two sides, by the probability of the variable's group under each."""

        def chances() -> list[float]:
            masses = []
            for side in 0, 1:
                assume(side)
                masses.append(probability(self.variable.group))
            return [mass / (sum(masses) or 1) for mass in masses]

        assume(side := self.path.decide(chances))
        return side
