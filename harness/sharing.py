"""Changes to the whole process that runs on several threads may need at once."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from typing import Any


class Shared:
    """A context that the first thread to come enters, and the last to go leaves.

    If each thread saved and restored for itself, the last could restore another's change.
    """

    def __init__(self, context: Callable[[], AbstractContextManager[object]]) -> None:
        self.context = context
        self.users = 0
        self.lock = threading.RLock()
        self.entered = ExitStack()

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.entered.enter_context(self.context())
            self.users += 1

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.entered.close()


class Turns:
    """Lets any number of threads in together, or one alone."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.inside: dict[int, bool] = {}  # for each thread, whether it must be alone

    @contextmanager
    def taking(self, alone: bool) -> Iterator[None]:
        thread = threading.get_ident()

        def is_free() -> bool:
            others = [wants for other, wants in self.inside.items() if other != thread]
            return not others if alone else not any(others)

        try:
            with self.changed:
                self.changed.wait_for(is_free)
                self.inside[thread] = alone
            yield
        finally:
            with self.changed:
                self.inside.pop(thread, None)
                self.changed.notify_all()


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


# Our products are small. On a busy machine, waiting for a second thread costs 100 times as much.
one_blas_thread = Shared(lambda: _thread_pools().limit(limits=1, user_api="blas"))
ignoring_warnings = Shared(lambda: warnings.catch_warnings(action="ignore"))
