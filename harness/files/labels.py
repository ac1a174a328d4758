"""Reading a label for each item. They may be words, so only their count shows a heading."""

import unicodedata
from typing import TextIO

from batchproof.oracle import InputError
from batchproof.oracle.values import Array

from . import heading, items, text
from .hints import Hints, ask

MAX_HEADING = 3  # lines: a title, a subtitle and a header


def read(file: TextIO, n: int | None, hints: Hints) -> Array:
    lines = [(number, unicodedata.normalize("NFKC", line)) for number, line in text.lines_of(file)]
    separator = heading.separator_of([line for _, line in lines[: text.TOP]], "labels", hints)
    rows = list(text.rows_of(lines[: text.TOP], separator).values())
    lines = list(
        text.filled(
            lines, separator, n is None and max(map(len, rows), default=0) == 1, "labels", hints
        )
    )
    if len(lines) < 2:
        raise InputError("it has under two labels. Give one for each item.")
    ends = [row[-1] for row in rows]
    if n is None and hints.header is None and ends.count(ends[0]) == 1:
        raise ask(f"{ends[0]!r:.40} may be a header or a label", "header")
    above = int(bool(hints.header)) if n is None else len(lines) - n
    miscount = InputError(f"it has {len(lines):,} labels, but there are {n or 0:,} items.")
    if not 0 <= above <= MAX_HEADING:
        raise miscount
    names = rows[above - 1] if above and len(rows[above - 1]) == len(rows[above]) else []
    labels = items.read(
        [text.table_of(lines[above:], separator, names, "labels", hints)], "labels", hints
    )
    distinct = dict.fromkeys(labels.flat)
    # Rows too many are a title and a header only if no item has such a label.
    if n and (distinct.keys() & ends[:above]) - {"0"}:
        raise miscount
    spellings: dict[str, str] = {}
    for label in distinct:
        if not label or "\ufffd" in label:
            raise InputError(f"it has the label {label!r}. Give each item one, in UTF-8.")
        if (other := spellings.setdefault(label.lower().rstrip("."), label)) != label:
            raise InputError(f"{other!r} may be {label!r}. Spell them alike, or save a JSON list.")
    return labels
