"""PyTorch's discrete functions, at their documented laws. Nothing here imports PyTorch.

Its generators cannot be replaced. So each real function runs too, and moves its generator, and any
other change of that state is a seeding or ends the trace.
"""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from typing import Any

import numpy as np

from . import draws
from .errors import Untraceable
from .paths import CURRENT, TracedCall
from .seeds import Seed

MOVED = "a PyTorch generator is in a state that neither a seed nor a traced draw gave it"


def loaded() -> Any:
    """PyTorch, if anything has imported it."""
    torch = sys.modules.get("torch")
    return torch if hasattr(torch, "default_generator") else None


def following() -> AbstractContextManager[Any]:
    """Within this, the thread's PyTorch functions are traced."""
    return _mode()() if loaded() else nullcontext()


@cache
def _mode() -> type:
    return type("Following", (loaded().overrides.TorchFunctionMode,), {"__torch_function__": _run})


def give(call: TracedCall, generator: Any) -> Any:
    call.streams.give(generator)
    call.streams.closers.append(partial(_look_at, call, generator))
    call.torch_states[id(generator)] = _state(generator)
    return generator


def _state(generator: Any) -> int:
    return hash(generator.get_state().numpy().tobytes())


def _look_at(call: TracedCall, generator: Any) -> None:
    """Notice what has been done to a generator since it was last seen."""
    state = _state(generator)
    if state == call.torch_states.get(id(generator)):
        return
    seed = generator.initial_seed()
    if state != _state(loaded().Generator().manual_seed(seed)):
        call.give_up(MOVED)
    call.streams.seeded(generator, call.streams.key(seed))
    call.torch_states[id(generator)] = state


def _run(mode: Any, function: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
    keywords = keywords or {}
    if not (call := CURRENT.get()):
        return function(*arguments, **keywords)
    torch, name = loaded(), getattr(function, "__name__", "")
    named = (one for one in (*arguments, *keywords.values()) if type(one) is torch.Generator)
    generator = keywords.get("generator") or next(named, torch.default_generator)
    if name not in LAWS:
        before = _state(generator)
        result = function(*arguments, **keywords)
        if _state(generator) != before:
            call.give_up(f"it calls torch.{name}, which is not traced")
        return _as_a_seed(call, result) if name == "item" else result
    _look_at(call, generator)
    real = function(*arguments, **keywords)
    call.torch_states[id(generator)] = _state(generator)
    options = {key: value for key, value in keywords.items() if key not in OF_THE_RESULT}

    def traced() -> Any:
        if real.device.type != "cpu":
            raise Untraceable("it draws on a device other than the CPU")
        call.streams.draw_from(generator)
        call.uses_pytorch = True
        values = LAWS[name](call, real.detach().numpy(), *arguments, **options)
        real.detach().numpy()[...] = values
        return real

    return call.follow(traced, lambda: real, f"it calls torch.{name} in a way that is not traced")


def _as_a_seed(call: TracedCall, number: Any) -> Any:
    is_seed = type(number) is int and number in call.streams.seeds and not call.streams.end
    return Seed(number) if is_seed else number


def _chances(tensor: Any) -> Any:
    if tensor.element_size() < 4:
        raise Untraceable("it draws by 16-bit numbers, whose rounding a trace cannot see")
    return tensor.detach().double().numpy()


# As in `draws`, each takes the call, the real answer as an array, and the real arguments.
def _randperm(call: TracedCall, real: Any, n: Any) -> Any:
    return draws.permutation(call, real, len(real))


def _randint(call: TracedCall, real: Any, *given: Any, **named: Any) -> Any:
    bounds = given if "size" in named else given[:-1]
    bounds += tuple(named[name] for name in ("low", "high") if name in named)
    low, high = bounds if len(bounds) == 2 else (0, *bounds)
    return draws.integers(call, real, int(low), int(high))


def _multinomial(
    call: TracedCall, real: Any, input: Any, num_samples: int, replacement: bool = False
) -> Any:
    rows = zip(np.atleast_2d(real), np.atleast_2d(_chances(input)), strict=True)
    drawn = [draws.choice(call, row, len(p), len(row), replacement, p) for row, p in rows]
    return np.reshape(drawn, real.shape)


def _bernoulli(call: TracedCall, real: Any, input: Any) -> Any:
    return draws.binomial(call, real, 1, _chances(input))


def _bernoulli_in_place(call: TracedCall, real: Any, tensor: Any, p: Any = 0.5) -> Any:
    return draws.binomial(call, real, 1, p if isinstance(p, int | float) else _chances(p))


def _random(call: TracedCall, real: Any, tensor: Any) -> Any:
    """How PyTorch draws a seed. A DataLoader draws one for workers that it may not have."""
    if real.size != 1 or real.dtype != np.int64:
        raise NotImplementedError
    return call.streams.new_seed(2**63, may_idle=True)


LAWS: dict[str, Callable[..., Any]] = {
    "bernoulli": _bernoulli,
    "bernoulli_": _bernoulli_in_place,
    "multinomial": _multinomial,
    "randint": _randint,
    "random_": _random,
    "randperm": _randperm,
}
OF_THE_RESULT = ("generator", "dtype", "device", "layout", "requires_grad", "pin_memory")
