"""Running tasks on cores or on a cluster, with results in order and a bounded number in flight."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any

from .errors import InputError


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def as_executor(executor: Any) -> Executor:
    """An Executor, or the one of a Dask Client."""
    if hasattr(executor, "get_executor"):
        return executor.get_executor(pure=False)  # or Dask would merge calls that look alike
    if not isinstance(executor, Executor):
        raise InputError(f"executor must be an Executor or a Dask Client, not {executor!r}.")
    return executor


def in_order[Task, Result](
    work: Callable[[Task], Result], tasks: Sequence[Task], executor: Executor, window: int
) -> Iterator[Result]:
    """The results of the tasks. Their order is fixed, so sums do not depend on the workers."""
    flying: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            flying.append(executor.submit(work, task))
            if len(flying) > window:
                yield flying.popleft().result()
        while flying:
            yield flying.popleft().result()
    finally:
        for future in flying:
            future.cancel()


def on_threads[Task, Result](
    work: Callable[[Task], Result], tasks: Sequence[Task], threads: int
) -> Iterator[Result]:
    if threads == 1 or len(tasks) == 1:
        yield from map(work, tasks)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from in_order(work, tasks, pool, 2 * threads)
