"""Watching a few calls of a Python sampler: its constants, the lines that run, and its cost."""

import dis
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from batchproof.findings import Remark, counted

from .installed import is_installed

MAX_STEPS = 100_000  # lines in one watch, after which the code runs on unwatched
SHOWN_LINES = 12
STEADY = 8  # inputs, at which an argument must be the same to count as a constant


class SourceWatch:
    """Follows the user's own code: the file of `function`, and any outside the libraries."""

    def __init__(self, function: Any = None) -> None:
        self.file = getattr(getattr(function, "__code__", None), "co_filename", None)
        self.steps = 0  # lines of Python that the latest watch saw run, in libraries too
        self.reached: dict[CodeType, set[int]] = {}
        self.cut_short: set[CodeType] = set()
        self.written: dict[float, None] = {}  # the numbers in the code, in the order found
        self.arguments: dict[tuple[CodeType, str], list[float]] = defaultdict(list)
        self.entered: set[CodeType] = set()  # at the present input
        self.is_on = False
        self.displaced: Any = None  # the trace function that ours stands in front of

    @contextmanager
    def watching(self, is_new_input: bool) -> Iterator[None]:
        """A coverage tool or a debugger that is at work goes on getting every event."""
        if is_new_input:
            self.entered.clear()
        self.steps, self.displaced, self.is_on = 0, sys.gettrace(), True
        try:
            sys.settrace(self._on_call)
            yield
        finally:
            self._stop()

    def _stop(self) -> None:
        # Python drops a trace function that raises. Any other is a debugger's, which has begun.
        if self.is_on and sys.gettrace() in (self._on_call, None):
            sys.settrace(self.displaced)
        self.is_on, self.displaced = False, None

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        theirs = None
        if self.displaced:
            theirs = self.displaced(frame, event, argument)
            sys.settrace(self._on_call)  # coverage.py puts itself back at each call
        module, code = str(frame.f_globals.get("__name__")), frame.f_code
        if module.startswith("batchproof"):
            if not module.startswith("batchproof.impls"):
                return theirs
        elif code.co_filename == self.file or _is_the_users(code):
            self._enter(frame)
        frame.f_trace_lines = True  # coverage.py turns it off in files that it does not measure
        return partial(self._on_line, theirs)

    def _enter(self, frame: FrameType) -> None:
        code = frame.f_code
        if code in self.entered:
            return
        self.entered.add(code)
        # A default, or a variable of a closure, is an argument that is the same at every input.
        for name, value in frame.f_locals.items():
            self.arguments[code, name] += _numbers([value])
        if code not in self.reached:
            self.reached[code] = {code.co_firstlineno}
            owner = vars(type(frame.f_locals.get("self")))
            named = (space.get(n) for n in code.co_names for space in (frame.f_globals, owner))
            self.written |= dict.fromkeys(_numbers([*_literals(code), *named]))

    def _on_line(self, theirs: Any, frame: FrameType, event: str, argument: Any) -> Any:
        if self.is_on:
            self.steps += 1
            if (lines := self.reached.get(frame.f_code)) is not None:
                lines.add(frame.f_lineno)
            if self.steps >= MAX_STEPS:
                self.cut_short |= self.entered
                self._stop()
        return partial(self._on_line, theirs and (theirs(frame, event, argument) or theirs))

    def absorb(self, other: SourceWatch) -> None:
        """Add what was watched in another process."""
        self.steps += other.steps
        self.written |= other.written
        self.cut_short |= other.cut_short
        for code, lines in other.reached.items():
            self.reached.setdefault(code, set()).update(lines)
        for argument, values in other.arguments.items():
            self.arguments[argument] += values

    @property
    def constants(self) -> list[float]:
        arguments = (seen for seen in self.arguments.values() if len(seen) >= STEADY)
        steady = (seen[0] for seen in arguments if len(set(seen)) == 1)
        return list(self.written | dict.fromkeys(steady))

    def remarks(self) -> list[Remark]:
        if not (lines := self.unreached()):
            return []
        caveat = f"{counted(len(lines), 'line')} of its code did not run while it was watched."
        more = f" and {len(lines) - SHOWN_LINES} more" if len(lines) > SHOWN_LINES else ""
        listing = f"{', '.join(lines[:SHOWN_LINES])}{more}, in the calls that were watched"
        return [Remark("Lines", caveat, is_caveat=True), Remark("Lines not reached", listing, -1)]

    def unreached(self) -> list[str]:
        """Lines that no watched call ran, of functions that did run, as "file.py:12"."""
        missed = {
            (Path(code.co_filename).name, line)
            for code, lines in self.reached.items()
            if code not in self.cut_short and code.co_name != "<module>"
            for start, _, line in code.co_lines()
            if line and line not in lines and start > 2
        }
        return [f"{name}:{line}" for name, line in sorted(missed)]


def _is_the_users(code: CodeType) -> bool:
    """Code with no file, as a dataclass generates, has no lines to name."""
    return not is_installed(code) and not code.co_filename.startswith("<")


def _literals(code: CodeType) -> Iterator[Any]:
    """Python 3.14 keeps small integers in the instructions, and a slice as one constant."""
    for instruction in dis.get_instructions(code):
        if instruction.opcode in dis.hasconst or instruction.opname == "LOAD_SMALL_INT":
            value = instruction.argval
            yield (value.start, value.stop, value.step) if type(value) is slice else value


def _numbers(values: Iterable[Any]) -> list[float]:
    groups = (value if type(value) in (tuple, frozenset) else [value] for value in values)
    numbers = (one for group in groups for one in islice(group, 8) if type(one) in (int, float))
    return [abs(float(number)) for number in numbers if abs(number) < 1e300]
