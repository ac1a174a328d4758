"""A seed as a sampler holds it: an integer that ends the trace if it is used as a number."""

from collections.abc import Callable
from numbers import Integral, Number
from typing import Any

from .paths import CURRENT
from .streams import AS_A_NUMBER

WORD = 2**31 - 1


class Seed(int):
    """Replays seldom show a rare use, such as `seed % 1000 == 7`. This shows it at once."""

    def __add__(self, other: Any) -> Any:
        if type(other) is Seed or not isinstance(other, Integral):
            _refuse_a_number(other)
            return int(self) + other
        return Seed(int(self) + int(other))

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __bool__(self) -> bool:
        return True  # but for one seed in a billion

    def item(self) -> Seed:
        """As a NumPy integer has."""
        return self


def _refuse_a_number(operand: Any) -> None:
    if (call := CURRENT.get()) and isinstance(operand, Number):
        call.give_up(AS_A_NUMBER)


def _guarded(name: str) -> Callable[..., Any]:
    def method(self: Seed, *others: Any) -> Any:
        # Libraries check a seed's sign and size, and cut it into words.
        if len(others) != 1 or type(others[0]) is not int or 1 < others[0] < WORD:
            _refuse_a_number(others[0] if others else self)
        result = getattr(int, name)(self, *others)
        return self if others and type(result) is int and result == int(self) > 1 else result

    return method


_ARITHMETIC = ["divmod", "floordiv", "mod", "mul", "pow", "truediv"]
_BINARY = [*_ARITHMETIC, "and", "lshift", "or", "rshift", "xor"]
_OTHERS = ["eq", "float", "ge", "gt", "hash", "invert", "le", "lt", "ne", "neg", "rsub"]
for _name in [*_BINARY, *(f"r{name}" for name in _BINARY), *_OTHERS]:
    setattr(Seed, f"__{_name}__", _guarded(f"__{_name}__"))
