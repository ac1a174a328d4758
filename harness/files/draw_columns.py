"""The role of each column in a table of draws. Where one is not certain, the user is asked."""

import re
from collections.abc import Collection
from statistics import mode

from batchproof.oracle import InputError

from .hints import ROLES, Hints, ask, ask_role
from .tables import INDEX, ROW_NAMES, UNNAMED, Sheet

LONG = 20  # rows: no shuffle puts the first items of so many in order by chance
NAMES = {role: role for role in ROLES} | {
    "rank": "rank,global_rank",
    "step": "step,global_step,iteration",
    "item": "item,sample_id",
}
NO_ITEMS = re.compile(r"worker(_id)?|pid|seed|loss|lr|time(stamp)?|batch_size")
LOOKALIKES = {
    "rank": re.compile(r"\w+_rank|(rank|gpu|device|process|replica)(_id|_idx|_index)?"),
    "step": re.compile(r"\w+_step|(step|batch|iter)(s|_id|_idx|_index|_no|_num)?"),
    "epoch": re.compile(r"\w+_epoch|epoch_(id|idx|index|no|num)"),
}


def has_index(table: Sheet) -> bool:
    """Whether a first column with no header numbers the rows."""
    if table.names != [UNNAMED, UNNAMED] or not len(steps := table.steps(0)):
        return False
    counts_up, rises_long = (steps == 1).all(), len(steps) >= LONG and (steps > 0).all()
    if counts_up != rises_long:
        raise ask("its first column may be an index or drawn items", "index")
    return bool(counts_up)


def with_role(table: Sheet, role: str, hints: Hints) -> list[int]:
    """The column with this role, if there is one. What the user names has no other role."""
    if role in hints.columns:
        found = table.find(hints.columns[role])
        if not found:
            raise InputError(f"it has no column {hints.columns[role]!r}, only {table.names[:8]}.")
    else:
        taken = table.find(",".join(hints.columns.values()))
        found = [i for i in table.find(NAMES[role]) if i not in taken]
    if len(found) > 1:
        names = " and ".join(table.names[i] for i in found)
        raise InputError(f"{names} may each be the {role}. Say which with --column {role}=NAME.")
    return found


def of_batches(table: Sheet, free: list[int], hints: Hints) -> list[int]:
    """Which of the `free` columns hold items, if each row is a batch."""
    names = table.names
    lists = [i for i in free if names[i] != UNNAMED and table.holds_lists(i)]
    if len(lists) > 1:
        raise InputError(f"{[names[i] for i in lists]} hold lists. Name one with --key.")
    if lists:
        return lists
    stated = table.find(hints.columns.get("data")) + ([0] if hints.index is False else [])
    aside = {i for i in free if NO_ITEMS.fullmatch(names[i]) or table.holds_words(i)} - {*stated}
    numeric = [i for i in free if i not in aside]
    kept = [i for i in numeric if i in stated or not INDEX.fullmatch(names[i])] or numeric[-1:]
    if not kept:
        raise InputError("it has no column of items. Name one with --column item=NAME.")
    unsettled = [i for i in kept if names[i] != UNNAMED and i not in stated]
    if len(kept) > 1:
        _require_series(table, unsettled)
    elif unsettled and len({*names} - {ROW_NAMES}) > 1:
        raise ask_role(names[kept[0]], "item", "data")
    return kept


def _require_series(table: Sheet, columns: list[int]) -> None:
    """The places in a batch have names such as a, b, c or V1, V2, V3. Others may be anything."""
    series = {i: _series(table.names[i], i) for i in columns}
    usual = mode(series.values()) if len({*series.values()}) < len(series) else None
    if odd := [table.names[i] for i in columns if series[i] != usual]:
        raise ask_role(",".join(odd), "data", "ignore")


def _series(name: str, position: int) -> tuple[str, int]:
    if numbered := re.fullmatch(r"(.*?)(\d+)", name):
        return numbered[1], int(numbered[2]) - position
    return ("letter", ord(name) - position) if len(name) == 1 else (name, position)


def require_no_lookalike(names: list[str], roles: Collection[str]) -> None:
    """A column that is left out must not be the one that tells the ranks or the steps apart."""
    for name in names:
        for role, pattern in LOOKALIKES.items():
            if role not in roles and pattern.fullmatch(name):
                raise ask_role(name, role, "ignore")
