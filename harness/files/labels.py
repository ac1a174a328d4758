"""Reading a label for each item. They may be words, so only their count shows a heading."""

import re
import unicodedata

from batchproof.oracle import InputError
from batchproof.oracle.values import Array

from . import tables, text
from .hints import Hints, ask

ROW_NUMBERS = re.compile(r'^"\d+" |^1 .*\n2 .*\n3 ', re.M)  # as R writes them, before a space


def read(content: str, n: int | None, hints: Hints) -> Array:
    lines = unicodedata.normalize("NFKC", content).splitlines()
    separator = text.separator_of(lines) or (" " if ROW_NUMBERS.search(content) else "\t")
    rows = list(text.rows_of(lines, separator).values())
    if len(rows) < 2:
        raise InputError("it has under two labels. Give one for each item.")
    ends = [row[-1] for row in rows]
    if n is None and hints.header is None and ends.count(ends[0]) == 1:
        raise ask(f"{ends[0]!r:.40} may be a header or a label", "header")
    above = int(bool(hints.header)) if n is None else len(rows) - n
    # Rows too many are a title and a header only if no item has such a label.
    if not 0 <= above <= 3 or (n and set(ends[:above]) & set(ends[above:]) - {"0"}):
        raise InputError(f"it has {len(rows):,} labels, but there are {n:,} items.")
    header = rows[above - 1] if above else []
    table = tables.padded([header, *rows[above:]])[1:]
    names = dict(enumerate(header)) if len(header) == table.shape[1] else {}
    table = tables.data(table, names, "labels", hints)
    spellings: dict[str, str] = {}
    for label in dict.fromkeys(table.flat):
        if not label or "\ufffd" in label:
            raise InputError(f"it has the label {label!r}. Give each item one, in UTF-8.")
        if (other := spellings.setdefault(label.lower().rstrip("."), label)) != label:
            raise InputError(f"{other!r} may be {label!r}. Spell them alike, or save a JSON list.")
    return table
