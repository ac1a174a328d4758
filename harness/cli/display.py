"""Printing results. What users wrote is only ever printed as text, never as markup."""

import errno
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from typing import Any

import numpy as np

from batchproof.comparison import Comparison
from batchproof.demo import VALUES, WEIGHTS, Demo, K
from batchproof.measuring import Measurement
from batchproof.oracle import Feasibility
from batchproof.report import Report

COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow"}
SHOWN = 25  # rows of a proof


@contextmanager
def _while_it_is_read() -> Iterator[None]:
    """A reader such as `head` may leave early. The exit status must still be the verdict's."""
    try:
        yield
        print(end="", flush=True)
    except SystemExit:  # Rich's answer to a closed pipe, with the status of a fail
        pass
    except OSError as error:
        # Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # the second is Windows's
            raise


@_while_it_is_read()
def as_json(result: dict[str, Any]) -> None:
    """Arrays become lists, and a Fraction becomes text such as "1/3"."""
    print(json.dumps(result, default=lambda x: x.tolist() if hasattr(x, "tolist") else str(x)))


@_while_it_is_read()
def _say(text: str, lead: str = "", colour: str = "") -> None:
    from rich.console import Console
    from rich.text import Text

    Console(soft_wrap=True).print(Text.assemble((lead, f"bold {colour}"), text))


@_while_it_is_read()
def _table(headings: list[str], rows: Iterable[Iterable[object]]) -> None:
    """The first column holds text, and the others are aligned as numbers."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, padding=(0, 0, 0, 2))
    for column, heading in enumerate(headings):
        table.add_column(heading, justify="right" if column else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    Console().print("", table)


def error(text: str, in_json: bool) -> None:
    with suppress(OSError):
        print(f"Error: {text}", file=sys.stderr)
    if in_json:
        as_json({"schema": "batchproof/error/1", "error": text})


def _verdict(result: Report, hidden: Iterable[str] = ()) -> None:
    _say(f" ({result.claim}). {result.reason}", result.verdict.upper(), COLOURS[result.verdict])
    for label, text in result.details.items():
        if label not in hidden:
            _say(text, f"  {label}: ")


def report(result: Report, in_json: bool, *, verbose: bool) -> None:
    if in_json:
        return as_json(result.as_json())
    _verdict(result)
    if verbose and result.calls:
        _say(f"{result.calls:,}", "  Calls: ")
    if verbose and result.inputs:
        headings, *rows = result.cells()
        _table(headings, rows)


def demo(result: Demo, in_json: bool) -> None:
    if in_json:
        reports = [one.as_json() for one in result.reports]
        return as_json({"schema": "batchproof/demo/1", "reports": reports, "bias": result.bias})
    _say(f"NumPy's rng.choice(n, {K}, replace=False, p=weights / weights.sum())\n", "Checking ")
    for one in result.reports:
        _verdict(one, hidden=["Replay", "Assumes", "Bias"])
    rows = zip(WEIGHTS, VALUES[:, 0], result.assumed, result.real, strict=True)
    _table(
        ["Item", "Weight", "Value", "Proportional inclusion", "Real inclusion"],
        [(i, f"{w:g}", f"{x:g}", f"{a:.4f}", f"{r:.4f}") for i, (w, x, a, r) in enumerate(rows)],
    )
    _say(
        f"\nThe values have mean {result.mean:g}. An estimate that assumes the proportional "
        f"inclusion averages {result.mean + result.bias:.2f}: "
        f"a bias of {result.bias / result.mean:+.1%}."
        "\nTo remove it, divide by Successive(weights, k).inclusion() instead."
    )


def comparison(result: Comparison, in_json: bool) -> None:
    if in_json:
        return as_json(result.as_json())
    _say(f" {result.headline}", result.designs[0].name, "green")
    headings, *rows = result.cells()
    _table(headings[:-1], [row[:-1] for row in rows])
    _say("")
    notes = {row.name: row.note for row in result.designs if row.note}
    for name, note in (
        notes | {name: f"skipped. {why}" for name, why in result.skipped.items()}
    ).items():
        _say(note, f"  {name}: ")


def measurement(result: Measurement, in_json: bool) -> None:
    if in_json:
        return as_json(result.as_json())
    for label, text in result.details.items():
        _say(text, f"{label}: ")
    headings, *rows = result.cells()
    _table(headings, rows)


def feasibility(answer: Feasibility, in_json: bool) -> None:
    if in_json:
        return as_json({"schema": "batchproof/feasible/1"} | asdict(answer))
    if witness := answer.witness:
        within = f"to within {answer.tolerance:g}" if answer.tolerance else "exactly"
        _say(
            f". These {len(witness.batches)} batches have the moments {within}.",
            "FEASIBLE",
            "green",
        )
        rows = [
            (b.tolist(), p) for b, p in zip(witness.batches, witness.probabilities, strict=True)
        ]
        _proof(["Batch", "Probability"], rows)
    elif separator := answer.separator:
        rounded = f" If they were rounded by over {answer.tolerance:g}, raise --tolerance."
        _say(
            f". The entries must change by {float(answer.distance):.3g} or more in all."
            f"{rounded * bool(answer.tolerance)} With c0 the count of item 0 in a batch, "
            f"and so on, the terms below add up to {float(separator.bound):.9g} at most in every "
            "batch. With these moments their mean would be higher by that much.",
            "INFEASIBLE",
            "red",
        )
        terms = [(f"c{i}", value) for i, value in enumerate(separator.linear)]
        for (i, j), value in np.ndenumerate(separator.quadratic):
            terms += [(f"c{i}·c{j}", value * (1 if i == j else 2))] * (i <= j)
        _proof(["Term", "Coefficient"], [term for term in terms if term[1]])


def _proof(headings: list[str], rows: list[tuple[Any, Any]]) -> None:
    _table(headings, [(name, f"{float(value):.9g}") for name, value in rows[:SHOWN]])
    if len(rows) > SHOWN:
        _say(f"  and {len(rows) - SHOWN} more: --json gives the whole proof.")
