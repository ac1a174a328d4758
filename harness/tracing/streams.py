"""The seeds of one traced call, and which of its generators count as fresh streams.

A seed is a large random integer. It has a real value, since `int()` and tensors keep nothing else,
and a generator is known by how far its seed lies from such a value. The values change from run to
run of a path. So the path does not replay if anything else depends on them.
"""

import random
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from .errors import Untraceable

LEAST_RANGE = 10**9  # of a seed. Fewer seeds give a law that is measurably their own.
MAX_OFFSET = 2**20  # that may be added to a seed, as an epoch is
MAX_SEEDS = 64

NOT_FRESH = "one of its generators does not start from a seed that the trace drew"
TWICE = "it draws from two generators with the same seed"
AS_A_NUMBER = "it uses a seed, or a large random integer, as a number"
UNSPENT = "it gets a large random integer, and seeds no generator with it that a trace can see"

type Key = tuple[Any, ...]  # equal for any two seeds that may give the same stream
type End = Literal["least", "greatest"]


class Streams:
    """With an `end`, every seed is at that end of its range, and none can be told from another."""

    def __init__(self, spare: random.Random, end: End | None = None) -> None:
        self.spare, self.end = spare, end
        self.seeds: list[int] = []
        self.unspent: set[int] = set()  # the places of the seeds that have seeded nothing
        self.keys: list[Key] = []  # of the streams that were drawn from
        # By id, and kept alive so that no other takes that id.
        self.generators: dict[int, Any] = {}
        self.given: set[int] = set()
        self.undrawn: dict[int, Key | None] = {}  # the key, from a seeding until the next draw
        self.closers: list[Callable[[], None]] = []  # to run once the call has ended

    def new_seed(self, count: int, may_idle: bool = False) -> int:
        """A seed below `count`. Unless it `may_idle`, the call must seed a generator with it."""
        if len(self.seeds) >= MAX_SEEDS:
            raise Untraceable(f"one call draws over {MAX_SEEDS} large random integers")
        if self.end:
            seed = 0 if self.end == "least" else count - 1
        else:
            seed = self._far_from_the_rest(count)
        if not may_idle and not self.end:
            self.unspent.add(len(self.seeds))
        self.seeds.append(seed)
        return seed

    def _far_from_the_rest(self, count: int) -> int:
        while True:
            seed = self.spare.randrange(count - MAX_OFFSET)
            if all(abs(seed - other) > 2 * MAX_OFFSET for other in [0, *self.seeds]):
                return seed

    def key(self, seed: Any, spawned: tuple[int, ...] = ()) -> Key | None:
        """For a seed, or a list of seeds and small numbers. None if it is anything else.

        The kind of generator has no part in it, since several are the same Mersenne Twister.
        """
        if self.end:
            return (object(),)
        numbers = seed if isinstance(seed, list | tuple) or np.ndim(seed) == 1 else [seed]
        if not all(isinstance(number, int | np.integer) for number in numbers):
            return None
        words = [self._word(int(number)) for number in numbers]
        if None in words or not any(isinstance(word, tuple) for word in words):
            return None
        while words[-1] == 0:  # NumPy pads a short seed with zeros
            words.pop()
        return (*words, spawned)

    def _word(self, number: int) -> tuple[int, int] | int | None:
        for place, seed in enumerate(self.seeds):
            if abs(number - seed) <= MAX_OFFSET:
                self.unspent.discard(place)
                return place, number - seed
        return number if 0 <= number < MAX_OFFSET else None

    def give(self, generator: Any) -> None:
        """A generator that the call starts with, and that later calls go on with."""
        self.generators[id(generator)] = generator
        self.given.add(id(generator))
        self.undrawn.pop(id(generator), None)

    def seeded(self, generator: Any, key: Key | None) -> None:
        self.generators[id(generator)] = generator
        self.undrawn[id(generator)] = key

    def draw_from(self, generator: Any) -> None:
        """Raise Untraceable, unless its numbers are independent of all others in the call."""
        if id(generator) not in self.generators:
            raise Untraceable("it draws from a generator that the call neither got nor made")
        if id(generator) not in self.undrawn:
            return
        key = self.undrawn.pop(id(generator))
        if key is None:
            raise Untraceable(NOT_FRESH)
        if key in self.keys:
            raise Untraceable(TWICE)
        self.keys.append(key)

    def close(self) -> None:
        """Let go of the generators, since a finished path is kept."""
        while self.closers:
            self.closers.pop()()
        self.generators.clear()

    def loose_end(self) -> str:
        """Why a call that ran to its end has no trace, if its seeds show that."""
        if any(key is None and owner in self.given for owner, key in self.undrawn.items()):
            return NOT_FRESH
        return UNSPENT if self.unspent else ""
