"""A progress bar that appears only on a terminal, and only once a job has taken a second."""

import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager

QUIET_SECONDS = 1.0


@contextmanager
def ticking(total: int, description: str) -> Iterator[Callable[[], object]]:
    """A function to call at each step, for work that is not a loop of ours."""
    steps = tracked(range(total), total, description)
    with closing(steps):
        yield lambda: next(steps, None)


def tracked[Step](steps: Iterable[Step], total: int | None, description: str) -> Generator[Step]:
    remaining = iter(steps)
    due = time.monotonic() + QUIET_SECONDS
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    for done, step in enumerate(remaining, start=1):
        yield step
        if on_terminal and time.monotonic() > due:
            from rich.console import Console
            from rich.progress import Progress

            with Progress(
                console=Console(stderr=True), transient=True, redirect_stdout=False
            ) as bar:
                yield from bar.track(remaining, total, completed=done, description=description)
