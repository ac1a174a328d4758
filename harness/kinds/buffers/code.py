"""A history as the calls that make it, in Python and for JSON."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from batchproof.kinds.batches.search.literals import MAX_WRITTEN
from batchproof.oracle.values import Array

from .history import History, additions, items_in

MAX_LINES = 40  # of operations, beyond which the code is of no help


def as_code(history: History, k: int) -> str:
    """It runs where the user's functions, `np`, `rng` and `report` are defined."""
    if len(history.everything) > MAX_LINES:
        return f"{len(history.everything):,} operations, in report.counterexample.history"
    name = "state" if history.entering == "built" else "buffer"
    lines = [] if history.entering == "built" else [f"buffer = make({history.capacity}, {k}, rng)"]
    lines += _lines(history, "operations", name, k)
    last = f"batch = draw({name})"
    if history.loop:
        lines.append("for turn in range(1000):")
        lines += [f"    {line}" for line in [*_lines(history, "loop", name, k), last]]
    else:
        lines.append(last)
    if any("history." in line for line in lines):
        lines.insert(0, "history = report.counterexample.history")
    return "\n".join(lines)


def _lines(history: History, part: str, name: str, k: int) -> Iterator[str]:
    added = additions(history.operations) if part == "loop" else 0
    lap = additions(history.loop) if part == "loop" else 0
    shift = f" + {lap} * turn" if lap else ""
    for place, one in enumerate(getattr(history, part)):
        source = f"history.{part}[{place}]"
        weights = _array(one.values, f"{source}.values")
        if one.kind == "draw":
            yield f"draw({name})"
        elif one.kind == "update":
            items = items_in(one.slots, added, history.capacity)
            in_slots = f"{source}.slots"
            if added > history.capacity:
                in_slots = f"{added - 1} - ({added - 1} - {in_slots}) % {history.capacity}"
            yield f"update({name}, {_array(items, in_slots)}{shift}, {weights})"
        elif history.entering == "built":
            yield f"state = build({weights}, {k}, rng)"
        elif len(one.values) == 1:
            yield f"add(buffer, {added}{shift}, {one.values.item()!r})"
        elif np.ptp(one.values):
            listed = one.values.tolist() if len(one.values) <= MAX_WRITTEN else weights
            yield f"for item, weight in enumerate({listed}{f', {added}' if added else ''}):"
            yield f"    add(buffer, item{shift}, weight)"
        else:
            yield f"for item in range({f'{added}, ' if added else ''}{added + len(one.values)}):"
            yield f"    add(buffer, item{shift}, {one.values[0].item()!r})"
        added += additions([one])


def _array(values: Array, stored: str) -> str:
    """`stored` is code for the same array, which serves if it is long and has no pattern."""
    if len(values) > 6 and not np.ptp(values):
        return f"np.full({len(values)}, {values[0].item()!r})"
    if len(values) > 6 and values.dtype.kind == "i" and (np.diff(values) == 1).all():
        return f"np.arange({values[0]}, {values[-1] + 1})"
    return f"np.array({values.tolist()})" if values.size <= MAX_WRITTEN else stored


def as_data(history: History) -> dict[str, Any]:
    """Slots stand for items, so that the loop is the same at every turn."""
    parts = {"operations": history.operations, "loop": history.loop}
    data: dict[str, Any] = {
        name: [[one.kind, one.slots.tolist(), one.values.tolist()] for one in operations]
        for name, operations in parts.items()
    }
    if history.entering != "built":
        return data | {"capacity": history.capacity}
    updates = [[one.slots.tolist(), one.values.tolist()] for one in history.updates]
    return data | {"start": history.operations[0].values.tolist(), "updates": updates}
