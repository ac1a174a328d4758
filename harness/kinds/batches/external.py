"""Samplers in other languages: a program that speaks JSON lines. See docs/languages.md."""

import json
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO, Any, NoReturn

from batchproof.calling.randomness import Stream
from batchproof.calling.subject import Misuse, Running, Source
from batchproof.findings import Fault, Finding, Flaw, Remark, Unsupported
from batchproof.kinds.batches.search.literals import listed
from batchproof.kinds.batches.search.scenario import Scenario
from batchproof.oracle import InputError
from batchproof.oracle.values import Array

from .command_lines import joined, split
from .reading import snapshot
from .subject import OfIndices

LAST_WORDS = 1.0  # seconds in which a program that has closed a pipe may still say why


class Exec(OfIndices):
    """A command, split into words as a shell would but not run by one."""

    is_local, is_python = True, False

    def __init__(self, command: str | Sequence[str]) -> None:
        try:
            self.words = split(command) if isinstance(command, str) else list(command)
        except ValueError as error:
            raise InputError(f"Cannot read the command `{command}`: {error}.") from None
        self.process: subprocess.Popen[bytes] | None = None
        self.errors: IO[bytes]
        self.has_answered = False
        self.passed_over = b""  # the latest line, which was no reply unless it has answered
        self.owed = 0  # lines of the last reply that have not been read

    @property
    def takes_seeds(self) -> bool:
        return True

    def source(self, scenario: Scenario, stream: Stream) -> Source:
        return Requests(self, scenario, stream)

    def close(self) -> None:
        if self.process:
            self.process.kill()
            # Closing its input flushes whatever could not be sent, and so fails again.
            with suppress(OSError), self.process, self.errors:
                self.process = None

    def send(self, request: dict[str, Any]) -> None:
        if self.owed:
            self.close()  # it is in the middle of a reply, so it must start anew
        self.owed = request["count"]
        if not self.process:
            self.errors = tempfile.TemporaryFile()  # noqa: SIM115
            try:
                self.process = subprocess.Popen(self.words, stdin=-1, stdout=-1, stderr=self.errors)
            except (OSError, IndexError) as error:
                raise Misuse(f"Cannot start `{joined(self.words)}`: {error}.") from None
        assert self.process.stdin
        try:
            self.process.stdin.write(json.dumps(request).encode() + b"\n")
            self.process.stdin.flush()
        except OSError:  # a closed pipe, which is EPIPE on Unix and may be EINVAL on Windows
            self._crashed("input")

    def receive(self) -> dict[str, Any]:
        """The next reply. Printing is not a fault, so any other line is passed over."""
        assert self.process
        assert self.process.stdout
        while line := self.process.stdout.readline(1 << 26):
            self.passed_over = line
            try:
                reply = json.loads(line)
            except ValueError:
                continue
            said = reply.items() if isinstance(reply, dict) else ()
            reply = {key: value for key, value in said if value is not None or key == "batch"}
            if reply.keys() & {"batch", "unsupported", "error"}:
                self.has_answered = True
                self.owed = 0 if reply.keys() & {"unsupported", "error"} else self.owed - 1
                return reply
        self._crashed("output")

    def _crashed(self, pipe: str) -> NoReturn:
        """It can give no more replies, whether or not it has ended."""
        assert self.process
        try:
            ending = f"ended with status {self.process.wait(LAST_WORDS)}"
        except subprocess.TimeoutExpired:
            ending = f"closed its standard {pipe}"
        self.errors.seek(0)
        last = " ".join(self.errors.read()[-400:].decode(errors="replace").split())
        self.close()
        text = f"The program {ending}" + (f", saying: {last}" if last else ".")
        if not self.has_answered:
            raise Misuse(f'{text} It never answered. It must print {{"batch": [...]}} lines.')
        raise Fault(Finding(Flaw.EXCEPTION, text))


class Requests(Running):
    def __init__(self, program: Exec, scenario: Scenario, stream: Stream) -> None:
        super().__init__(scenario, stream, program.meter)
        self.program = program

    def remarks(self) -> list[Remark]:
        if self.program.has_answered:
            return []
        line = self.program.passed_over[:80].decode(errors="replace").strip()
        seen = f"it printed {line!r}" if line else "it printed nothing"
        text = f'{seen}, where it must print lines such as {{"batch": [2, 0]}}, and flush'
        return [Remark("No reply", text, is_for_timeouts=True)]

    def results(self, count: int) -> Iterator[Array]:
        count = self.meter.take(count)
        request = {"weights": listed(self.scenario.weights), "k": self.scenario.k, "count": count}
        self.program.send(request | {"seed": self.stream.seeds(1)[0]})
        for _ in range(count):
            reply = self.program.receive()
            if "unsupported" in reply:
                raise Unsupported(reply["unsupported"])
            if "error" in reply:
                raise Fault(
                    Finding(Flaw.EXCEPTION, f"The program reported an error: {reply['error']}")
                )
            yield snapshot(reply["batch"])
