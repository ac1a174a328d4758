"""From what a user passes as draws, to a log."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from copy import deepcopy
from dataclasses import replace
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np

from batchproof import files
from batchproof.files import Drawn, Hints
from batchproof.files.drawn import Role
from batchproof.files.hints import Kind
from batchproof.findings import Fault
from batchproof.kinds.batches.reading import flat, snapshots
from batchproof.oracle import InputError, inputs
from batchproof.oracle.progress import tracked

from .assembly import BY_FILE, assembled
from .log import Log

NAMED_ROLES: tuple[Role, ...] = ("rank", "epoch", "attempt")  # that a file's name may give


class NotIndices(InputError):
    """Some draw is no list of whole numbers."""


def is_a_path(draws: Any) -> bool:
    """Or several."""
    some = draws if isinstance(draws, list | tuple) else [draws]
    return bool(some) and all(isinstance(one, str | os.PathLike) for one in some)


def is_a_table(draws: Any) -> bool:
    """Whether its columns have names, as a DataFrame's may."""
    names = getattr(draws, "column_names", getattr(draws, "columns", []))
    return any(isinstance(name, str) for name in names)


def as_log(
    draws: Any,
    hints: Hints,
    *,
    ranks: int | None = None,
    n: int | None = None,
    k: int | None = None,
) -> Log:
    """`n` and `k` are those of the claim, as far as they are known."""
    ranks = None if ranks is None else inputs.whole(ranks, "ranks")
    if isinstance(draws, Log):
        log = draws
    elif is_a_path(draws):
        log = of_files(draws if isinstance(draws, list | tuple) else [draws], hints, k)
    elif is_a_table(draws):
        log = assembled([files.draws_of_frame(draws, hints)], k)
    elif hints.columns:
        raise InputError("columns= is for a table, and these draws have no names. Leave it out.")
    else:
        return _of_lists(draws, ranks, n, k)
    if ranks and (ranks < log.width or (ranks > log.width and log.timeline.worlds is not None)):
        raise InputError(f"The log has {log.width:,} ranks, and not {ranks:,}. Leave out ranks=.")
    return replace(log, width=ranks or log.width)


def of_files(names: Sequence[Any], hints: Hints, k: int | None, kind: Kind = "draws") -> Log:
    paths = [path for name in names for path in _expanded(Path(name))]
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise InputError("A file of draws is given twice. Give each once.")
    named = zip(files.load_draws(paths, hints, kind), _roles_in_names(paths), strict=True)
    log = assembled(tracked(starmap(_with_roles, named), len(paths), "Reading"), k)
    if BY_FILE in log.readings and len(paths) > len(names):
        doubt = (
            "Each file was taken for a rank. If they are, name them rank0, rank1 and so on, or "
            "give each by itself. If not, put their rank, epoch or attempt in a column or the name."
        )
        return replace(log, doubt=doubt)
    return log


def _expanded(path: Path) -> list[Path]:
    """The files in a folder, or those that fit a pattern. Hidden ones and markers are no logs."""
    if path.is_dir():
        found = [
            one
            for one in path.rglob("*")
            if not any(part[0] in "._" for part in one.relative_to(path).parts)
        ]
    elif path.exists() or not glob.has_magic(str(path)):
        return [path]
    else:
        found = list(map(Path, glob.glob(str(path), recursive=True)))
    if not (found := [one for one in found if one.is_file()]):
        raise InputError(f"{path} has no files. Check the path.")
    return sorted(found, key=lambda one: re.sub(r"\d+", lambda run: run[0].zfill(20), str(one)))


def _roles_in_names(paths: list[Path]) -> list[dict[Role, int]]:
    """As in rank3.csv, or epoch=2/rank_0.parquet. A number that they all share says nothing."""
    top = os.path.commonpath([path.absolute().parent for path in paths])
    roles: list[dict[Role, int]] = [{} for _ in paths]
    for role in NAMED_ROLES:
        pattern = re.compile(rf"(?<![a-z])(?<!local.){role}[-_= ]?(\d+)", re.I)
        matches = (pattern.search(str(path.absolute().relative_to(top))) for path in paths)
        numbers = [match and int(match[1]) for match in matches]
        is_telling = len(set(numbers)) > 1
        for own, number in zip(roles, numbers, strict=True):
            if is_telling and number is not None:
                own[role] = number
    return roles


def _with_roles(part: Drawn, roles: dict[Role, int]) -> Drawn:
    columns = {role: np.full(len(part.sizes), number) for role, number in roles.items()}
    return replace(part, roles=columns | part.roles)


def _of_lists(draws: Any, ranks: int | None, n: int | None, k: int | None) -> Log:
    if isinstance(draws, Mapping):
        is_by_number = all(isinstance(rank, int | np.integer) for rank in draws)
        logs = dict(draws) if is_by_number else dict(enumerate(map(draws.get, sorted(draws))))
    elif ranks or _is_of_ranks(draws, n, k):
        logs = dict(enumerate(listed_draws(draws)))
        if ranks and len(logs) != ranks:
            raise InputError(
                f"With ranks={ranks}, draws must be {ranks} logs, but has {len(logs)}."
            )
    else:
        logs = {0: draws}
    if getattr(draws, "ndim", 0) == 3 and len(logs) > 1:  # which need not be copied
        part = _part(draws.reshape(-1, draws.shape[2]))
        return assembled(
            [replace(part, roles={"rank": np.arange(len(logs)).repeat(draws.shape[1])})]
        )
    logs = {rank: listed_draws(log) for rank, log in logs.items()}
    if not logs or not all(is_by_epoch(log, k) for log in logs.values()):
        return assembled((_part(log, rank) for rank, log in logs.items()), width=ranks or 1)
    if not ranks and not isinstance(draws, Mapping) and n:
        _refuse_ranks_as_epochs(logs[0], n)
    parts = (_of_epochs(log, rank) for rank, log in logs.items())
    return replace(assembled(parts, width=ranks or 1), has_whole_epochs=True)


def _is_of_ranks(draws: Any, n: int | None, k: int | None) -> bool:
    """An array of ranks by steps by items. One whose batches are columns is not."""
    if getattr(draws, "ndim", 0) != 3 or (draws.shape[2] == 1 and k != 1):
        return False
    if n and len(draws) > 1 and _is_about(draws.shape[1] * draws.shape[2], n):
        raise InputError(
            f"Each of the array's {len(draws):,} parts has about as many items as an epoch. If "
            f"they are ranks, give ranks={len(draws)}. If they are epochs, give [draws] "
            "with ranks=1."
        )
    return True


def _refuse_ranks_as_epochs(log: Any, n: int) -> None:
    if not _is_about(items := sum(map(len, log[0])), n):
        raise InputError(
            f"The first list of batches has {items:,} items, of {n:,}. If there is one for each "
            f"rank, give ranks={len(log)}. If they are epochs, give [draws] with ranks=1."
        )


def _is_about(items: int, n: int) -> bool:
    return 0.6 * n < items < 1.4 * n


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


def is_by_epoch(log: Any, k: int | None) -> bool:
    """Whether its entries are lists of batches. A batch may also be a column, or have values."""
    first = log[0]
    if isinstance(first, tuple) or not (isinstance(first, list) or getattr(first, "ndim", 0) == 2):
        return False
    has_batches = len(first) > 1 and all(map(_is_a_list, first))
    return has_batches and (k == 1 or max(map(len, first)) > 1)


def _is_a_list(value: Any) -> bool:
    """An array or a tensor of no dimensions has a `__len__`, and no length."""
    return isinstance(value, Sized) and getattr(value, "ndim", 1) > 0


def _of_epochs(log: Any, rank: int) -> Drawn:
    epochs = np.arange(len(log)).repeat(list(map(len, log)))
    part = _part([batch for epoch in log for batch in epoch], rank)
    return replace(part, roles=part.roles | {"epoch": epochs})


def _part(batches: Any, rank: int = 0) -> Drawn:
    try:
        rows = batches if type(batches) is np.ndarray and batches.ndim == 2 else snapshots(batches)
        if isinstance(rows, np.ndarray) and rows.dtype.kind in "biuf":
            items, sizes = rows.ravel(), np.full(len(rows), rows.shape[1])
        else:
            rows = list(map(flat, rows))
            items, sizes = np.concatenate(rows), np.fromiter(map(len, rows), np.int64)
    except Fault as fault:
        raise NotIndices(f"{fault.finding.text} Give one batch for each draw.") from None
    if items.dtype.kind == "f" and len(
        odd := items[~(abs(items) < 2**53) | (items != items.round())]
    ):
        raise NotIndices(f"A batch has {odd[0]}, which is no index. Give whole numbers.")
    if items.dtype not in (bool, np.uint32):
        items = items.astype(np.int64, copy=False)
    return Drawn(items, sizes, {"rank": np.full(len(sizes), rank)})
