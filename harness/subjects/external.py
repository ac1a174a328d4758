"""Samplers in other languages: a program that speaks JSON lines. See docs/languages.md."""

import json
import shlex
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any, NoReturn

from batchproof.claim import Unsupported
from batchproof.oracle import InputError
from batchproof.oracle.values import Array
from batchproof.validation.batches import snapshot
from batchproof.validation.cases import Case
from batchproof.validation.randomness import Stream
from batchproof.validation.report import Fault, Finding, listed
from batchproof.validation.subject import Source, Subject
from batchproof.validation.watchdog import OutOfTime


class Exec(Subject):
    """A command, split into words as a shell would but not run by one."""

    def __init__(self, command: str | Sequence[str]) -> None:
        try:
            self.words = shlex.split(command) if isinstance(command, str) else list(command)
        except ValueError as error:
            raise InputError(f"Cannot read the command {command!r}: {error}.") from None
        self.process: subprocess.Popen[bytes] | None = None
        self.errors: IO[bytes]
        self.has_answered = False

    @property
    def takes_seeds(self) -> bool:
        return True

    def source(self, case: Case, stream: Stream) -> Source:
        return Requests(self, case, stream)

    def close(self) -> None:
        if self.process:
            self.process.kill()
            with suppress(BrokenPipeError), self.process, self.errors:
                self.process = None

    def send(self, request: dict[str, Any]) -> None:
        if not self.process:
            self.errors = tempfile.TemporaryFile()  # noqa: SIM115
            try:
                self.process = subprocess.Popen(self.words, stdin=-1, stdout=-1, stderr=self.errors)
            except (OSError, IndexError) as error:
                raise InputError(f"Cannot start {shlex.join(self.words)!r}: {error}.") from None
        assert self.process.stdin
        with suppress(BrokenPipeError):  # `receive` reports how it ended
            self.process.stdin.write(json.dumps(request).encode() + b"\n")
            self.process.stdin.flush()

    def receive(self, deadline: float) -> dict[str, Any]:
        """The next reply. Printing is not a fault, so any other line is passed over."""
        assert self.process
        assert self.process.stdout
        while line := self.process.stdout.readline(1 << 26):
            if time.monotonic() > deadline:
                raise OutOfTime
            try:
                reply = json.loads(line)
            except ValueError:
                continue
            said = reply.items() if isinstance(reply, dict) else ()
            reply = {key: value for key, value in said if value is not None or key == "batch"}
            if reply.keys() & {"batch", "unsupported", "error"}:
                self.has_answered = True
                return reply
        self._ended(self.process.wait())

    def _ended(self, status: int) -> NoReturn:
        self.errors.seek(0)
        last = " ".join(self.errors.read()[-400:].decode(errors="replace").split())
        text = f"The program ended with status {status}" + (f", saying: {last}" if last else ".")
        if not self.has_answered:
            raise InputError(f'{text} It never answered. It must print {{"batch": [...]}} lines.')
        raise Fault(Finding("exception", text))


@dataclass
class Requests(Source):
    program: Exec
    case: Case
    stream: Stream

    def draw(self, count: int, into: list[Array], deadline: float) -> None:
        request = {"weights": listed(self.case.weights), "k": self.case.k, "count": count}
        try:
            self.program.send(request | {"seed": self.stream.seeds(1)[0]})
            for _ in range(count):
                if (reply := self.program.receive(deadline)).keys() & {"unsupported", "error"}:
                    break
                into.append(snapshot(reply["batch"]))
        except BaseException:
            self.program.close()  # it is in the middle of a reply, so it must start anew
            raise
        if "unsupported" in reply:
            raise Unsupported(reply["unsupported"])
        if "error" in reply:
            raise Fault(Finding("exception", f"The program reported an error: {reply['error']}"))
