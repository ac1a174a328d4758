"""From the files of `--draws` to a log of items that are numbered from 0."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from batchproof.claims.claim import Claim
from batchproof.files.draws import are_counts, first_item
from batchproof.files.hints import Hints, Kind
from batchproof.kinds.logs.log import Log
from batchproof.kinds.logs.sources import of_files
from batchproof.oracle import InputError
from batchproof.oracle.values import Array


def of_a_law(
    paths: list[Path],
    n: int,
    k: int | None,
    hints: Hints,
    claim: Callable[[int], Claim] | None = None,
) -> Log:
    """`claim(k)` tells whether the size varies, and which items can be drawn."""
    kind: Kind = "draws" if (hints.epoch or 1) > 1 else "sample"
    if claim and _varies(claim, k):
        if k is None:
            raise InputError("The size varies under this law, so give the expected size with -k.")
        kind = "ragged draws"
    log = _read(paths, k, hints, kind)
    if counts := _as_counts(log, n, k):
        return counts
    possible = claim(k or int(log.sizes[0])).inclusion > 0 if claim else None
    return _from_zero(log, n, hints, possible)


def of_like_items(paths: list[Path], n: int, k: int | None, hints: Hints) -> Log:
    """Where every item is alike, it matters which is the first only if n itself is drawn."""
    log = _read(paths, k, hints)
    return _from_zero(log, n, _unasked(log, n, hints))


def of_a_stream(
    paths: list[Path], n: int | None, k: int | None, hints: Hints, has_labels: bool = True
) -> tuple[Log, int]:
    """With the number of items: if that is not known, the largest is the last."""
    log = _read(paths, k, hints)
    if n is None:
        if hints.base is None and not log.is_recorded and log.items.min() > 0:
            raise InputError(
                "No item is 0. Say where they are numbered from with --base, or give -n."
            )
        n = int(log.items.max()) + 1 - (hints.base or 0)
    if not has_labels and n > len(log.items):  # neither end is likely to have come
        hints = _unasked(log, n, hints)
    return (n > 2 and _as_counts(log, n, k)) or _from_zero(log, n, hints), n


def _unasked(log: Log, n: int, hints: Hints) -> Hints:
    return replace(hints, base=0) if hints.base is None and log.items.max() != n else hints


def _read(paths: list[Path], k: int | None, hints: Hints, kind: Kind = "draws") -> Log:
    log = of_files(paths, hints, k, kind)
    if not len(log.items):
        raise InputError(f"{paths[0]} holds no items. Save one batch in each row.")
    return log


def _as_counts(log: Log, n: int, k: int | None) -> Log | None:
    """If it has a column for each item, which says how often that was drawn."""
    if log.is_recorded or (log.sizes != n).any():
        return None
    counts = log.items.reshape(len(log), n)
    if not are_counts(counts, n, k):
        return None
    items = counts.nonzero()[1].repeat(counts[counts > 0].astype(np.int64))
    readings = [*log.readings, "one column for each item"]
    return replace(log, items=items, sizes=counts.sum(axis=1, dtype=np.int64), readings=readings)


def _from_zero(log: Log, n: int, hints: Hints, possible: Array | None = None) -> Log:
    base = hints.base
    if base is None:
        base = 0 if log.is_recorded else first_item(log.items, n, possible)
    if not base:
        return log
    items = log.items if log.items.min() > 0 else log.items.astype(np.int64)
    return replace(log, items=items - 1, readings=[*log.readings, "items numbered from 1"])


def _varies(claim: Callable[[int], Claim], k: int | None) -> bool:
    with suppress(InputError):  # a law may not allow a size of 1
        return claim(k or 1).size is None
    return False
