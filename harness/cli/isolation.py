"""Running a validation in a process of its own, so that no sampler can take the command down."""

import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection

from batchproof.calling.endings import cause, is_sent_by_another
from batchproof.engine.session import Step
from batchproof.findings import Finding, Flaw
from batchproof.options import Options
from batchproof.oracle import InputError
from batchproof.report import Report
from batchproof.report.result import Failure, Result
from batchproof.report.summary import summarise

from .errors import explained

GRACE = 2.0  # seconds past the limit, in which the run can still end by itself
LOADING = 30.0  # seconds that importing the sampler may take, however short the limit


def supervised(job: Callable[..., Report], claim: str, options: Options, is_inside: bool) -> Report:
    """job(options, observer), whatever the sampler does.

    Only a sampler that `is_inside` the job's process can be at fault if that process dies.
    """
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_work, args=(job, options, sender))
    child.start()
    sender.close()
    deadline, step, failure = time.monotonic() + max(options.seconds, LOADING), None, None
    try:
        while child.is_alive() or receiver.poll():
            if time.monotonic() > deadline:
                break
            if not receiver.poll(0.1):
                continue
            try:
                kind, message = receiver.recv()
            except EOFError, OSError:  # the second, if it died in the middle of a message
                child.join(GRACE)
                break
            if kind == "result":
                return message
            if kind == "error":
                raise InputError(message)
            if step is None:
                deadline = time.monotonic() + options.seconds + GRACE
            step, failure = (message, failure) if isinstance(message, Step) else (step, message)
        status = child.exitcode
    finally:
        with suppress(OSError, AttributeError):
            os.killpg(child.pid or os.getpid(), signal.SIGKILL)  # with what it has started
        child.kill()
    if failure:  # it came to grief while shrinking, and what had been found stands
        return failure
    if step is None:
        raise InputError(
            f"Importing the sampler and reading its input {_ending(status)}. "
            "If its module does work on import, move that into the function."
        )
    if step.doing == "tracing":  # a real draw did no such thing, so it is no fault of the sampler
        if not options.calls:
            return supervised(job, claim, replace(options, trace=False), is_inside)
        note = "the process did not survive a trace, and few calls may be left. Give --no-trace"
        return _unchecked(step, note, claim, options)
    return _mishap(step, status, claim, options, is_inside)


def _work(job: Callable[..., Report], options: Options, sender: Connection) -> None:
    with suppress(AttributeError):
        os.setpgid(0, 0)
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # its group may still write to the terminal
    multiprocessing.set_start_method(None, force=True)  # as in the user's own script
    os.dup2(2, 1)  # whatever the sampler prints, even from C, stays out of the result
    sys.stdout = sys.stderr
    try:
        report = job(options, lambda event: sender.send(("event", _portable(event))))
        _flush()
        sender.send(("result", _portable(report)))
    except BaseException as error:  # which would end the process, as if the sampler had
        text = explained(error)
        _flush()
        sender.send(("error", text))


def _portable(event: Step | Report) -> Step | Report:
    if isinstance(event, Step):
        return replace(event, scenario=event.scenario.portable)
    return replace(event, counterexample=event.counterexample and event.counterexample.portable)


def _flush() -> None:
    """The process is killed as soon as it has answered."""
    with suppress(OSError, ValueError):
        sys.stderr.flush()


def _ending(status: int | None) -> str:
    return "ran out of time" if status is None else f"ended the process ({cause(status)})"


def _mishap(
    step: Step, status: int | None, claim: str, options: Options, is_inside: bool
) -> Report:
    if status is not None and is_sent_by_another(status):
        note = f"the process was ended by {cause(status)}"
        note += ", and may have run out of memory" if cause(status) == "SIGKILL" else ""
    elif step.doing == "claiming":
        note = f"building the claim {_ending(status)}. Raise seconds, or lower n"
    elif step.doing == "drawing" and status is None:
        note = (
            f"a call had not returned when the {options.seconds:g} s ran out. "
            "Look for a loop, or raise seconds"
        )
    elif step.doing == "drawing" and status is not None and is_inside:
        finding = Finding(Flaw.EXCEPTION, f"The sampler ended its process, with {cause(status)}.")
        return summarise([], Failure(input=step.scenario, finding=finding), claim, options)
    else:
        note = f"the work {_ending(status)}, outside any call of the sampler"
    return _unchecked(step, note, claim, options)


def _unchecked(step: Step, note: str, claim: str, options: Options) -> Report:
    at = step.scenario
    result = Result(str(at), at.core, "unchecked", 0, note=note, is_needed=True)
    return summarise([result], None, claim, options)
