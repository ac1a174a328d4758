"""The deadline of a run, and interrupting code that does not return in time.

One thread, the watchdog, looks at all the code that is watched, and disturbs it only to interrupt
it. The process's timers and SIGALRM stay with their owner, such as pytest-timeout.
"""

import _thread
import ctypes
import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from types import FrameType
from typing import Any

STRIDE = 32  # results between looks at the time, if they come quickly
GRACE = 0.25  # seconds past the deadline, in which a call may still end by itself
TICK = 0.05  # seconds between looks at the code that is watched
RESPITE = 0.5  # seconds between interruptions, so that the code can clean up after one
# What these leave half done, or locked, stays so for the rest of the process.
FRAGILE = ("importlib._bootstrap", "numba.core.compiler_lock", "logging")
# These hold locks too, but are also where a call waits. They are interrupted only as they wait.
LOCKING = ("threading", "queue", "multiprocessing")
# Where a debugger holds a program: pdb and its kin, and pydevd for PyCharm and VS Code.
PROMPTS = {"bdb": "dispatch_", "pdb": "interaction", "pydevd": "do_wait_suspend"}


class OutOfTime(BaseException):
    """The run's `seconds` are spent. The sampler's own `except Exception` lets it through."""


class Stuck(BaseException):
    """One step has taken too long."""


class Clock:
    """Decides when to stop, and never what to draw. It stands still in a debugger."""

    def __init__(self, seconds: float) -> None:
        self.started = _watchdog.now()
        self.deadline = self.started + seconds

    @property
    def elapsed(self) -> float:
        return _watchdog.now() - self.started

    @property
    def left(self) -> float:
        return self.deadline - _watchdog.now()

    @property
    def calendar_deadline(self) -> float:
        """The deadline as `time.time` has it, which means the same on another machine."""
        return time.time() + self.left

    def check(self) -> None:
        if _watchdog.now() > self.deadline:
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

        Compiled code is interrupted only once it returns. `progress` is called on another thread.
        """
        self.check()
        if self.deadline == patience == math.inf:
            yield
            return
        watch = _Watch(self, patience, progress)
        try:
            if watch.handler is not None:
                signal.signal(signal.SIGURG, watch.on_signal)
            _watchdog.add(watch)
            yield
        except Exception, SystemExit:
            if not watch.error:  # whatever the code made of an interruption says nothing about it
                raise
        finally:
            _watchdog.watches.discard(watch)  # first, so that no interruption follows
            if watch.handler is not None:
                signal.signal(signal.SIGURG, watch.handler)
        if watch.error:
            raise watch.error from None


class _Watch:
    """The code that one thread runs within `Clock.watching`."""

    def __init__(self, clock: Clock, patience: float, progress: Callable[[], int]) -> None:
        self.clock, self.patience, self.progress = clock, patience, progress
        self.thread = threading.get_ident()
        self.seen, self.since = progress(), _watchdog.now()
        self.place: tuple[int, int] | None = None
        self.error: type[BaseException] | None = None
        self.interrupted = -math.inf  # when it last was
        self.unanswered = 0  # signals that were sent, and whose handler has not run
        # A signal also wakes a call that sleeps or waits, but only the main thread of Unix handles
        # one. SIGURG is seldom used, and is ignored if it comes after the handler has gone.
        has_signals = hasattr(signal, "SIGURG") and self.thread == threading.main_thread().ident
        self.handler = signal.getsignal(signal.SIGURG) if has_signals else None

    def look(self, frame: FrameType) -> None:
        now, progress, place = _watchdog.now(), self.progress(), (id(frame), frame.f_lasti)
        if progress != self.seen:
            self.seen, self.since = progress, now
        is_waiting, self.place = place == self.place, place
        is_late = now > min(self.clock.deadline + GRACE, self.since + self.patience)
        # Compiled code may not answer for long, and each signal takes room in asyncio's socket.
        has_rested = now > self.interrupted + RESPITE * 2**self.unanswered
        if is_late and has_rested and not _is_fragile(frame, is_waiting):
            self.interrupted = now
            self._interrupt(OutOfTime if now > self.clock.deadline else Stuck)

    def _interrupt(self, error: type[BaseException]) -> None:
        thread, exception = ctypes.c_ulong(self.thread), ctypes.py_object(error)
        send = ctypes.pythonapi.PyThreadState_SetAsyncExc
        # Threads switch only at a call or a loop, so the watch cannot end before this is sent.
        if self in _watchdog.watches:
            self.error = error
            if self.handler is None:
                send(thread, exception)
            else:
                self.unanswered += 1
                signal.pthread_kill(self.thread, signal.SIGURG)

    def on_signal(self, number: int, frame: FrameType | None) -> None:
        is_ours, self.unanswered = self.unanswered > 0, 0
        if not is_ours:
            if callable(self.handler):  # that of an outer watch, or the user's
                self.handler(number, frame)
        elif self in _watchdog.watches and frame and not _is_fragile(frame, is_waiting=True):
            assert self.error
            raise self.error


class _Watchdog:
    """Its thread runs only while there is something to watch."""

    def __init__(self) -> None:
        self.debugged = 0.0  # seconds for which a debugger has held a thread
        self.reset()

    def reset(self) -> None:
        self.watches: set[_Watch] = set()
        self.running = threading.Lock()  # which nobody waits for

    def now(self) -> float:
        return time.monotonic() - self.debugged

    def add(self, watch: _Watch) -> None:
        self.watches.add(watch)
        if self.running.acquire(blocking=False):
            _thread.start_new_thread(self._run, ())  # Thread.start would wait for it

    def _run(self) -> None:
        while True:
            try:
                while self._tick() or self.watches:
                    pass
            finally:
                self.running.release()
            # A watch that came just before the release has started no thread.
            if not self.watches or not self.running.acquire(blocking=False):
                return

    def _tick(self) -> bool:
        """Wait, and look once. Gives whether a debugger holds a thread."""
        before = time.monotonic()
        time.sleep(TICK)
        frames = sys._current_frames()
        del frames[threading.get_ident()]  # a cycle, which would keep the others' variables alive
        if any(map(_is_debugged, frames.values())):
            self.debugged += time.monotonic() - before
            return True
        for watch in self.watches.copy():
            if watch.thread in frames:
                watch.look(frames[watch.thread])
        return False


def _stack(frame: FrameType | None) -> Iterator[tuple[str, str]]:
    """The module and the function of each frame, from the innermost."""
    while frame:
        yield str(frame.f_globals.get("__name__")), frame.f_code.co_name
        frame = frame.f_back


def _is_debugged(frame: FrameType) -> bool:
    return any(name.startswith(PROMPTS.get(module, ())) for module, name in _stack(frame))


def _is_fragile(frame: FrameType, is_waiting: bool) -> bool:
    modules = [module for module, _ in _stack(frame)]
    is_locking = modules[0].partition(".")[0] in LOCKING and not is_waiting
    is_leaving = modules[0] == "contextlib"  # a context would be left open, perhaps `watching`
    return is_locking or is_leaving or any(module in FRAGILE for module in modules)


_watchdog = _Watchdog()
if hasattr(os, "register_at_fork"):  # a forked process has none of its parent's other threads
    os.register_at_fork(after_in_child=_watchdog.reset)
