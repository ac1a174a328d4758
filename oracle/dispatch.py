"""Sending the ranges of a float64 enumeration to threads, a GPU or a cluster."""

import operator
from dataclasses import dataclass, field
from functools import lru_cache, partial, reduce
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from . import gpu, inputs
from .laws import Law
from .parallel import as_executor, cores, in_order, on_threads
from .progress import tracked

if TYPE_CHECKING:
    from .compiled.job import Job, Ranges

WINDOW = 512  # tasks in flight, which keeps a few hundred workers busy
WINDOW_BYTES = 1 << 28  # of their results
GROUP = 16  # ranges in one task, so that it takes about a second


def job_for(law: Law, device: str) -> Job:
    from .compiled.job import Job

    return Job(law) if device == "cpu" else gpu.job_for(law)


@dataclass(frozen=True)
class Order:
    """What a worker needs to rebuild a job. The token lets it do so only once."""

    law: Law = field(compare=False)
    device: str
    token: int


@lru_cache(maxsize=1)
def _rebuilt(order: Order) -> Job:
    return job_for(order.law, order.device)


def _remote(order: Order, method: str, arguments: tuple[Any, ...], ranks: range) -> Any:
    job = _rebuilt(order)
    step = job.ranges().step
    pieces = (ranks[start : start + step] for start in range(0, len(ranks), step))
    return reduce(operator.iadd, (getattr(job, method)(piece, *arguments) for piece in pieces))


def _tasks(job: Job, device: str) -> Ranges:
    """The ranks of each task on an executor. The client itself needs no GPU."""
    from .compiled.job import Ranges
    from .gpu.shapes import fills_a_gpu, long_ranges

    if device != "cpu" and fills_a_gpu(job):
        return long_ranges(job)
    ranges = job.ranges()
    return Ranges(ranges.total, ranges.step * min(len(ranges) // 64 + 1, GROUP))


def added(
    law: Law,
    method: str,
    arguments: tuple[Any, ...],
    threads: int | None,
    executor: Any,
    device: str = "cpu",
) -> Any:
    """The sum of job.method(ranks, *arguments) over all ranges."""
    threads = cores() if threads is None else inputs.whole(threads, "threads")
    job = job_for(law, "cpu" if executor else device)
    ranges = _tasks(job, device) if executor else job.ranges()
    if executor:
        work = partial(_remote, Order(law, device, uuid4().int), method, arguments)
        window = max(min(WINDOW, WINDOW_BYTES // (8 * law.n**2)), 2)
        results = in_order(work, ranges, as_executor(executor), window)
    else:
        # Python gains nothing from threads, and a user's function need not be safe in them.
        local = getattr(job, method)
        results = on_threads(
            lambda ranks: local(ranks, *arguments), ranges, threads if job.compiled else 1
        )
    return reduce(operator.iadd, tracked(results, len(ranges), "Enumerating"))
