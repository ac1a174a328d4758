"""Telling what a log holds: batches or epochs, of one rank or several, and where each ends."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from copy import deepcopy
from typing import Any

import numpy as np

from batchproof.kinds.batches.saved import SavedBatches
from batchproof.kinds.batches.subject import OfIndices
from batchproof.oracle import InputError, inputs

from .saved import SavedEpochs

PROBED = 200_000  # items at the start of a log, from which the length of its epochs is told


def as_saved(
    draws: Any, ranks: int | None, epoch: int | None, n: int, k: int | None, is_under_a_rule: bool
) -> tuple[OfIndices, int | None]:
    """The subject and the batch size. `k` is None if that varies, or is not known."""
    logs = _logs(draws, ranks)
    if k is None and is_under_a_rule:
        first = (log[0] if is_by_epoch(log) else log[:100] for log in logs)
        k = max(_size(batch) for batches in first for batch in batches)
    if all(is_by_epoch(log, k) for log in logs):
        ends = [np.cumsum([len(one) for one in log]).tolist() for log in logs]
        flat = [[batch for one in log for batch in one] for log in logs]
        _refuse_ranks_as_epochs(logs, ranks, n, is_under_a_rule)
        return SavedEpochs(flat, ends), k
    if epoch is not None:
        lengths = [inputs.whole(epoch, "epoch")] * len(logs)
        if epoch == 1 and len(logs) == 1 and not is_under_a_rule:
            return SavedBatches(logs[0]), k
    elif is_under_a_rule and all(ends := _ends_by_count(logs, n)):
        return SavedEpochs(logs, ends), k
    elif found := _epoch_lengths(logs, n, k, is_under_a_rule):
        lengths = found
    elif len(logs) == 1:
        return SavedBatches(logs[0]), k
    else:
        lengths = [1] * len(logs)  # each step, over all ranks, is then independent of the others
    if all(len(log) < length for log, length in zip(logs, lengths, strict=True)):
        raise InputError(
            f"The log has {len(logs[0]):,} batches, but an epoch takes {lengths[0]:,}. If it is "
            "whole epochs, give the number of batches in one with epoch= or --epoch."
        )
    # Logs may be cut off an epoch apart. A rank that stops sooner is missing from the rest.
    whole = [len(log) // one for log, one in zip(logs, lengths, strict=True)]
    epochs = max(min(whole), max(whole) - 1, 1)
    ends = [
        [min(one * (e + 1), len(log)) for e in range(epochs)]
        for log, one in zip(logs, lengths, strict=True)
    ]
    return SavedEpochs(logs, ends), k


def _logs(draws: Any, ranks: int | None) -> list[Any]:
    if isinstance(draws, Mapping):
        draws, ranks = [draws[rank] for rank in sorted(draws)], len(draws)
    logs = [listed_draws(log) for log in (listed_draws(draws) if ranks else [draws])]
    if ranks and len(logs) != ranks:
        raise InputError(f"With ranks={ranks}, draws must be {ranks} logs, but has {len(logs):,}.")
    return logs


def listed_draws(draws: Any) -> Any:
    if not isinstance(draws, Iterable) or isinstance(draws, str):
        raise InputError(f"draws must be a list of batches, not {type(draws).__name__}.")
    draws = draws.to_numpy() if hasattr(draws, "to_numpy") else draws
    if getattr(draws, "ndim", 0) < 2 and not isinstance(draws, list | tuple):
        # What yields them may write each into the same memory.
        draws = [list(one) if isinstance(one, Iterator) else deepcopy(one) for one in draws]
    if len(draws) == 0:
        raise InputError("draws is empty. Give one batch of item indices for each draw.")
    return draws


def is_by_epoch(log: Any, k: int | None = 1) -> bool:
    """Whether its entries are lists of batches. A batch may also be a column, or have values."""
    first = log[0]
    if isinstance(first, tuple) or not (isinstance(first, list) or getattr(first, "ndim", 0) == 2):
        return False
    has_batches = len(first) > 1 and all(map(_is_a_list, first))
    return has_batches and (k == 1 or max(map(len, first)) > 1)


def _is_a_list(value: Any) -> bool:
    """An array or a tensor of no dimensions has a `__len__`, and no length."""
    return isinstance(value, Sized) and getattr(value, "ndim", 1) > 0


def _refuse_ranks_as_epochs(
    logs: list[Any], ranks: int | None, n: int, is_under_a_rule: bool
) -> None:
    items = sum(map(len, logs[0][0]))
    if ranks is None and len(logs) == 1 and is_under_a_rule and not 0.6 * n < items < 1.4 * n:
        raise InputError(
            f"The first list of batches has {items:,} items, of {n:,}. If there is one for each "
            f"rank, give ranks={len(logs[0])}. If they are epochs, give [draws] with ranks=1."
        )


def _size(batch: Any) -> int:
    return len(batch) if _is_a_list(batch) else 1


def _ends_by_count(logs: list[Any], n: int) -> list[list[int]]:
    """Where each rank has had its part of n items, if that is always at the end of a batch."""
    totals = [np.cumsum([_size(batch) for batch in log]) for log in logs]
    epochs, rest = divmod(sum(int(total[-1]) for total in totals), n)
    if not epochs or (len(logs) > 1 and (rest or any(total[-1] % epochs for total in totals))):
        return [[]]
    found = []
    for total in totals:
        marks = np.arange(1, epochs + 1) * (total[-1] // epochs if len(logs) > 1 else n)
        ends = np.searchsorted(total, marks)
        found.append((ends + 1).tolist() if (total[ends] == marks).all() else [])
    return found


def _ends_in_short_batches(log: Any, k: int) -> int:
    """The number of batches in an epoch, if just every so many are short. Otherwise 0."""
    if getattr(log, "ndim", 0) == 2:
        return 0
    ends = [place for place, batch in enumerate(log, start=1) if _size(batch) < k]
    is_regular = (
        len(ends) > 2 and ends[0] > 1 and ends == list(range(ends[0], len(log) + 1, ends[0]))
    )
    return ends[0] if is_regular else 0


def _epoch_lengths(logs: list[Any], n: int, k: int | None, is_under_a_rule: bool) -> list[int]:
    """The steps in each rank's epoch. Under a law, only if no epoch ever repeats an item."""
    if not k:
        return []
    step = k * len(logs)
    if is_under_a_rule and len(set(map(len, logs))) > 1:
        # Some ranks take more steps, unless they were only stopped a step or two apart.
        epochs = max(round(sum(map(len, logs)) / -(-n // k)), 1)
        if all(len(log) % epochs == 0 for log in logs):
            return [len(log) // epochs for log in logs]
    whole, full = -(-n // step), max(n // step, 1)  # steps, with the last one and without
    if not is_under_a_rule:
        clean = (one for one in (whole, full) if one > 1 and not _repeats(logs, one, k))
        length = _ends_in_short_batches(logs[0], k) or next(clean, 0)
        return [length] * len(logs) if length else []
    has_short = any(_size(log[whole - 1]) < k for log in logs if len(log) >= whole)
    only_whole_fits = len(logs[0]) % whole == 0 and len(logs[0]) % full != 0
    is_dropped = not has_short and not only_whole_fits and not _repeats(logs, full, k)
    return [full if is_dropped else whole] * len(logs)


def _repeats(logs: list[Any], length: int, k: int) -> bool:
    """Whether epochs of this length would repeat an item, or the log is too short to have one."""
    epochs = min(min(map(len, logs)) // length, PROBED // (length * k) + 2, 500)
    for start in range(0, epochs * length, length):
        batches = (batch for log in logs for batch in log[start : start + length])
        try:
            items = np.concatenate([np.ravel(batch) for batch in batches])
            if len(np.unique(items)) < len(items):
                return True
        except TypeError, ValueError:  # a draw that is malformed fails when it is read
            return True
    return not epochs
