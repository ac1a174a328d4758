"""Ending a command that has no result. Python would exit with 1, which here means a fail."""

import io
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

import typer

from batchproof.oracle import InputError

from . import display

ERROR, INTERRUPTED = 2, 130  # the second is what a shell gives for Ctrl-C


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**options: Any) -> None:
        try:
            if isinstance(sys.stdout, io.TextIOWrapper):
                sys.stdout.reconfigure(errors="backslashreplace")  # as standard error has it
            command(**options)
        except typer.Exit:
            raise
        except BaseException as error:
            with suppress(BaseException):  # the status must hold, even if nothing can be written
                display.error(explained(error), options["as_json"])
            raise typer.Exit(INTERRUPTED if type(error) is KeyboardInterrupt else ERROR) from None

    return run


def explained(error: BaseException) -> str:
    """What to tell the user. An error that nobody foresaw also has its traceback printed."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, KeyboardInterrupt):
        return "The run was interrupted."
    if isinstance(error, MemoryError):
        return "The run ran out of memory. Give a smaller input."
    with suppress(OSError):
        traceback.print_exception(error)
    return f"The run raised {error!r}."
