"""A random real number that is not decided until the sampler compares it or rounds it.

NumPy carries these through object arrays: its ufuncs call the methods of the same name.
They follow NumPy's arithmetic, so a division by zero is infinite. Where Python's floats would
raise instead, the replay of the path differs, and the sampler has no trace.
"""

import math
import operator
import sys
from collections.abc import Callable
from math import exp, log
from numbers import Real as Number
from typing import Any, Literal, NamedTuple

import numpy as np

from .errors import Untraceable
from .paths import CURRENT, TOO_MANY_PATHS, BranchingCall, TracedCall
from .variables import MAX_GROUP, ExponentialKey, LinearKey, Variable, join, probability

NEGLIGIBLE = 1e-15  # of the guard in log(u + 1e-20)
COARSE = 1e8  # a shift of so many scales rounds away half of a number's digits

ARITHMETIC = "it does arithmetic on random numbers that a trace cannot follow"
AS_A_FLOAT = "it converts a random number to a plain float"
EQUALITY = "it tests a random number for equality or truth, or hashes it"
OUTSIDE = "a random number is used outside the call that drew it"
ROUNDING = "its random numbers are so large or so small that rounding may decide"
TEXT = "it turns a random number into text, or pickles it"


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


def unit(call: TracedCall) -> Any:
    """A new number that is uniform between 0 and 1: a Real, or in a replay a float."""
    drawn = call.uniform()
    if isinstance(drawn, float):
        return drawn
    assert isinstance(call, BranchingCall)
    return Real(call, drawn, LINEAR, 1.0, 0.0)


def _operation(
    real: Callable[..., Any], traced: Callable[..., Any] | None = None, gap: str = ARITHMETIC
) -> Callable[..., Any]:
    """A method that is `traced` while the call is followed, and is `real` on floats otherwise.

    Without `traced` it ends the trace, and `gap` says why.
    """

    def on_floats(*operands: Real | float) -> Any:
        return real(*(x._settled() if isinstance(x, Real) else x for x in operands))

    def method(self: Real, *others: Any) -> Any:
        operands: list[Real | float] = [self]
        for other in others:
            if type(other) is Real:
                other._check_owner()
                operands.append(other)
            elif isinstance(other, (float, int, Number)):  # Number alone is slow to ask for
                operands.append(float(other))
            else:
                return NotImplemented
        self._check_owner()
        if traced is None:
            self.path.give_up(gap)
            return on_floats(*operands)
        return self.path.follow(traced, on_floats, gap, *operands)

    return method


def _as_numpy(function: Callable[..., Any]) -> Callable[..., float]:
    def real(*operands: float) -> float:
        with np.errstate(all="ignore"):
            return float(function(*operands))

    return real


class Real:
    """shift + scale·form(U), for one uniform variable U. It is monotone in U."""

    __slots__ = ("form", "path", "scale", "shift", "variable")

    def __init__(
        self, path: BranchingCall, variable: Variable, form: Form, scale: float, shift: float
    ) -> None:
        self.path = path
        self.variable = variable
        self.form = form
        self.scale = scale
        self.shift = shift

    def _with(self, form: Form, scale: float, shift: float) -> Real:
        if not sys.float_info.min <= abs(scale) < math.inf or not math.isfinite(shift):
            raise Untraceable(ROUNDING)
        return Real(self.path, self.variable, form, scale, shift)

    def _at(self, u: float) -> float:
        return self.shift + self.scale * (u if self.form is LINEAR else self.form.at(u))

    def _range(self) -> tuple[float, float]:
        ends = self._at(self.variable.low), self._at(self.variable.high)
        return min(ends), max(ends)

    def _check_owner(self) -> None:
        current = CURRENT.get()
        if current is not self.path:
            self.path.give_up(OUTSIDE)
            if current:
                current.give_up(OUTSIDE)

    def _settled(self) -> float:
        """A real draw, for a number that is no longer followed."""
        variable = self.variable
        value = self.path.spares.generator.uniform(variable.low, variable.high)
        variable.low = variable.high = value
        return self._at(value)

    def _plus(self, other: Real | float) -> Real | float:
        if not isinstance(other, Real):
            if not math.isfinite(other):
                return other
            return self._with(self.form, self.scale, self.shift + other)
        if other.variable is not self.variable or other.form != self.form:
            raise Untraceable(ARITHMETIC)
        if self.scale == -other.scale:
            return self.shift + other.shift
        return self._with(self.form, self.scale + other.scale, self.shift + other.shift)

    def _times(self, other: Real | float) -> Real | float:
        if isinstance(other, Real):
            raise Untraceable(ARITHMETIC)
        if other == 0 or not math.isfinite(other):
            return -other if self._is_below(0.0) else other
        return self._with(self.form, self.scale * other, self.shift * other)

    def _over(self, other: Real | float) -> Real | float:
        if isinstance(other, Real):
            raise Untraceable(ARITHMETIC)
        if other == 0:
            return self._times(math.copysign(math.inf, other))
        if not math.isfinite(other):
            return self._times(1 / other)
        return self._with(self.form, self.scale / other, self.shift / other)

    def _negative(self) -> Real:
        return self._with(self.form, -self.scale, -self.shift)

    def _absolute(self) -> Real:
        return self._negative() if self._is_below(0.0) else self

    def _power(self, power: Real | float) -> Real | float:
        if isinstance(power, Real):
            raise Untraceable(ARITHMETIC)
        if power == 0:
            return 1.0
        if math.isinf(power):
            return 0.0 if self._absolute()._is_below(1.0) == (power > 0) else math.inf
        form, scale = self._unshifted()
        if math.isnan(power) or (scale < 0 and power % 1):
            raise Untraceable(ARITHMETIC)
        return self._with(form._replace(power=form.power * power), scale**power, 0.0)

    def _unshifted(self) -> tuple[Form, float]:
        """The same number as scale·V^power or scale·E^power."""
        # A higher power is so often tiny that no shift is negligible beside it.
        slack = NEGLIGIBLE * abs(self.scale) if abs(self.form.power) <= 1 else 0
        if self.form == LINEAR and abs(self.shift + self.scale) <= slack:
            return Form("V", flipped=True), -self.scale
        if self.form.kind != "log E" and abs(self.shift) <= slack:
            return self.form, self.scale
        raise Untraceable(ARITHMETIC)

    def _log(self) -> Real:
        (kind, power, flipped), scale = self._unshifted()
        if kind == "V":
            return self._with(Form("E", 1.0, flipped), -power, log(scale))
        return self._with(Form("log E", 1.0, flipped), power, log(scale))

    def _exp(self) -> Real:
        kind, power, flipped = self.form
        if kind == "log E":
            return self._with(Form("E", self.scale, flipped), exp(self.shift), 0.0)
        if kind == "E" and power == 1:
            return self._with(Form("V", -self.scale, flipped), exp(self.shift), 0.0)
        raise Untraceable(ARITHMETIC)

    def _floor(self) -> int:
        low, high = self._range()
        if high - low > 10_000:
            raise Untraceable("it turns a random number into a large integer")
        below, above = math.floor(low), math.floor(high)
        while below < above:
            middle = (below + above + 1) // 2
            if self._is_below(middle):
                above = middle - 1
            else:
                below = middle
        return below

    def _ceiling(self) -> int:
        return -self._negative()._floor()

    def _truncated(self) -> int:
        return self._ceiling() if self._is_below(0.0) else self._floor()

    def _rounded(self, digits: float | None = None) -> int:
        if digits is not None:
            raise Untraceable(ARITHMETIC)
        return math.floor(self + 0.5)

    def _divided(self, other: Real | float) -> tuple[float, Any]:
        quotient = self._over(other)
        if not isinstance(quotient, Real):
            raise Untraceable(ARITHMETIC)
        whole = float(quotient._floor())
        return whole, self - whole * other

    def _excess(self, other: Real | float) -> float:
        """A number with the sign of self − other, or NaN."""
        if not isinstance(other, Real):
            if math.isnan(other):
                return other
            return -1 if self._is_below(other) else 1
        if other.variable is not self.variable:
            return -1 if self._is_before(other) else 1
        difference = self._plus(other._negative())
        return difference._excess(0.0) if isinstance(difference, Real) else difference

    def _equals(self, other: Real | float) -> bool:
        """Tuples ask this before they order their keys, so the plain cases are answered."""
        if not isinstance(other, Real):
            low, high = self._range()
            if math.isfinite(other) and low <= other <= high:
                raise Untraceable(EQUALITY)
            return False
        if other.variable is not self.variable:
            self._check_digits()
            return False
        if (self.form, self.scale, self.shift) != (other.form, other.scale, other.shift):
            raise Untraceable(EQUALITY)
        return True

    def _check_digits(self) -> None:
        if abs(self.shift) > COARSE * abs(self.scale):
            raise Untraceable(ROUNDING)

    def _is_below(self, edge: float) -> bool:
        variable = self.variable
        start, end = self._at(variable.low), self._at(variable.high)
        low, high = (start, end) if start < end else (end, start)
        if low <= edge <= high and math.isfinite(edge):
            self._check_digits()
        if not low < edge < high:
            return edge >= high
        if isinstance(variable.key, ExponentialKey):
            raise Untraceable("it compares a key with a threshold as well as with other keys")
        value = (edge - self.shift) / self.scale
        cut = min(max(self.form.solve(value), variable.low), variable.high)
        sides = (variable.low, cut), (cut, variable.high)

        def narrow(side: int) -> None:
            variable.low, variable.high = sides[side]

        return (self._decide(narrow) == 0) == (start < end)

    def _is_before(self, other: Real) -> bool:
        (low, high), (other_low, other_high) = self._range(), other._range()
        if other_low <= high and low <= other_high:
            self._check_digits()
            other._check_digits()
        if high <= other_low or other_high <= low:
            return high <= other_low
        (family, rises, key), (other_family, _, other_key) = self._key(), other._key()
        one, two = self.variable, other.variable
        is_narrowed = min(one.high - one.low, two.high - two.low) < 1
        if (
            family != other_family
            or (one.key or key, two.key or other_key) != (key, other_key)
            or (isinstance(key, ExponentialKey) and is_narrowed)
        ):
            raise Untraceable("it compares random keys that are not a race of exponential clocks")
        one.key, two.key = key, other_key
        join(one, two)
        if len(one.group) > MAX_GROUP:
            raise Untraceable(TOO_MANY_PATHS)
        known = one.earlier, two.earlier

        def order(side: int) -> None:
            if side:
                one.earlier, two.earlier = [*known[0], two], known[1]
            else:
                one.earlier, two.earlier = known[0], [*known[1], one]

        return (self._decide(order) == 0) == rises

    def _key(self) -> tuple[tuple[Any, ...], bool, LinearKey | ExponentialKey]:
        """Numbers of one family are in the order of their keys, if `rises`, or in the opposite."""
        kind, power, flipped = self.form
        if self.form is LINEAR:
            # A key and its negative are the same line, so both may be sorted in one path.
            sign = math.copysign(1, self.scale)
            return ("line", sign), sign > 0, LinearKey(sign * self.shift, sign * self.scale)
        family: tuple[Any, ...]
        if kind == "V":
            family = kind, self.scale, self.shift, power > 0
            return family, self.scale * power < 0, ExponentialKey(log(abs(power)), flipped)
        if kind == "E":
            family = kind, power, self.shift, self.scale > 0
            key = ExponentialKey(log(abs(self.scale)) / power, flipped)
            return family, self.scale * power > 0, key
        return (kind, self.scale), self.scale > 0, ExponentialKey(self.shift / self.scale, flipped)

    def _decide(self, assume: Callable[[int], None]) -> int:
        """Take one of two sides, by the probability of the variable's group under each."""

        def weights() -> list[float]:
            masses = []
            for side in 0, 1:
                assume(side)
                masses.append(probability(self.variable.group))
            return masses

        assume(side := self.path.decide(weights))
        return side

    __add__ = __radd__ = _operation(operator.add, _plus)
    __sub__ = _operation(operator.sub, lambda x, y: x._plus(-y))
    __rsub__ = _operation(lambda x, y: y - x, lambda x, y: x._negative()._plus(y))
    __mul__ = __rmul__ = _operation(operator.mul, _times)
    __truediv__ = _operation(_as_numpy(np.divide), _over)
    __rtruediv__ = _operation(lambda x, y: y / x, lambda x, y: x._power(-1.0) * y)
    __pow__ = _operation(_as_numpy(np.power), _power)
    __neg__ = _operation(operator.neg, _negative)
    __pos__ = _operation(operator.pos, lambda x: x)
    __abs__ = _operation(abs, _absolute)
    log = _operation(_as_numpy(np.log), _log)
    log1p = _operation(_as_numpy(np.log1p), lambda x: x._plus(1.0)._log())
    exp = _operation(_as_numpy(np.exp), _exp)
    sqrt = _operation(_as_numpy(np.sqrt), lambda x: x._power(0.5))

    __floor__ = _operation(math.floor, _floor)
    __ceil__ = _operation(math.ceil, _ceiling)
    __int__ = __trunc__ = _operation(int, _truncated)
    __round__ = _operation(lambda x, *digits: round(x, *map(int, digits)), _rounded)
    __divmod__ = _operation(divmod, _divided)
    __floordiv__ = _operation(operator.floordiv, lambda x, y: x._divided(y)[0])
    __mod__ = _operation(operator.mod, lambda x, y: x._divided(y)[1])

    __lt__ = _operation(operator.lt, lambda x, y: x._excess(y) < 0)
    __le__ = _operation(operator.le, lambda x, y: x._excess(y) <= 0)
    __gt__ = _operation(operator.gt, lambda x, y: x._excess(y) > 0)
    __ge__ = _operation(operator.ge, lambda x, y: x._excess(y) >= 0)
    __eq__ = _operation(operator.eq, _equals)

    __rpow__ = _operation(lambda x, y: y**x)
    __rdivmod__ = _operation(lambda x, y: divmod(y, x))
    __rfloordiv__ = _operation(lambda x, y: y // x)
    __rmod__ = _operation(lambda x, y: y % x)
    __float__ = _operation(float, gap=AS_A_FLOAT)
    __hash__ = _operation(hash, gap=EQUALITY)
    __bool__ = _operation(bool, gap=EQUALITY)
    __repr__ = _operation(repr, gap=TEXT)
    __reduce__ = _operation(lambda x: (float, (x,)), gap=TEXT)

    def __format__(self, specification: str) -> str:
        return format(float(repr(self)), specification)

    def __copy__(self) -> Real:
        return self

    def __deepcopy__(self, memo: Any) -> Real:
        return self
