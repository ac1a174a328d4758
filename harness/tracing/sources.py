"""Stand-ins for NumPy's and Python's random numbers, which branch instead of drawing."""

import math
import random
from collections.abc import Callable, MutableSequence
from functools import wraps
from typing import Any

import numpy as np

from .paths import Path, Replay, Untraceable
from .reals import LINEAR, Real
from .variables import Variable

MAX_OPTIONS = 4096  # of one discrete decision, and of the numbers in one array


class Source:
    """The two kinds of randomness from which all the rest is made."""

    def __init__(self, spare: np.random.Generator) -> None:
        self.path: Path | Replay | None = None
        self.spare = spare  # for anything of ours that the sampler keeps past the trace

    def give_up(self, reason: str) -> Any:
        assert self.path
        self.path.interrupt(Untraceable(reason))

    def uniform(self) -> Any:
        if not isinstance(self.path, Path):
            return self.path.uniform() if self.path else self.spare.random()
        self.path.variables.append(variable := Variable())
        return Real(self, self.path, variable, LINEAR, 1.0, 0.0)

    def pick(self, weights: Any) -> int:
        assert self.path
        return self.path.pick(lambda: (np.asarray(weights, float) / math.fsum(weights)).tolist())

    def below(self, n: int) -> int:
        if n > MAX_OPTIONS:
            self.give_up("it draws a large integer, such as a seed for another generator")
        return self.pick([1] * n)

    def array(self, draw: Callable[..., Any], size: Any, *parameters: Any) -> Any:
        """draw(*parameters) for each cell of the result, with NumPy's rules for its shape."""
        shape = np.broadcast_shapes(*map(np.shape, parameters)) if size is None else size
        cells = np.empty(shape, dtype=object)
        if cells.size > MAX_OPTIONS:
            self.give_up("it draws too many numbers at once")
        columns = [np.broadcast_to(parameter, cells.shape).flat for parameter in parameters]
        values = [draw(*map(next, columns)) for _ in range(cells.size)]
        if size is None and not cells.shape:
            return values[0]
        return np.array(values).reshape(cells.shape)


def _traced(method: Callable[..., Any]) -> Any:
    """NumPy itself checks the arguments first. Outside a trace it also gives the answer."""

    @wraps(method)
    def checked(self: "Generator", *arguments: Any, **keywords: Any) -> Any:
        real = getattr(self.source.spare, method.__name__)
        if not self.source.path:
            return real(*arguments, **keywords)
        try:
            if method.__name__ != "shuffle":
                real(*arguments, **keywords)
            return method(self, *arguments, **keywords)
        except Exception:  # the gap may be ours, so it must not count as the sampler's error
            self.source.give_up(f"it calls {method.__name__} in a way that is not traced")

    return checked


class Generator(np.random.Generator):
    """A method that is not replaced here uses the bit generator, and that gives it away."""

    def __init__(self, source: Source) -> None:
        super().__init__(np.random.PCG64(source.spare.integers(2**63)))
        self.source = source

    @_traced
    def random(self, size: Any = None, dtype: Any = np.float64) -> Any:
        if np.dtype(dtype) != np.float64:
            self.source.give_up("it draws float32 numbers, whose rounding a trace cannot see")
        return (
            self.source.uniform() if size is None else self.source.array(self.source.uniform, size)
        )

    @_traced
    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return self.source.array(lambda a, b: self.source.uniform() * (b - a) + a, size, low, high)

    @_traced
    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        return self.source.array(lambda mean: -np.log(self.source.uniform()) * mean, size, scale)

    @_traced
    def standard_exponential(self, size: Any = None) -> Any:
        return self.exponential(size=size)

    @_traced
    def gumbel(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return self.source.array(
            lambda a, b: np.log(-np.log(self.source.uniform())) * -b + a, size, loc, scale
        )

    @_traced
    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: Any = np.int64,
        endpoint: bool = False,
    ) -> Any:
        def one(start: Any, stop: Any) -> Any:
            return np.dtype(dtype).type(
                int(start) + self.source.below(int(stop) - int(start) + endpoint)
            )

        return self.source.array(one, size, *((0, low) if high is None else (low, high)))

    @_traced
    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        def one(count: int, chance: float) -> int:
            terms = (
                range(min(count, 1000) + 1)
                if count <= 1000
                else self.source.give_up("it has too many paths")
            )
            return self.source.pick(
                [math.comb(count, h) * chance**h * (1 - chance) ** (count - h) for h in terms]
            )

        return self.source.array(one, size, n, p)

    @_traced
    def multinomial(self, n: int, pvals: Any) -> Any:
        chances = [*pvals[:-1], max(1 - math.fsum(pvals[:-1]), 0)]  # as NumPy reads them
        return np.bincount([self.source.pick(chances) for _ in range(n)], minlength=len(chances))

    @_traced
    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        pool = np.arange(a) if np.ndim(a) == 0 else np.asarray(a)
        weights = np.ones(len(pool)) if p is None else np.array(p, dtype=float)

        def one() -> int:
            index = self.source.pick(weights)
            weights[index] *= replace
            return index

        indices = self.source.array(one, size)
        return pool[indices if size is None else indices.astype(np.int64)]

    @_traced
    def shuffle(self, x: MutableSequence[Any]) -> None:
        order = list(range(len(x)))
        order = [order.pop(self.source.below(len(order))) for _ in range(len(order))]
        x[:] = x[order] if isinstance(x, np.ndarray) else [x[index] for index in order]

    @_traced
    def permutation(self, x: Any) -> Any:
        shuffled = np.arange(x) if np.ndim(x) == 0 else np.array(x)
        self.shuffle(shuffled)
        return shuffled


def stand_ins(generator: Generator) -> list[tuple[Any, str, Any]]:
    """(owner, attribute, replacement) for the global generators, and for `math`."""
    source = generator.source

    def reseeds(*_: Any, **__: Any) -> None:
        source.give_up("it seeds a generator of its own")

    def lifted(name: str, original: Callable[..., float]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            if not isinstance(arguments[0], Real) or len(arguments) > 1 + (name == "pow"):
                return original(*arguments)
            return getattr(arguments[0], "__pow__" if name == "pow" else name)(*arguments[1:])

        return call

    legacy = ["binomial", "choice", "exponential", "gumbel", "multinomial", "permutation", "random"]
    legacy += ["shuffle", "standard_exponential", "uniform"]
    numpy = {name: getattr(generator, name) for name in legacy} | {
        "rand": lambda *shape: generator.random(shape or None),
        "randint": generator.integers,
        "random_sample": generator.random,
        "seed": reseeds,
    }
    # Python's other functions are methods of one hidden instance, and are built on these.
    hidden = random.shuffle.__self__  # type: ignore[attr-defined]
    return [
        *((np.random, name, replacement) for name, replacement in numpy.items()),
        *(
            (math, name, lifted(name, getattr(math, name)))
            for name in ("exp", "log", "log1p", "pow", "sqrt")
        ),
        (hidden, "random", source.uniform),
        (hidden, "_randbelow", source.below),
        (random, "random", source.uniform),
        (random, "expovariate", lambda lambd=1.0: generator.exponential() / lambd),
        (random, "seed", reseeds),
        (random.Random, "seed", reseeds),
        (random, "_urandom", reseeds),  # through which NumPy seeds a fresh generator
    ]
