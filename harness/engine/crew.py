"""Screening whole inputs in other processes, from the largest down, until the run meets them.

A worker can only clear an input. Whatever looks amiss there is done again in the run's own
process, with the same seed and the same part of `alpha`.
"""

import math
import pickle
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from batchproof import effort
from batchproof.calling.fingerprints import fingerprint
from batchproof.calling.watch import SourceWatch
from batchproof.clock import Clock
from batchproof.findings import MISHAPS
from batchproof.input import Input
from batchproof.options import Options
from batchproof.report.result import Result

from .budget import Budget
from .feed import Feed
from .protocol import Kind
from .results import result_of
from .session import Session
from .trial import Trial

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


@dataclass(frozen=True)
class Screening:
    """What a worker made of one input."""

    result: Result
    is_clear: bool
    fault: str  # that it found, if any
    sample: bytes | None  # a few draws, unless the sampler's calls change it
    watch: SourceWatch
    calls: int
    cost: float  # the seconds of one draw

    @property
    def seconds(self) -> float:
        """Ample to make its draws again, so that a thinner screen does not miss what it saw."""
        return 2 * self.result.draws * self.cost


class Crew:
    def __init__(self, kind: Kind, session: Session) -> None:
        self.kind, self.session = kind, session
        self.tasks: dict[Input, Future[Screening]] = {}
        self.pool: Any = None

    def begin(self, waiting: list[tuple[Input, Budget]]) -> None:
        """Plain inputs stay here, since they are quick, and what they show steers the search."""
        session, subject = self.session, self.kind.subject
        given = [(at, budget) for at, budget in waiting if not (at.may_take_long or at.is_plain)]
        workers = min(session.jobs - 1, len(given) // effort.INPUTS_OF_A_WORKER)
        # Workers make calls that may go unused, so they would overrun a budget of those.
        is_alone = session.executor or session.options.calls
        if not workers or is_alone or subject.has_state or subject.is_local or subject.snapshot:
            return
        import cloudpickle
        from loky import ProcessPoolExecutor

        with suppress(Exception):  # a sampler that cannot be sent is screened here
            setup = cloudpickle.dumps(self.kind), session.options, session.clock.left
            self.pool = ProcessPoolExecutor(
                workers, initializer=_set_up, initargs=setup, env=ONE_THREAD
            )
            slot = effort.WORKERS_SLOTS * session.options.seconds * (workers + 1) / len(given)
            # Loky cannot take a task back, so they wait for a worker in threads.
            self.queue = ThreadPoolExecutor(workers)
            for at, budget in given[::-1]:
                self.tasks[at] = self.queue.submit(_sent, self.pool, at, budget, slot)

    def close(self) -> None:
        if self.pool:
            self.queue.shutdown(wait=False, cancel_futures=True)
            self.pool.shutdown(kill_workers=True)
        self.pool, self.tasks = None, {}

    def has(self, at: Input) -> bool:
        return at in self.tasks

    def has_done(self, at: Input) -> bool:
        return at in self.tasks and self.tasks[at].done()

    def outlasts(self, at: Input, patience: float) -> bool:
        """Whether a worker has begun on it, and to wait or to compare would take longer."""
        if at not in self.tasks or (task := self.tasks[at]).cancel():
            return False
        if not wait([task], None if patience == math.inf else patience).done:
            return True
        if task.exception() or not task.result().is_clear:
            return False
        return effort.COMPARED_DRAWS * task.result().cost > patience

    def screening(self, at: Input) -> Screening | None:
        """Of an input that it `has_done`, if by a worker whose sampler is seen to be ours."""
        task = self.tasks.pop(at)
        # If the sampler ended a worker's process, it will do so here.
        if task.cancelled() or task.exception():
            return None
        screening = task.result()
        self.kind.subject.meter.spent += screening.calls
        if not screening.result.draws:  # so there is nothing to compare, and nothing is cleared
            return screening
        if not screening.sample or screening.sample != _sample(self.kind, self.session, at):
            self.close()
            return None
        return screening


def _sent(pool: Any, at: Input, budget: Budget, slot: float) -> Screening:
    return pool.submit(_screened, at, budget, slot).result()


def _sample(kind: Kind, session: Session, at: Input) -> bytes | None:
    """Draws that are the same in any process, if the seed alone decides them."""
    rng = np.random.default_rng([session.options.seed, 2])
    with suppress(*MISHAPS):
        feed = Feed(replace(session, used_seeds=set()), kind.subject, at, rng)
        return pickle.dumps(list(feed.results(effort.COMPARED_DRAWS)))
    return None


_work: tuple[Kind, Session]  # of a worker


def _set_up(kind: bytes, options: Options, seconds: float) -> None:
    global _work
    _work = pickle.loads(kind), Session(options=options, clock=Clock(seconds))


def _screened(at: Input, budget: Budget, slot: float) -> Screening:
    kind, session = _work
    subject = kind.subject
    session, before = replace(session, watch=SourceWatch(subject.function)), subject.meter.spent
    trial = Trial(kind, session, at, budget)
    # The largest inputs come first, so they may borrow from the time that the rest will leave.
    ahead = effort.WORKERS_SLOTS * session.options.seconds - session.clock.elapsed
    trial.examine(max(slot, effort.BORROWED * ahead))
    is_clear = trial.status == "screened" and not trial.is_suspicious
    trial.follow()
    state, sample = fingerprint(subject.function), _sample(kind, session, at)
    sample = sample if state and state == fingerprint(subject.function) else None
    fault = trial.finding.text if trial.finding else ""
    calls = subject.meter.spent - before
    return Screening(
        result_of(trial), is_clear, fault, sample, session.watch, calls, trial.feed.cost
    )
