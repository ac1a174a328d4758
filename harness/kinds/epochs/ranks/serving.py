"""The life of a process that holds ranks."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from multiprocessing.reduction import ForkingPickler
from types import FunctionType
from typing import Any, NamedTuple

import cloudpickle

from batchproof.calling.installed import is_installed
from batchproof.calling.subject import Misuse, blaming_the_user
from batchproof.findings import Fault, Unsupported
from batchproof.kinds.epochs.loaders.workers import quick_to_start
from batchproof.meter import OutOfCalls

from .host import Host, Recipe

PULSE = 0.25  # seconds between a busy process's signs of life
LOOPBACK = {"linux": "lo", "darwin": "lo0"}


class World(NamedTuple):
    size: int
    port: int  # that is free, for a loader that makes its own connections
    store: str | None  # the file through which the ranks form their group, if they have one
    start_method: str | None  # of the user's process, for the workers


class Pulse(NamedTuple):
    """Where a rank is that has not yet answered."""

    place: str
    collectives: int  # that it has begun in the default group
    is_waiting: bool  # in one of those


class Answer(NamedTuple):
    results: dict[int, Any]  # by rank
    error: tuple[int, BaseException] | None  # and the rank that raised it
    collectives: int


def serve(pipe: Connection, recipe: Recipe | bytes, world: World, first: int) -> None:
    """Answer each message: the launches to forget, a method of `Host`, and each rank's errand."""
    _detach(world)
    server = Server(pipe)
    threading.Thread(target=server.beat, args=[os.getppid()], daemon=True).start()
    _place(first, world)
    try:
        if isinstance(recipe, bytes):
            ForkingPickler.reducer_override = _by_value  # type: ignore[method-assign]
            recipe = cloudpickle.loads(recipe)
        _join(first, world)
    except Exception as error:
        server.answer({}, (first, Misuse(f"A rank could not start: {error!r}.")))
        return
    assert isinstance(recipe, Recipe)
    host = Host(recipe, None, {})
    with quick_to_start(recipe.caller.original), suppress(EOFError):
        while message := pipe.recv():
            server.is_busy = True
            ended, kind, method, errands = message
            host.forget(ended)
            recipe.caller.kind = kind
            server.answer(*_results(host, method, errands, world))
    host.ranks.clear()


def _results(host: Host, method: str, errands: dict[int, Any], world: World) -> tuple[Any, Any]:
    results = {}
    for rank, errand in errands.items():
        _place(rank, world)
        try:
            with blaming_the_user("sampler", host.recipe.caller.mistake):
                results[rank] = getattr(host, method)(rank, errand)
        except (Fault, Misuse, Unsupported, MemoryError, OutOfCalls) as error:
            return results, (rank, error)
    return results, None


class Server:
    def __init__(self, pipe: Connection) -> None:
        self.pipe, self.sending, self.is_busy = pipe, threading.Lock(), False
        self.main = threading.get_ident()

    def answer(self, results: dict[int, Any], error: tuple[int, BaseException] | None) -> None:
        with self.sending:
            self.is_busy = False
            self.pipe.send_bytes(cloudpickle.dumps(Answer(results, error, _collectives())))

    def beat(self, parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(PULSE)
            with self.sending, suppress(OSError):
                if self.is_busy:
                    self.pipe.send(self._pulse())
        if hasattr(os, "killpg"):  # the run was killed, so nobody else will end the workers
            os.killpg(0, signal.SIGKILL)
        os._exit(1)

    def _pulse(self) -> Pulse:
        frame = inner = sys._current_frames()[self.main]
        is_waiting = inner.f_globals.get("__name__") == "torch.distributed.distributed_c10d"
        while frame.f_back and is_installed(frame.f_code):
            frame = frame.f_back
        frame = inner if str(frame.f_globals.get("__name__")).startswith("batchproof") else frame
        return Pulse(f"{frame.f_code.co_filename}:{frame.f_lineno}", _collectives(), is_waiting)


def _detach(world: World) -> None:
    """Drop what a fork has copied from the user's process."""
    with suppress(AttributeError):
        os.setpgid(0, 0)  # so that it can be ended with its workers
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # it may still write to the terminal
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        vars(forkserver._forkserver).update(vars(forkserver.ForkServer()))
    sys.settrace(None)
    multiprocessing.set_start_method(world.start_method, force=True)


def _place(rank: int, world: World) -> None:
    """The environment that torchrun gives a rank on one machine."""
    place = {"RANK": rank, "LOCAL_RANK": rank, "GROUP_RANK": 0, "MASTER_PORT": world.port}
    place |= {"WORLD_SIZE": world.size, "LOCAL_WORLD_SIZE": world.size, "OMP_NUM_THREADS": 1}
    os.environ.update({name: str(value) for name, value in place.items()}, MASTER_ADDR="127.0.0.1")


def _join(rank: int, world: World) -> None:
    if loopback := LOOPBACK.get(sys.platform):
        os.environ["GLOO_SOCKET_IFNAME"] = loopback
    if world.store or "torch" in sys.modules:
        import torch

        torch.set_num_threads(1)  # after a fork, its pool of threads would wait for ever
    if world.store:
        store = torch.distributed.FileStore(world.store, world.size)
        torch.distributed.init_process_group("gloo", store=store, rank=rank, world_size=world.size)


def _collectives() -> int:
    distributed = sys.modules.get("torch.distributed")
    group = distributed and getattr(getattr(distributed, "group", None), "WORLD", None)
    return group._get_sequence_number_for_group() if group else 0


def _by_value(pickler: Any, value: Any) -> Any:
    """A spawned rank has not run the user's script, so its workers cannot import from that."""
    if isinstance(value, type | FunctionType) and value.__module__ == "__main__":
        return cloudpickle.loads, (cloudpickle.dumps(value),)
    return NotImplemented
