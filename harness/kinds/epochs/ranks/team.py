"""The real processes of one world: starting them, asking them, and ending them."""

import multiprocessing
import os
import signal
import socket
import sys
import time
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle

from batchproof.calling.endings import cause, is_sent_by_another
from batchproof.calling.subject import Misuse
from batchproof.findings import Fault, Finding, Flaw, Unchecked

from .host import Recipe
from .serving import PULSE, Answer, Pulse, World, serve

NAME = "batchproof rank"
PARTING = 3.0  # seconds for a process to end by itself, or for the others once one rank has raised


def can_fork() -> bool:
    """A forked process would share CUDA, JAX's threads, or a group that the user has made."""
    torch = sys.modules.get("torch")
    is_begun = torch and (torch.cuda.is_initialized() or torch.distributed.is_initialized())
    is_asked = multiprocessing.get_start_method(allow_none=True) == "spawn"
    return sys.platform == "linux" and not (is_begun or is_asked or "jax" in sys.modules)


class RankError(Exception):
    """One rank has raised `error`, or died, where others may have given `results`."""

    def __init__(self, rank: int, error: BaseException, results: dict[int, Any]) -> None:
        self.rank, self.error, self.results = rank, error, results


class Team:
    """Each process holds one list of ranks. Only where every rank has its own is there a group."""

    def __init__(self, recipe: Recipe, size: int, holdings: list[list[int]]) -> None:
        self.recipe, self.size, self.holdings = recipe, size, holdings
        self.is_forked = can_fork()
        self.has_group = len(holdings) == size and "torch" in sys.modules
        self.folder = TemporaryDirectory(prefix="batchproof-")
        self.processes: list[Any] = []
        self.pipes: list[Any] = []
        self.pulses: dict[int, Pulse] = {}  # of the processes that have yet to answer
        self.ended: set[int] = set()  # launches that they have not yet been told to forget
        self.started = time.monotonic()
        self.has_answered = self.is_closed = False

    def _start(self) -> None:
        from loky.backend import get_context

        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        store = str(Path(self.folder.name, "store")) if self.has_group else None
        world = World(self.size, port, store, multiprocessing.get_start_method(allow_none=True))
        # Unlike spawn, loky does not run the user's script again, which would need a guard.
        context = multiprocessing.get_context("fork") if self.is_forked else get_context("loky")
        recipe = self.recipe if self.is_forked else _pickled(self.recipe)
        for ranks in self.holdings:
            ours, theirs = context.Pipe()
            process = context.Process(
                target=serve, args=(theirs, recipe, world, ranks[0]), name=NAME
            )
            process.start()
            self.processes.append(process)
            self.pipes.append(ours)
            theirs.close()

    def forget(self, launch: int) -> None:
        self.ended.add(launch)

    def ask(self, method: str, errands: dict[int, Any]) -> dict[int, Any]:
        """Each rank's result of a method of `Host`. It raises RankError if one has none."""
        try:
            if not self.processes:
                self._start()
            ended, self.ended = self.ended, set()
            for pipe, ranks in zip(self.pipes, self.holdings, strict=True):
                own = {rank: errands[rank] for rank in ranks}
                with suppress(OSError):  # it has died, as waiting for its answer will show
                    pipe.send((ended, self.recipe.caller.kind, method, own))
            answers = self._answers()
        except BaseException:
            self.close(patience=0)
            raise
        if len(answers) < len(self.pipes) or not all(one.is_alive() for one in self.processes):
            self.close(patience=0)
        self.has_answered, self.pulses = True, {}
        results = {rank: one for each in answers.values() for rank, one in each.results.items()}
        if errors := [answer.error for answer in answers.values() if answer.error]:
            raise RankError(*min(errors, key=_as_a_cause), results)
        return dict(sorted(results.items()))

    def _answers(self) -> dict[int, Answer]:
        """Of every process, unless the rest cannot be expected to answer."""
        answers: dict[int, Answer] = {}
        deadline = float("inf")
        while len(answers) < len(self.pipes) and time.monotonic() < deadline:
            busy = {pipe: place for place, pipe in enumerate(self.pipes) if place not in answers}
            ready = wait(list(busy), PULSE)
            for pipe, place in busy.items():
                # A dead rank's workers may hold its pipe open.
                is_silent = not ready and not self.processes[place].is_alive()
                if not is_silent and pipe not in ready:
                    continue
                message = self._received(place)
                if isinstance(message, Pulse):
                    self.pulses[place] = message
                    continue
                answers[place] = message
                self.pulses.pop(place, None)
                if message.error:
                    deadline = min(deadline, time.monotonic() + PARTING)
            if deadline == float("inf"):
                self._require_no_deadlock(answers)
        return answers

    def _received(self, place: int) -> Pulse | Answer:
        with suppress(EOFError, OSError):
            if self.pipes[place].poll():
                return self.pipes[place].recv()
        process, ranks = self.processes[place], self.holdings[place]
        process.join(PARTING)
        who = f"Rank {ranks[0]}" if len(ranks) == 1 else "A rank"
        status = process.exitcode or 0
        error: Exception = Died(Finding(Flaw.EXCEPTION, f"{who} died, with {cause(status)}."))
        if is_sent_by_another(status):
            error = Unchecked(f"{who.lower()} was ended by {cause(status)}")
        return Answer({}, (ranks[0], error), 0)

    def _require_no_deadlock(self, answers: dict[int, Answer]) -> None:
        """A rank that has answered joins no collective until all the others have answered too."""
        for rank, pulse in self.pulses.items():
            behind = (one for one in answers if answers[one].collectives < pulse.collectives)
            if pulse.is_waiting and (other := min(behind, default=None)) is not None:
                what = (
                    f"Rank {rank} waits for ever at {pulse.place}, in a collective that rank "
                    f"{other} never joins."
                )
                raise Fault(Finding(Flaw.STEPS, what))

    @property
    def waiting(self) -> str:
        """Where the ranks were that did not answer."""
        places = (
            f"rank {self.holdings[place][0]} was at {pulse.place}"
            for place, pulse in sorted(self.pulses.items())
        )
        return ", and ".join(places)

    def dismiss(self) -> None:
        for pipe in self.pipes:
            with suppress(OSError):
                pipe.send(None)

    def close(self, patience: float = PARTING) -> None:
        if self.is_closed:
            return
        self.is_closed, deadline = True, time.monotonic() + patience
        if patience:
            self.dismiss()
        for process, pipe in zip(self.processes, self.pipes, strict=True):
            process.join(max(deadline - time.monotonic(), 0))
            with suppress(OSError, AttributeError):
                os.killpg(process.pid, signal.SIGKILL)
            if process.is_alive():
                os.kill(process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            process.join()
            pipe.close()
        self.folder.cleanup()


class Died(Fault):
    pass


def _as_a_cause(raised: tuple[int, BaseException]) -> tuple[bool, int]:
    """When one rank dies, the others raise that they have lost it."""
    rank, error = raised
    return not isinstance(error, Died | Unchecked), rank


def _pickled(recipe: Recipe) -> bytes:
    try:
        return cloudpickle.dumps(recipe)
    except Exception as error:
        raise Misuse(
            f"The ranks are spawned here, and build cannot be sent to them: {error!r}. "
            "Let it make such objects itself."
        ) from None
