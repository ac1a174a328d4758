"""The kinds of randomness that a user's function may take."""

import inspect
from collections.abc import Callable, Iterable
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np

from batchproof.oracle import InputError
from batchproof.validation.randomness import Stream


def _torch(stream: Stream, count: int) -> Iterable[Any]:
    import torch

    return repeat(torch.Generator().manual_seed(stream.seeds(1)[0]), count)


def _jax(stream: Stream, count: int) -> Iterable[Any]:
    import jax

    # Raw keys as NumPy rows: taking the rows of a JAX array costs more than most samplers.
    return np.asarray(jax.random.split(jax.random.PRNGKey(stream.seeds(1)[0]), count))


# For each kind, the last argument of `count` calls.
KINDS: dict[str, Callable[[Stream, int], Iterable[Any]]] = {
    "generator": lambda stream, count: repeat(stream.rng, count),
    "random_state": lambda stream, count: repeat(np.random.RandomState(stream.seeds(1)), count),
    "seed": Stream.seeds,
    "torch": _torch,
    "jax": _jax,
    "global": lambda stream, count: repeat(None, count),
}
# What a parameter of each name may be asking for. The first kind that it accepts is used.
BY_NAME = {
    "seed": ["seed", "generator"],
    "random_state": ["generator", "random_state"],
    "generator": ["generator", "torch"],
    "key": ["generator", "jax"],
}


class Caller:
    """A user's function of (weights, k, rng), or of (weights, k), with its kind of randomness."""

    def __init__(self, function: Callable[..., Any], kind: str | None, extra: int = 0) -> None:
        """`extra` counts further arguments, which come last."""
        if kind not in (None, *KINDS):
            raise InputError(f"rng is {kind!r}, but must be one of: {', '.join(KINDS)}.")
        self.original = self.function = function
        names = bound_names(function, 3 + extra) if kind != "global" else None
        if names and not kind and not extra and _is_a_flag(function, names):
            names = None
        if names is None and kind in (None, "global") and bound_names(function, 2 + extra):
            self.function = partial(_without_rng, function)
            self.kinds = ["global"]
        elif names is None:
            raise InputError(
                f"{function!r} cannot be called with (weights, k, rng{', size' * extra}). "
                "Wrap it in a function that can, and that returns item indices."
            )
        else:
            self.kinds = [kind] if kind else BY_NAME.get([*names, "", "", ""][2], ["generator"])

    def arguments(self, stream: Stream, count: int, attempt: Callable[[Any], Any]) -> Iterable[Any]:
        """The randomness for `count` calls. The first time, `attempt` settles which kind."""
        if len(self.kinds) > 1:
            self.kinds = [
                next((k for k in self.kinds if _accepts(k, stream, attempt)), self.kinds[0])
            ]
        return KINDS[self.kinds[0]](stream, count)


def _without_rng(function: Callable[..., Any], weights: Any, k: int, rng: None, *rest: Any) -> Any:
    return function(weights, k, *rest)


def _is_a_flag(function: Callable[..., Any], names: list[str]) -> bool:
    """Whether the third parameter is an option such as replace=False, and so not for randomness."""
    return len(names) > 2 and isinstance(
        inspect.signature(function).parameters[names[2]].default, bool
    )


def _accepts(kind: str, stream: Stream, attempt: Callable[[Any], Any]) -> bool:
    try:
        attempt(*KINDS[kind](stream.aside(), 1))
    except (TypeError, AttributeError, ValueError, ImportError):
        return False
    return True


def bound_names(function: Any, count: int) -> list[str] | None:
    """The names of the parameters that so many arguments would fill, if it takes so many."""
    try:
        return list(inspect.signature(function).bind(*range(count)).arguments)
    except TypeError:
        return None
    except ValueError:  # a compiled function need not have a signature
        return ["weights"]
