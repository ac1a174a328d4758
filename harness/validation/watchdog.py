"""Interrupting a call of the sampler that takes too long."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class OutOfTime(BaseException):
    """The run's `seconds` are spent. The sampler's own `except Exception` lets it through."""


class Stuck(BaseException):
    """One call has taken too long."""


@contextmanager
def watching(deadline: float, patience: float, progress: Callable[[], int]) -> Iterator[None]:
    """Raise OutOfTime at the deadline, and Stuck if `progress` stands still for `patience` seconds.

    This needs a timer signal, which only the main thread on Unix has. Elsewhere, and in compiled
    code, a call runs to its end.
    """
    if time.monotonic() > deadline:
        raise OutOfTime
    if (
        not hasattr(signal, "setitimer")
        or threading.current_thread() is not threading.main_thread()
    ):
        yield
        return
    seen, since = progress(), time.monotonic()

    def check(*_: object) -> None:
        nonlocal seen, since
        if (now := time.monotonic()) > deadline:
            raise OutOfTime
        if progress() != seen:
            seen, since = progress(), now
        elif now - since > patience:
            raise Stuck

    handler, started = signal.signal(signal.SIGALRM, check), time.monotonic()
    pending, interval = signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
        if pending:  # someone else's timer, such as pytest-timeout's
            signal.setitimer(
                signal.ITIMER_REAL, max(pending - (time.monotonic() - started), 1e-3), interval
            )
