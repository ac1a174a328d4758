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
from typing import Any

from batchproof.engine.session import Step
from batchproof.findings import Finding
from batchproof.options import Options
from batchproof.oracle import InputError
from batchproof.report import Report

GRACE = 2.0  # seconds past the limit, in which the run can still end by itself
LOADING = 30.0  # seconds that importing the sampler may take, however short the limit


def supervised(job: Callable[..., Report], claim: str, options: Options) -> Report:
    """job(options, observer), whatever the sampler does."""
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
            except EOFError:
                child.join(GRACE)
                break
            if kind == "result":
                return message
            if kind == "error":
                raise message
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
        ending = (
            "did not finish in time" if status is None else f"ended the process ({_cause(status)})"
        )
        raise InputError(f"Importing the sampler {ending}. Move its work into the function.")
    if step.doing == "tracing":  # a real draw did no such thing, so it is no fault of the sampler
        if not options.calls:
            return supervised(job, claim, replace(options, trace=False))
        reason = (
            f"The process did not survive a trace on {step.scenario}, and to start again could "
            "take more than the calls that are left. Give --no-trace."
        )
        return Report("inconclusive", claim, reason, options)
    return _mishap(step, status, claim, options)


def _work(job: Callable[..., Report], options: Options, sender: Connection) -> None:
    with suppress(AttributeError):
        os.setpgid(0, 0)
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # its group may still write to the terminal
    os.dup2(2, 1)  # whatever the sampler prints, even from C, stays out of the result
    sys.stdout = sys.stderr
    result: tuple[str, Any]
    try:
        result = "result", job(options, lambda event: sender.send(("event", event)))
    except Exception as error:
        result = (
            "error",
            error if isinstance(error, InputError) else InputError(f"The run raised {error!r}."),
        )
    sys.stderr.flush()
    sender.send(result)


def _cause(status: int) -> str:
    return f"status {status}" if status >= 0 else signal.Signals(-status).name


def _mishap(step: Step, status: int | None, claim: str, options: Options) -> Report:
    if step.doing == "claiming":
        ending = "ran out of time" if status is None else f"ended the process ({_cause(status)})"
        reason = f"Building the claim for {step.scenario} {ending}. Raise seconds, or lower n."
        return Report("inconclusive", claim, reason, options)
    if status is None:
        reason = (
            f"A call on {step.scenario} had not returned when the {options.seconds:g} s ran out."
        )
        return Report(
            "inconclusive", claim, f"{reason} Look for a loop, or raise seconds.", options
        )
    if status == -9:
        reason = f"The process was killed on {step.scenario}, most likely for want of memory."
        return Report("inconclusive", claim, reason, options)
    finding = Finding("exception", f"The sampler ended its process, with {_cause(status)}.")
    return Report(
        "fail", claim, finding.text, options, counterexample=step.scenario, finding=finding
    )
