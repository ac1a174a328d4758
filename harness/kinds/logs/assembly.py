"""Putting the files of a run together, by rank and step."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from batchproof.files import Drawn
from batchproof.files.drawn import Role
from batchproof.loading.recorder import LOG_VERSION
from batchproof.oracle import InputError
from batchproof.oracle.values import Array, Indices

from .log import Log, Restart, Timeline, gathered
from .rollbacks import rolled_back

MAX_RANKS = 1 << 20
BY_FILE = "one file for each rank"
type Roles = dict[Role, Indices]


@dataclass
class Written:
    """Every batch of every file, in the order written."""

    items: Array
    sizes: Indices
    roles: Roles
    readings: list[str]
    has_parts: bool  # whether a row is a batch, and so may be a part of a step


def assembled(parts: Iterable[Drawn], k: int | None = None, width: int = 1) -> Log:
    """`k` is the size of a batch, for a table that has single items and no steps."""
    written = _joined(_in_batches(part, k) for part in parts)
    roles, is_numbered = written.roles, "step" in written.roles
    is_recorded = "log_version" in roles
    _require_sound(roles)
    if not is_numbered:
        roles["step"] = _counted(roles["rank"], roles.get("epoch"))
    goes_back = _goes_back(roles)
    if is_recorded and goes_back.any():
        _explain_going_back(written, goes_back)
    timeline, times = _in_time(roles, is_numbered)
    rows, restarts = np.arange(len(times)), dict[int, int]()
    if "attempt" in roles:
        rows, restarts = rolled_back(
            roles["rank"], roles["attempt"], times, roles.get("world_size")
        )
    log = _merged(written, rows, times, timeline, restarts)
    worlds = log.timeline.worlds
    width = max(width, int(log.ranks[-1]) + 1, 0 if worlds is None else int(worlds.max()))
    doubt = "" if is_recorded else _doubt(written, goes_back, len(rows) - len(log))
    return replace(log, width=width, is_recorded=is_recorded, doubt=doubt)


def _in_batches(part: Drawn, k: int | None) -> Drawn:
    if not part.is_by_item or "step" in part.roles or not len(part.sizes):
        return part
    if k is None:
        raise InputError(
            "The table has a row for each item, but no steps. Name their column with --column "
            "step=NAME, or give the batch size as -k if the rows are in the order drawn."
        )
    roles = {role: values.repeat(part.sizes) for role, values in part.roles.items()}
    groups = [roles.get(role, np.zeros(len(part.items), np.int64)) for role in ("rank", "epoch")]
    order = np.lexsort(groups[::-1])
    (starts,) = np.nonzero(_counted(*groups)[order] % k == 0)
    roles = {role: values[order[starts]] for role, values in roles.items()}
    return Drawn(part.items[order], np.diff(starts, append=len(order)), roles, False, part.readings)


def _joined(parts: Iterable[Drawn]) -> Written:
    """The items grow in place, so that they are never held twice."""
    items, heads, readings = None, list[Drawn](), dict[str, None]()
    for part in parts:
        readings |= dict.fromkeys(part.readings)
        if not len(part.sizes):
            continue
        if items is None:
            items = part.items
        else:
            kind, start = np.result_type(items, part.items), len(items)
            items = items.astype(kind, copy=len(heads) == 1)
            items.resize(start + len(part.items), refcheck=False)
            items[start:] = part.items
        heads.append(replace(part, items=np.empty(0)))
    if items is None:
        raise InputError("The log has no batch. Give one batch of item indices for each draw.")
    heads = _with_ranks(heads, readings)
    odd = {role for one in heads for role in one.roles.keys() ^ heads[0].roles.keys()}
    if lacking := odd - {"world_size"}:
        raise InputError(
            f"Only some of the log's files have the {min(lacking)}. Log it throughout, or leave "
            "out the files that are no part of this run."
        )
    roles = {
        role: np.concatenate([one.roles[role] for one in heads])
        for role in heads[0].roles.keys() - odd
    }
    sizes = np.concatenate([one.sizes for one in heads])
    return Written(items, sizes, roles, list(readings), has_parts=not heads[0].is_by_item)


def _with_ranks(parts: list[Drawn], readings: dict[str, None]) -> list[Drawn]:
    """Files that name no rank are one rank each, unless their steps or epochs follow each other."""
    if any("rank" in part.roles for part in parts):
        return parts
    is_one_rank = len(parts) == 1 or any(
        _follow(parts, role) for role in ("step", "epoch", "attempt")
    )
    if not is_one_rank:
        readings[BY_FILE] = None
    return [
        replace(
            part, roles=part.roles | {"rank": np.full(len(part.sizes), 0 if is_one_rank else at)}
        )
        for at, part in enumerate(parts)
    ]


def _follow(parts: list[Drawn], role: Role) -> bool:
    """Whether each file begins no sooner than the one before ends, and ends later."""
    if not all(role in part.roles for part in parts):
        return False
    firsts, lasts = np.transpose(
        sorted((min(one.roles[role]), max(one.roles[role])) for one in parts)
    )
    return bool(((firsts[1:] >= lasts[:-1]) & (lasts[1:] > lasts[:-1])).all())


def _require_sound(roles: Roles) -> None:
    if (version := roles.get("log_version", np.ones(1, int)).max()) > LOG_VERSION:
        raise InputError(f"The log has version {version} of its format. Upgrade batchproof.")
    if "attempt" in roles and "step" not in roles and np.ptp(roles["attempt"]):
        raise InputError("The log has restarts, but no steps to say what they replace. Log those.")
    for role, values in roles.items():
        most = MAX_RANKS if role in ("rank", "world_size") else np.inf
        if values.min() < 0 or values.max() > most:
            odd = values.min() if values.min() < 0 else values.max()
            raise InputError(f"The log has a {role} of {odd:,}. Number those from 0 up, in ones.")


def _counted(ranks: Indices, epochs: Indices | None) -> Indices:
    """How many earlier batches have each one's rank and epoch."""
    groups = ranks if epochs is None else ranks * (epochs.max() + 1) + epochs
    order, counts = np.argsort(groups, kind="stable"), np.empty(len(groups), np.int64)
    counts[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return counts


def _goes_back(roles: Roles) -> Array:
    """For each batch, whether its step is below that of the one that its rank wrote before."""
    order = np.argsort(roles["rank"], kind="stable")
    is_lower = np.diff(roles["step"][order]) < 0
    for role in roles.keys() & {"rank", "attempt", "epoch"}:
        is_lower &= np.diff(roles[role][order]) == 0
    goes_back = np.zeros(len(order), dtype=bool)
    goes_back[order[1:]] = is_lower
    return goes_back


def _explain_going_back(written: Written, goes_back: Array) -> None:
    """One Recorder's step goes back at a rollback or, where no epoch is logged, at a new epoch."""
    roles = written.roles
    order = np.lexsort((roles["attempt"], roles["rank"]))
    returns = np.empty(len(order), np.int64)  # how often its rank has gone back
    so_far, ranks = goes_back[order].cumsum(), roles["rank"][order]
    returns[order] = so_far - so_far[np.searchsorted(ranks, ranks)]
    if "epoch" in roles or roles["step"][goes_back].min() > 1:
        roles["attempt"] = roles["attempt"] + returns
    elif np.ptp(roles["attempt"]) or roles["step"][goes_back].max() > 1:
        raise InputError(
            "The steps begin again, and the run was also restarted, so the log does not tell which "
            "epoch a step is of. Log the epoch too, or a step that counts on through the epochs."
        )
    else:
        roles["epoch"] = returns
        written.readings.append("a new epoch wherever the steps begin again")


def _doubt(written: Written, goes_back: Array, merged: int) -> str:
    """Rows may come in any order. But whole batches whose steps come again were perhaps redone."""
    if not merged or not goes_back.any() or written.sizes.mean() < 2:
        return ""
    step = written.roles["step"][goes_back][0]
    return (
        f"The rows go back to step {step:,}, and those with one step were taken for its parts. If "
        "a new epoch or a restart begins there, add a column epoch or attempt. If not, sort them."
    )


def _in_time(roles: Roles, is_numbered: bool) -> tuple[Timeline, Indices]:
    """The distinct steps in order, and each batch's place among them."""
    steps, times = np.unique(roles["step"], return_inverse=True)
    if "epoch" not in roles:
        return Timeline(steps, is_numbered=is_numbered), times
    epochs, units = np.unique(roles["epoch"], return_inverse=True)
    firsts = np.full(len(epochs), len(steps))
    np.minimum.at(firsts, units, times)
    is_by_epoch = not is_numbered or bool((np.diff(firsts) <= 0).any())
    keys = units * len(steps) + times if is_by_epoch else times * len(epochs) + units
    _, rows, times = np.unique(keys, return_index=True, return_inverse=True)
    return Timeline(
        roles["step"][rows], roles["epoch"][rows], None, is_numbered, is_by_epoch
    ), times


def _merged(
    written: Written, rows: Indices, times: Indices, timeline: Timeline, restarts: dict[int, int]
) -> Log:
    """These rows, with the parts of each step as one batch."""
    ranks = written.roles["rank"]
    kept, places = np.unique(times[rows], return_inverse=True)
    keys = ranks[rows] * len(kept) + places
    order = np.argsort(keys, kind="stable")
    rows, keys = rows[order], keys[order]
    (firsts,) = np.nonzero(np.diff(keys, prepend=-1))
    times = keys[firsts] % len(kept)
    worlds = None
    if "world_size" in written.roles:
        worlds = np.zeros(len(kept), np.int64)
        np.maximum.at(worlds, times, written.roles["world_size"][rows[firsts]])
    return Log(
        items=gathered(written.items, written.sizes.cumsum(), written.sizes, rows),
        sizes=np.add.reduceat(written.sizes[rows], firsts),
        ranks=ranks[rows[firsts]],
        times=times,
        timeline=timeline.at(kept)._replace(worlds=worlds),
        restarts=[Restart(int(np.searchsorted(kept, at)), restarts[at]) for at in sorted(restarts)],
        readings=written.readings,
        parts=written.sizes[rows] if len(firsts) < len(rows) and written.has_parts else None,
    )
