"""Making a DataLoader's workers start sooner, where they are not simply forked."""

import multiprocessing
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import forkserver
from types import ModuleType
from typing import Any

from batchproof.calling.installed import LIBRARIES


@contextmanager
def quick_to_start(build: Any) -> Iterator[None]:
    """A fork server that starts meanwhile imports the libraries once, and not in each worker.

    The user's own modules are left out, as workers would then share what those have made.
    """
    values = getattr(build, "__globals__", {}).values()
    names = {
        one.__name__ if isinstance(one, ModuleType) else one.__module__
        for one in values
        if isinstance(one, ModuleType | type)
    }
    files = {name: getattr(sys.modules.get(name), "__file__", None) for name in names}
    libraries = [name for name, file in files.items() if file and file.startswith(LIBRARIES)]
    libraries += [name for name in ("torch.utils.data", "batchproof") if name in sys.modules]
    before = forkserver._forkserver._preload_modules  # type: ignore[attr-defined]
    multiprocessing.set_forkserver_preload([*before, *sorted(libraries)])
    try:
        yield
    finally:
        multiprocessing.set_forkserver_preload(before)
