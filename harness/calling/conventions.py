"""How a user's function is called, and the kinds of randomness that it may take."""

import inspect
import random
import sys
from annotationlib import Format
from collections.abc import Callable, Iterable
from functools import partial
from itertools import repeat
from numbers import Real
from typing import Any

import numpy as np

from batchproof.oracle import InputError
from batchproof.oracle.values import Floats

from .randomness import Stream


def _torch(stream: Stream, count: int) -> Iterable[Any]:
    import torch

    return repeat(torch.Generator().manual_seed(stream.seeds(1)[0]), count)


def _jax(stream: Stream, count: int) -> Iterable[Any]:
    import jax

    # Raw keys as NumPy rows. JAX would compile for each count, and is slow to give out rows.
    return stream.rng.integers(2**32, size=(count, *jax.random.PRNGKey(0).shape), dtype=np.uint32)


# For each kind, the randomness of `count` calls.
KINDS: dict[str, Callable[[Stream, int], Iterable[Any]]] = {
    "generator": lambda stream, count: repeat(stream.rng, count),
    "random_state": lambda stream, count: repeat(np.random.RandomState(stream.seeds(1)), count),
    "python": lambda stream, count: repeat(random.Random(stream.seeds(1)[0] << 64), count),
    "seed": Stream.seeds,
    "torch": _torch,
    "jax": _jax,
    "global": lambda stream, count: repeat(None, count),
}
# What a parameter of each name may be asking for. The first kind that it accepts is used.
BY_NAME = {
    "seed": ["seed", "generator"],
    "random_seed": ["seed", "generator"],
    "random_state": ["generator", "random_state"],
    "generator": ["generator", "torch"],
    "key": ["generator", "jax"],
    **{name: ["generator"] for name in ("rng", "prng", "gen", "rs", "rand", "random")},
}
# One that refuses a Generator, and says so, is offered these.
FALLBACKS = ["random_state", "python", "torch", "seed", "jax"]
LEGACY_PROBES = 100  # calls: a RandomState shares so much with a Generator that one may not tell
INCLUSIVE = (
    "It was given a RandomState, but also runs with a random.Random, whose randint includes its "
    'upper end. Say which it takes with rng="random_state" or rng="python".'
)
WEIGHT_NAMES = {"w", "weights", "p", "probs", "probabilities", "priorities", "kernel", "matrix"}
OTHER_NAMES = {"n", "N", "k", "size", "batch_size", "num_samples", "num_items", *BY_NAME}


def _signature(function: Any) -> inspect.Signature:
    """An annotation may name what only a type checker imports."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF)


def parameters(function: Any) -> dict[str, inspect.Parameter]:
    try:
        return dict(_signature(function).parameters)
    except TypeError, ValueError:  # a compiled function need not have a signature
        return {}


def accepts(function: Any, count: int, keywords: Iterable[str] = ()) -> bool:
    """Whether it can be called with so many arguments, and these keywords."""
    try:
        _signature(function).bind(*range(count), **dict.fromkeys(keywords))
    except TypeError:
        return False
    except ValueError:
        return count > 0
    return True


def takes_an_input(function: Callable[..., Any]) -> bool:
    """False for a live sampler, which needs no arguments, even if it has options."""
    if not accepts(function, 0):
        return True
    first = next(iter(parameters(function).values()), None)
    if not first or isinstance(first.default, Real):  # such as p=0.5, which is no list of weights
        return False
    return first.name in WEIGHT_NAMES or first.kind is first.VAR_POSITIONAL


class Convention:
    """The kinds of randomness that a function may take, and which it has been seen to."""

    def __init__(self, function: Callable[..., Any], kinds: list[str], stated: str | None) -> None:
        """The likeliest of the `kinds` comes first."""
        if stated not in (None, *KINDS):
            raise InputError(f"rng is {stated!r}, but must be one of: {', '.join(KINDS)}.")
        self.original, self.kinds, self.kind = function, kinds, kinds[0]
        self.is_stated = stated is not None
        self.is_settled = self.is_stated or kinds == ["global"]
        self.doubt = ""  # if it accepts two kinds that mean different things

    def randomness(self, stream: Stream, count: int) -> Iterable[Any]:
        return KINDS[self.kind](stream, count)

    def settle(self, attempt: Callable[[int], object]) -> None:
        """Find the kind that the function accepts. `attempt(count)` makes so many draws."""
        if self.is_settled:
            return
        candidates, errors = list(self.kinds), []
        try:
            for self.kind in candidates:
                try:
                    attempt(LEGACY_PROBES if "random_state" in self.kinds else 1)
                    if self.kind == "random_state" and self.kind not in self.kinds:
                        self.doubt = INCLUSIVE if self._accepts("python", attempt) else ""
                    self.is_settled = True
                    return
                except (TypeError, AttributeError, ValueError, ImportError) as error:
                    errors.append(error)
                    if self.kind == "generator" and _refuses_a_generator(error):
                        candidates += [kind for kind in FALLBACKS if kind not in candidates]
            raise errors[0]
        finally:
            self.kind = self.kind if self.is_settled else self.kinds[0]

    def _accepts(self, kind: str, attempt: Callable[[int], object]) -> bool:
        settled, self.kind = self.kind, kind
        try:
            attempt(1)
        except Exception as error:  # any other is what a fault may look like
            return not isinstance(error, TypeError | AttributeError)
        finally:
            self.kind = settled
        return True

    def mistake(self, error: BaseException) -> str:
        """What to do, if the error shows that the function wanted other arguments."""
        if self.kind == "generator" and not self.is_stated and _refuses_a_generator(error):
            return (
                "It was given a NumPy Generator. Say what it takes with rng=, one of: "
                f"{', '.join(KINDS)}. If that parameter is an option, give it a default."
            )
        if _wants_a_tensor(error):
            return "It was given a NumPy array. If it takes a tensor, call torch.from_numpy first."
        return ""


class Caller(Convention):
    """A user's function as one of (weights, k, rng), however it takes its randomness."""

    def __init__(
        self,
        function: Callable[..., Any],
        kind: str | None,
        extra: int = 0,
        named: Iterable[str] = (),
    ) -> None:
        """`extra` counts further arguments, which come last. `named` ones are keywords."""
        own = [one for name, one in parameters(function).items() if name not in named]
        self.passing, self.keyword = function, ""  # by which it is given its randomness, if by one
        self.first = own[0].name if own else ""
        offers = []  # the kinds that it can be given, the likeliest first
        name = next((one.name for one in own[2:] if may_be_randomness(one)), None)
        if name and accepts(function, 2 + extra, [name, *named]) and not _is_third(name, own):
            self.passing, offers = partial(_by_keyword, function, name), BY_NAME[name]
            self.keyword = name
        elif accepts(function, 3 + extra, named):
            offers = BY_NAME.get(name or "", ["generator"])
        self.kinds = [kind] if kind and offers else offers
        if accepts(function, 2 + extra, named) and kind in (None, "global"):
            if kind or not offers:
                self.kinds = ["global"]
            elif not name and not extra and len(own) > 2 and own[2].default is not own[2].empty:
                # An option, such as a temperature, keeps its default. None may be for randomness.
                self.kinds = ["global", *offers] if own[2].default is None else ["global"]
        elif not offers or kind == "global":
            raise InputError(
                f"{function!r} cannot be called with (weights, k, rng{', size' * extra}). "
                "Wrap it in a function that can, and that returns item indices."
            )
        super().__init__(function, self.kinds, kind)

    @property
    def function(self) -> Callable[..., Any]:
        return partial(_without_rng, self.original) if self.kind == "global" else self.passing

    def call(self, weights: Floats, k: int, stream: Stream, *rest: Any, **named: Any) -> Any:
        (rng,) = self.randomness(stream, 1)
        return self.function(weights.copy(), k, rng, *rest, **named)

    def mistake(self, error: BaseException) -> str:
        if self.first in OTHER_NAMES and isinstance(error, TypeError | ValueError | AttributeError):
            return f"Its first parameter is `{self.first}`, but it is given (weights, k, rng)."
        return super().mistake(error)


def may_be_randomness(parameter: inspect.Parameter) -> bool:
    """Not a flag or a word, such as random=True or key="length"."""
    return parameter.name in BY_NAME and not isinstance(parameter.default, bool | str)


def _is_third(name: str, own: list[inspect.Parameter]) -> bool:
    return own[2].name == name and own[2].kind is not own[2].KEYWORD_ONLY


def _wants_a_tensor(error: BaseException) -> bool:
    tensor = getattr(sys.modules.get("torch"), "Tensor", None)
    if isinstance(error, AttributeError):
        return bool(tensor) and type(error.obj) is np.ndarray and hasattr(tensor, error.name or "")
    is_refused = "numpy.ndarray" in str(error) and "Tensor" in str(error)
    return isinstance(error, TypeError) and (is_refused or "argument 'dim'" in str(error))


def _refuses_a_generator(error: BaseException) -> bool:
    if isinstance(error, AttributeError) and isinstance(error.obj, np.random.Generator):
        name = error.name or ""  # a name that no kind has is the sampler's own slip
        return name == "manual_seed" or any(
            hasattr(k, name) for k in (np.random.RandomState, random.Random)
        )
    return isinstance(error, TypeError | ValueError) and "Generator" in str(error)


def _without_rng(
    function: Callable[..., Any], weights: Any, k: int, rng: None, /, *rest: Any, **named: Any
) -> Any:
    return function(weights, k, *rest, **named)


def _by_keyword(
    function: Callable[..., Any],
    name: str,
    weights: Any,
    k: int,
    rng: Any,
    /,
    *rest: Any,
    **named: Any,
) -> Any:
    return function(weights, k, *rest, **{name: rng}, **named)


def require_a_rule(require: Any) -> None:
    if require is not None and not accepts(require, 1):
        raise InputError("require must be a function of one batch, which is true if that is right.")
