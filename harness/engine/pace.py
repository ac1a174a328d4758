"""Sharing a run's seconds out among its screens, so that the core is always reached.

The clock can only take draws from a screen, or put an input off. Each test is valid at any number
of draws, so `alpha` holds whatever it does. With `calls` it has no say.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from batchproof import effort
from batchproof.clock import Clock, OutOfTime

from .session import Session


class TooSlow(OutOfTime):
    """The core is sure not to fit, so the run need not wait for its deadline."""


class Timed:
    """A function and what its calls take, which is far more than a draw if they build anew."""

    def __init__(self, function: Callable[[Any], Any], clock: Clock) -> None:
        self.function, self.clock = function, clock
        self.calls, self.spent, self.quickest = 0, 0.0, math.inf

    def __call__(self, argument: Any) -> Any:
        before = self.clock.elapsed
        self.calls += 1
        try:
            return self.function(argument)
        finally:
            taken = self.clock.elapsed - before
            self.spent, self.quickest = self.spent + taken, min(self.quickest, taken)

    def calls_within(self, seconds: float) -> float:
        """Without end, until there have been two, since the first may import or compile."""
        return seconds / self.quickest if self.calls > 1 and self.quickest else math.inf


class Pace:
    def __init__(self, session: Session, core_seconds: Callable[[], float]) -> None:
        """`core_seconds` tells how long the sampler will yet take on the core."""
        options, self.clock = session.options, session.clock
        self.is_free = bool(options.calls) or options.seconds == math.inf
        self.seconds, self.core_seconds = options.seconds, core_seconds
        self.begin_round(1)

    def begin_round(self, inputs: int) -> None:
        self.inputs, self.passed, self.began = inputs, 0, self.clock.elapsed

    def advance(self) -> None:
        """Go on to the round's next input."""
        self.passed += 1

    @contextmanager
    def on_the_core(self) -> Iterator[None]:
        """This time is not held against the screens. It has the first call, which may compile."""
        before = self.clock.elapsed
        yield
        self.began += self.clock.elapsed - before

    @property
    def is_hopeless(self) -> bool:
        return not self.is_free and self.core_seconds() > effort.HOPELESS * self.clock.left

    @property
    def has_had_a_look(self) -> bool:
        return self.clock.elapsed > effort.FIRST_LOOK * self.seconds

    @property
    def is_core_due(self) -> bool:
        """Whether it must be drawn now, in case it takes twice as long as is foreseen."""
        return self.spare < self._kept

    @property
    def spare(self) -> float:
        """The seconds that are left for screens."""
        return math.inf if self.is_free else self.clock.left - self._kept

    @property
    def is_behind(self) -> bool:
        """Whether thinning has not been enough, so that inputs must be put off."""
        return self.spare <= 0 or self._credit < -effort.ARREARS * self._budget

    @property
    def patience(self) -> float:
        """The seconds for which it is worth waiting for a worker."""
        return math.inf if self.is_free else max(min(self._credit, self.spare), self.spare / 4, 0)

    def slot(self, core_inputs: int = 0) -> float:
        """The seconds of the sampler's own work that the next screen may take."""
        if self.is_free:
            return math.inf
        if core_inputs:
            return effort.CORE_SCREENS * self.seconds / core_inputs
        # Its trace, its checks and a slight suspicion may each take as long again.
        return max(min(self._credit, self.spare) / 4, effort.LEAST_SLOT * self.seconds)

    @property
    def _kept(self) -> float:
        return 0 if self.is_free else self.core_seconds() + effort.KEPT_BACK * self.seconds

    @property
    def _budget(self) -> float:
        """Of the whole round, with what it has used."""
        return effort.ROUND * (self.spare + self.clock.elapsed - self.began)

    @property
    def _credit(self) -> float:
        """How far the round is ahead of an even pace."""
        due = effort.HEAD_START + (1 - effort.HEAD_START) * self.passed / self.inputs
        return due * self._budget - (self.clock.elapsed - self.began)
