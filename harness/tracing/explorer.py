"""Walking the tree of a sampler's paths, likeliest first, and checking each by a replay."""

import gc
import heapq
import math
import random
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from .paths import Branch, Path, Postponed, Replay, Untraceable
from .sources import Generator, Source, stand_ins

Result: TypeAlias = tuple[int, ...] | None  # a batch in order, or None if the call went wrong
Call: TypeAlias = Callable[[np.random.Generator], Result]

COMPLETE = 1e-14  # untraced mass at which the walk ends
UNREPLAYED = 1e-6  # the most mass that may fail to replay, as slivers left by rounding do
REPLAYS = 100  # beyond the one that each path gets


@dataclass(frozen=True)
class Trace:
    """The mass of each result. `untraced` is the rest, which may lie anywhere."""

    masses: dict[tuple[int, ...], float]
    untraced: float


class Tracer:
    """Finds exact laws. One serves a whole validation run."""

    def trace(
        self, call: Call, names: dict[str, Any], rng: np.random.Generator, paths: int
    ) -> Trace:
        """The law of `call`, from at most so many paths, or raise Untraceable.

        `names` is the sampler's module, where it may have imported functions to be replaced.
        """
        walk = Walk(call, rng)
        with _replaced(stand_ins(walk.generator), names):
            found = walk.explore(paths)
            walk.confirm()
        return found


class Walk:
    def __init__(self, call: Call, rng: np.random.Generator) -> None:
        self.call, self.source = call, Source(rng)
        self.generator = Generator(self.source)
        self.paths: list[tuple[Path, Result]] = []

    def _run(self, path: Path | Replay) -> Result:
        self.source.path = path
        try:
            return self.call(self.generator)
        except (Postponed, Untraceable):
            return None
        finally:
            self.source.path = None

    def _replays(self, path: Path, result: Result) -> bool:
        replay = Replay(path, self.source.spare)
        same = self._run(replay) == result
        return same and not (replay.interruption or replay.picks or replay.values)

    def explore(self, budget: int) -> Trace:
        waiting, lost, before = [Branch(1.0, ())], 0.0, _global_states(self.generator)
        masses: dict[Result, list[float]] = defaultdict(list)
        for step in range(budget):
            if not waiting or waiting[0].mass * len(waiting) < COMPLETE:
                break
            start = heapq.heappop(waiting)
            result = self._run(path := Path(start, floor=start.mass / budget**2))
            if isinstance(path.interruption, Untraceable):
                raise path.interruption
            if step == 0:
                self._check_sources(before)
                if not path.decisions and not path.variables:
                    raise Untraceable("it uses no randomness that a trace can see")
                if not path.interruption and path.mass * budget < 0.3:
                    raise Untraceable("it has too many paths")
            for fork in path.forks:
                heapq.heappush(waiting, fork)
            if path.interruption:
                continue
            if self._replays(path, result):
                masses[result].append(path.mass)
                self.paths.append((path, result))
            elif (lost := lost + path.mass) > UNREPLAYED:
                raise Untraceable(_UNREPLAYED)
        self._check_sources(before)
        untraced = lost + math.fsum(branch.mass for branch in waiting)
        broken = math.fsum(masses[None])
        if untraced + broken > 0.5:
            if broken > untraced:
                raise Untraceable("its traced calls raise, or give malformed batches")
            raise Untraceable("it has too many paths")
        formed = {batch: math.fsum(parts) for batch, parts in masses.items() if batch is not None}
        return Trace(formed, untraced + broken)

    def _check_sources(self, before: list[Any]) -> None:
        if _global_states(self.generator) != before:
            raise Untraceable("it draws through compiled code, or a function that is not traced")

    def confirm(self) -> None:
        """Replay paths by their probability, and watch every other generator in the process."""
        others = [
            each for each in gc.get_objects()
            if issubclass(type(each), (np.random.BitGenerator, random.Random))
            and not isinstance(each, random.SystemRandom)
            and each is not self.source.spare.bit_generator
        ]  # fmt: skip
        before = list(map(_state, others))
        masses = np.array([path.mass * (path.mass > UNREPLAYED) for path, _ in self.paths])
        for index in self.source.spare.choice(len(masses), REPLAYS, p=masses / masses.sum()):
            if not self._replays(*self.paths[index]):
                raise Untraceable(_UNREPLAYED)
        if list(map(_state, others)) != before:
            raise Untraceable("it has a generator of its own")


_UNREPLAYED = "a replay gives another result, so it has hidden state or other randomness"


def _state(generator: Any) -> Any:
    if isinstance(generator, random.Random):
        return generator.getstate()
    state = generator.state["state"]
    return [np.asarray(part).tolist() for part in state.values()], generator.state.get("buffer_pos")


def _global_states(generator: Generator) -> list[Any]:
    states = [
        _state(generator.bit_generator),
        _state(np.random.get_bit_generator()),  # type: ignore[attr-defined]
        random.getstate(),
    ]
    if torch := sys.modules.get("torch"):
        states.append(torch.get_rng_state().numpy().tobytes())
    if numba := sys.modules.get("numba._helperlib"):
        pointers = numba.rnd_get_np_state_ptr(), numba.rnd_get_py_state_ptr()
        states += map(numba.rnd_get_state, pointers)
    return states


@contextmanager
def _replaced(replacements: list[tuple[Any, str, Any]], names: dict[str, Any]) -> Iterator[None]:
    from unittest.mock import patch

    by_original = {id(getattr(owner, name)): new for owner, name, new in replacements}
    with ExitStack() as stack:
        for name, value in list(names.items()):
            if id(value) in by_original:
                stack.callback(names.__setitem__, name, value)
                names[name] = by_original[id(value)]
        for owner, name, new in replacements:
            stack.enter_context(patch.object(owner, name, new))
        yield
