"""The deadline of a run, and interrupting code that does not return in time."""

import ctypes
import math
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from types import FrameType
from typing import Any, TypeAlias

STRIDE = 32  # results between looks at the time, if they come quickly
GRACE = 0.25  # seconds past the deadline, in which a call may still end by itself
TICK = 0.05  # seconds between looks at the code that is watched
# What these leave half done, or locked, stays so for the rest of the process.
FRAGILE = ("importlib._bootstrap", "numba.core.compiler_lock", "logging")
# These hold locks too, but are also where a call waits. They are interrupted only as they wait.
LOCKING = ("threading", "queue", "multiprocessing")


class OutOfTime(BaseException):
    """The run's `seconds` are spent. The sampler's own `except Exception` lets it through."""


class Stuck(BaseException):
    """One step has taken too long."""


Judge: TypeAlias = Callable[[FrameType | None], type[BaseException] | None]


class Clock:
    """Decides when to stop, and never what to draw."""

    def __init__(self, seconds: float) -> None:
        self.started = time.monotonic()
        self.deadline = self.started + seconds

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    @property
    def calendar_deadline(self) -> float:
        """The deadline as `time.time` has it, which means the same on another machine."""
        return time.time() + self.deadline - time.monotonic()

    def check(self) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfTime

    def collect(self, results: Iterator[Any], count: int, into: list[Any]) -> None:
        """Append `count` results, and stop at the deadline even if they swallow interruptions."""
        stride, looked = 1, time.monotonic()
        while count > 0:
            into.extend(islice(results, min(stride, count)))
            self.check()
            count -= stride
            before, looked = looked, time.monotonic()
            stride = min(2 * stride, STRIDE) if looked - before < TICK / 10 else 1

    @contextmanager
    def watching(
        self, patience: float = math.inf, progress: Callable[[], int] = int
    ) -> Iterator[None]:
        """Raise OutOfTime at the deadline, and Stuck if `progress` rests for `patience` seconds.

        Compiled code is interrupted only once it returns.
        """
        self.check()
        if self.deadline == patience == math.inf:  # a timer would only hold up pytest-timeout's
            yield
            return
        seen, since = progress(), time.monotonic()
        raised: type[BaseException] | None = None
        last_place = None

        def judge(frame: FrameType | None) -> type[BaseException] | None:
            nonlocal seen, since, raised, last_place
            now = time.monotonic()
            if progress() != seen:
                seen, since = progress(), now
            place = frame and (id(frame), frame.f_lasti)
            is_waiting, last_place = place == last_place, place
            if now <= min(self.deadline + GRACE, since + patience) or _is_fragile(
                frame, is_waiting
            ):
                return None
            raised = OutOfTime if now > self.deadline else Stuck
            return raised

        on_main_thread = threading.current_thread() is threading.main_thread()
        timer = _signal_timer if on_main_thread and hasattr(signal, "setitimer") else _thread_timer
        try:
            with timer(judge):
                yield
        finally:
            if raised:  # whatever the code made of the interruption says nothing about it
                raise raised from None


def _is_fragile(frame: FrameType | None, is_waiting: bool) -> bool:
    modules = [str(each.f_globals.get("__name__")) for each, _ in traceback.walk_stack(frame)]
    is_locking = modules[0].partition(".")[0] in LOCKING and not is_waiting
    return is_locking or any(module in FRAGILE for module in modules)


@contextmanager
def _signal_timer(judge: Judge) -> Iterator[None]:
    """A signal also wakes a call that sleeps, or that waits for a pipe."""

    def on_tick(_: int, frame: FrameType | None) -> None:
        if (error := judge(frame)) and frame and frame.f_globals is not globals():
            raise error

    handler, started = signal.signal(signal.SIGALRM, on_tick), time.monotonic()
    pending, interval = signal.setitimer(signal.ITIMER_REAL, TICK, TICK)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
        if pending:  # someone else's timer, such as pytest-timeout's
            left = max(pending - (time.monotonic() - started), 1e-3)
            signal.setitimer(signal.ITIMER_REAL, left, interval)


@contextmanager
def _thread_timer(judge: Judge) -> Iterator[None]:
    """Only the main thread on Unix has signals. Any thread can be sent an exception."""
    watched, done = threading.get_ident(), threading.Event()

    def tick() -> None:
        while not done.wait(TICK):
            frame = sys._current_frames().get(watched)
            if (error := judge(frame)) and not done.is_set():
                send = ctypes.pythonapi.PyThreadState_SetAsyncExc
                send(ctypes.c_ulong(watched), ctypes.py_object(error))
                # One may wait long to be delivered. Sending seldom keeps the next from following
                # it into the code that cleans up.
                done.wait(10 * TICK)

    threading.Thread(target=tick, daemon=True).start()
    try:
        yield
    finally:
        done.set()
