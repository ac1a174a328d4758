"""Walking the tree of a sampler's paths, likeliest first, and checking each by a replay."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextvars import copy_context
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from . import pytorch, seeding
from .allowance import PER_TRACE, TOO_COSTLY, Allowance
from .errors import NoRandomness, Stopped, Untraceable
from .paths import CURRENT, TOO_MANY_PATHS, Branch, BranchingCall, ReplayedCall, Spares, TracedCall
from .replacing import Namespace, importers, with_stand_ins
from .stand_ins import BranchingGenerator
from .watching import GeneratorWatch, generators_in_process, without_entropy

type Returned = Hashable  # an outcome, or None if the call went wrong
type Call = Callable[[np.random.Generator], Returned]

UNREPLAYED = 1e-6  # the most mass that may fail to replay, as slivers left by rounding do
MAX_UNTRACED = 0.5
MAX_UNEXPLORED = 0.1  # beyond which draws show more than a trace can
CONFIRMATIONS = 50  # each is two calls
AT_THE_ENDS = 4  # paths that are replayed with the least and the greatest seeds
CHECKING_CALLS = 2 * (CONFIRMATIONS + AT_THE_ENDS)

OTHER_RESULT = "a replay of the same random choices gives another result"
OTHER_CHOICES = "a replay asks for other random choices, or for other chances"
OTHER_SEEDS = "a replay with the least or the greatest seeds goes otherwise"
BROKEN = "its traced calls raise, or give malformed batches"
BROKEN_PATH = "a traced call raises or gives a malformed batch, and its replay goes otherwise"
BROKEN_REPLAY = "a replay raises or gives a malformed batch, where the traced call did not"


@dataclass(frozen=True)
class Trace:
    """The mass of each well-formed batch. `untraced` is the rest, which may lie anywhere."""

    masses: dict[Any, float]
    untraced: float
    relies_on: frozenset[str] = frozenset()  # "seeds" and "pytorch", if it followed those


class Tracer:
    """Finds exact laws. One serves a whole validation run, and searches the process only once."""

    unspent = 0.0  # steps that its traces were allowed, and did not take

    @cached_property
    def _generators(self) -> list[Any]:
        return generators_in_process()

    @cached_property
    def _importers(self) -> list[Namespace]:
        return importers()

    def trace(
        self,
        call: Call,
        names: Namespace,
        rng: np.random.Generator,
        paths: int,
        allowance: Allowance | None = None,
        sampler: object = None,
    ) -> Trace:
        """The law of `call`, from at most so many paths, or raise Untraceable.

        `names` is the sampler's module, where it may have imported functions to be replaced.
        Generators are looked for around the `sampler` itself, if `call` holds much else.
        """
        allowance = allowance or Allowance()
        if allowance.steps < PER_TRACE + (CHECKING_CALLS + 2) * allowance.price(1):
            raise Untraceable(TOO_COSTLY)
        allowance.steps -= PER_TRACE
        spare_seed, seed = rng.integers(2**63, size=2).tolist()
        generator = BranchingGenerator(np.random.PCG64(seed))
        watch = GeneratorWatch(generator, self._generators, [sampler or call, names])
        walk = Walk(call, generator, Spares(spare_seed), watch, allowance)
        return with_stand_ins([names, *self._importers], lambda: walk.trace(paths))


class Walk:
    def __init__(
        self,
        call: Call,
        generator: BranchingGenerator,
        spares: Spares,
        watch: GeneratorWatch,
        allowance: Allowance,
    ) -> None:
        self.call = call
        self.generator = generator
        self.spares = spares
        self.watch = watch
        self.allowance = allowance
        self.waiting = [Branch(1.0, ())]
        self.finished: list[tuple[BranchingCall, Returned]] = []
        self.lost = 0.0  # the mass that did not replay

    def trace(self, paths: int) -> Trace:
        with pytorch.following():
            self._explore(paths)
            found = self._summary()
            self._confirm()
        self.watch.check()
        return found

    def _run(self, traced: TracedCall) -> Returned:
        context = copy_context()  # which ends with the call, however that ends
        context.run(CURRENT.set, traced)
        seeding.begin(traced, self.generator)
        try:
            result = context.run(self.call, self.generator)
        except Stopped:
            result = None
        traced.streams.close()
        self.allowance.steps -= self.allowance.price(traced.work)
        if result is not None and not traced.is_stopped:
            traced.refusal = traced.streams.loose_end()
        if traced.refusal:
            raise Untraceable(traced.refusal)
        return result

    def _explore(self, paths: int) -> None:
        waiting, reached = self.waiting, 0.0
        affordable, of_checking = math.inf, 0.0
        for step in range(paths):
            if not waiting or waiting[0].mass * len(waiting) < self.allowance.negligible:
                break
            left = min(paths - step, affordable)
            if reached + waiting[0].mass * left < 1 - MAX_UNEXPLORED:
                raise Untraceable(TOO_COSTLY if affordable < paths - step else TOO_MANY_PATHS)
            if left < 1:
                break
            start = heapq.heappop(waiting)
            path = BranchingCall(self.spares, start, floor=start.mass / paths**2)
            result = self._run(path)
            if step == 0:
                self._check_first(path, paths)
            for fork in path.forks:
                heapq.heappush(waiting, fork)
            if not path.is_stopped:
                self._finish(path, result)
                reached += path.mass
            # Paths are checked by their probability, and those still to come are like this one.
            price = self.allowance.price(path.work)
            of_checking += CHECKING_CALLS * price * path.mass
            reserve = of_checking + CHECKING_CALLS * price * (1 - reached)
            affordable = max(self.allowance.steps - reserve, 0) / (2 * price)

    def _check_first(self, path: BranchingCall, paths: int) -> None:
        """Most samplers that have no trace show it at once."""
        self.watch.check()
        if not path.decisions and not path.variables:
            raise NoRandomness("it uses no randomness that a trace can see")
        if not path.is_stopped and path.mass * paths < 0.3:
            raise Untraceable(TOO_MANY_PATHS)

    def _finish(self, path: BranchingCall, result: Returned) -> None:
        if path.place < len(path.decisions):
            raise Untraceable(OTHER_CHOICES)
        if difference := self._replay(path, result):
            self.lost += path.mass
            if self.lost > UNREPLAYED:
                raise Untraceable(difference)
        else:
            self.finished.append((path, result))

    def _replay(self, path: BranchingCall, result: Returned) -> str:
        """Why the path goes otherwise with ordinary numbers, if it does."""
        replay = ReplayedCall(path)
        again = self._run(replay)
        if again == result and replay.kept_to_its_path:
            return ""
        if result is None:
            return BROKEN_PATH
        if replay.is_stopped:
            return OTHER_CHOICES
        if again is None:
            return BROKEN_REPLAY
        return OTHER_RESULT if replay.kept_to_its_path else OTHER_CHOICES

    def _summary(self) -> Trace:
        parts: dict[Returned, list[float]] = defaultdict(list)
        for path, result in self.finished:
            parts[result].append(path.mass)
        broken = math.fsum(parts[None])
        unexplored = self.lost + math.fsum(branch.mass for branch in self.waiting)
        if broken + unexplored > MAX_UNTRACED:
            raise Untraceable(BROKEN if broken > unexplored else TOO_MANY_PATHS)
        masses = {batch: math.fsum(each) for batch, each in parts.items() if batch is not None}
        relies_on = {"seeds" for path, _ in self.finished if path.streams.seeds}
        relies_on |= {"pytorch" for path, _ in self.finished if path.uses_pytorch}
        return Trace(masses, broken + unexplored, frozenset(relies_on))

    def _confirm(self) -> None:
        """Take paths again by their probability, since state may show only after many calls."""
        masses = np.array([path.mass for path, _ in self.finished])
        chosen = self.spares.generator.choice(len(masses), CONFIRMATIONS, p=masses / masses.sum())
        without_entropy(lambda: self._repeat(*self.finished[chosen[0]]))
        for index in chosen[1:]:
            self._repeat(*self.finished[index])
        for index in chosen[:AT_THE_ENDS]:
            self._vary_seeds(*self.finished[index])

    def _vary_seeds(self, path: BranchingCall, result: Returned) -> None:
        """A rare threshold on a plain integer, or a test for a multiple, shows at these seeds."""
        if not path.streams.seeds:
            return
        for replay in ReplayedCall(path, "least"), ReplayedCall(path, "greatest"):
            again = self._run(replay)
            is_out_of_range = again is None and not replay.is_stopped  # as seed + 1 may be
            if not is_out_of_range and not (again == result and replay.kept_to_its_path):
                raise Untraceable(OTHER_SEEDS)

    def _repeat(self, path: BranchingCall, result: Returned) -> None:
        if difference := self._replay(path, result):
            raise Untraceable(difference)
        # Ordinary numbers would seldom reveal a threshold that has moved a little.
        again = BranchingCall(self.spares, Branch(path.mass, tuple(path.decisions)), math.inf)
        repeated = self._run(again)
        if again.conditions() != path.conditions():
            raise Untraceable(OTHER_CHOICES)
        if repeated != result:
            raise Untraceable(OTHER_RESULT)
