"""The laws of the random functions, written with a traced call's picks and uniforms.

Each takes the call, then what the real function gave for the same arguments, then those arguments.
So NumPy has checked them, and its answer shows the type, shape and dtype that ours must have.
An option that is missing from a signature here is not traced.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .errors import Untraceable
from .paths import TOO_MANY_PATHS, TracedCall
from .reals import Real, unit
from .seeds import Seed
from .streams import LEAST_RANGE

MAX_OPTIONS = 4096  # of one discrete decision, and of the numbers in one array
MAX_TRIALS = 1000  # beyond this a binomial coefficient overflows


def below(call: TracedCall, n: int) -> int:
    if n >= LEAST_RANGE:
        return Seed(call.streams.new_seed(n))
    return call.pick(_alike(n))


def _alike(n: int) -> list[float]:
    if n > MAX_OPTIONS:
        raise Untraceable("it draws a large integer: too many values to list, too few for a seed")
    return [1.0] * n


def _repeated(count: int, draw: Callable[[], Any]) -> list[Any]:
    if count > MAX_OPTIONS:
        raise Untraceable("it draws too many numbers at once")
    return [draw() for _ in range(count)]


def _like(real: Any, draw: Callable[..., Any], *parameters: Any) -> Any:
    """draw(*parameters) for each cell of the real answer."""
    if not isinstance(real, np.ndarray):
        value = draw(*[np.asarray(parameter).item() for parameter in parameters])
        return value if isinstance(value, Real | Seed) else type(real)(value)
    if not real.size:
        return real
    columns = [np.broadcast_to(parameter, real.shape).flat for parameter in parameters]
    values = _repeated(real.size, lambda: draw(*[next(column).item() for column in columns]))
    dtype = object if Real in map(type, values) else real.dtype
    return np.array(values, dtype).reshape(real.shape)


def _only_float64(dtype: Any) -> None:
    if np.dtype(dtype) != np.float64:
        raise Untraceable("it draws float32 numbers, whose rounding a trace cannot see")


def random(call: TracedCall, real: Any, size: Any = None, dtype: Any = np.float64) -> Any:
    _only_float64(dtype)
    return _like(real, lambda: unit(call))


def rand(call: TracedCall, real: Any, *shape: int) -> Any:
    return random(call, real)


def uniform(call: TracedCall, real: Any, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
    return _like(real, lambda a, b: unit(call) * (b - a) + a, low, high)


def exponential(call: TracedCall, real: Any, scale: Any = 1.0, size: Any = None) -> Any:
    return _like(real, lambda mean: -np.log(unit(call)) * mean, scale)


def standard_exponential(
    call: TracedCall, real: Any, size: Any = None, dtype: Any = np.float64
) -> Any:
    _only_float64(dtype)
    return exponential(call, real)


def gumbel(call: TracedCall, real: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    return _like(real, lambda a, b: np.log(-np.log(unit(call))) * -b + a, loc, scale)


def integers(
    call: TracedCall,
    real: Any,
    low: Any,
    high: Any = None,
    size: Any = None,
    dtype: Any = None,
    endpoint: bool = False,
) -> Any:
    def one(start: Any, stop: Any) -> int:
        if start % 1 or stop % 1:
            raise Untraceable("it draws integers between bounds that are not whole")
        return int(start) + below(call, int(stop) - int(start) + bool(endpoint))

    if high is None:
        return _like(real, one, 0, low)
    return _like(real, one, low, high)


def binomial(call: TracedCall, real: Any, n: Any, p: Any, size: Any = None) -> Any:
    def one(trials: int, chance: float) -> int:
        if trials > MAX_TRIALS:
            raise Untraceable(TOO_MANY_PATHS)
        return call.pick(
            [
                math.comb(trials, heads) * chance**heads * (1 - chance) ** (trials - heads)
                for heads in range(trials + 1)
            ]
        )

    return _like(real, one, n, p)


def multinomial(call: TracedCall, real: Any, n: int, pvals: Any, size: Any = None) -> Any:
    given = [float(chance) for chance in np.asarray(pvals)[:-1]]
    chances = [*given, max(1 - math.fsum(given), 0)]  # NumPy ignores the last that it is given
    if np.ndim(pvals) != 1 or np.ndim(n):
        raise NotImplementedError

    def one() -> Any:
        return np.bincount(_repeated(n, lambda: call.pick(chances)), minlength=len(chances))

    rows = _repeated(real.size // len(chances), one)
    return np.array(rows, dtype=real.dtype).reshape(real.shape)


def choice(
    call: TracedCall, real: Any, a: Any, size: Any = None, replace: bool = True, p: Any = None
) -> Any:
    pool = np.asarray(a)
    count = len(pool) if pool.ndim else int(pool)
    weights = _alike(count) if p is None else np.asarray(p, dtype=float).tolist()

    def one() -> int:
        index = call.pick(weights)
        if not replace:
            weights[index] = 0.0
        return index

    if not pool.ndim:
        return _like(real, one)
    if size is None:
        return pool.take(one(), axis=0)
    return pool[_repeated(int(np.prod(size)), one)].reshape(real.shape)


def _order(call: TracedCall, n: int) -> list[int]:
    left = list(range(n))
    return _repeated(n, lambda: left.pop(below(call, len(left))))


def permutation(call: TracedCall, real: Any, x: Any) -> Any:
    items = np.asarray(x) if np.ndim(x) else np.arange(x)
    return items[_order(call, len(items))].astype(real.dtype)


def shuffle(call: TracedCall, x: Any) -> None:
    """This alone comes without the real answer, since that would disturb `x`."""
    if type(x) is np.ndarray:
        x[:] = x[_order(call, len(x))]
    elif type(x) is list:
        x[:] = [x[index] for index in _order(call, len(x))]
    else:  # NumPy swaps its items, which loses some if they are views, as a tensor's are
        raise Untraceable("it shuffles something that is neither a list nor an array")
