"""Reading a label for each item. They may be words, so only their count shows a heading."""

import unicodedata
from collections.abc import Iterable
from typing import TextIO

from batchproof.oracle import InputError
from batchproof.oracle.values import Array

from . import heading, items, lines, text
from .hints import Hints

MAX_HEADING = 3  # lines: a title, a subtitle and a header


def read(file: TextIO, n: int | None, hints: Hints) -> Array:
    body = [
        line
        for start, block in lines.blocks(file)
        for line in lines.read(start, unicodedata.normalize("NFKC", block), "labels")
    ]
    separator = heading.separator_of([line for _, line in body[: heading.TOP]], "labels", hints)
    rows = list(lines.split(body[: heading.TOP], separator).values())
    # Where n is known, the count shows a missing label.
    is_column = n is None and all(len(row) == 1 for row in rows)
    body = list(lines.filled(body, separator, is_column, "labels", hints))
    if len(body) < 2:
        raise InputError("it has under two labels. Give one for each item.")
    ends = [row[-1] for row in rows]
    if n is None and hints.header is None and ends.count(ends[0]) == 1:
        raise InputError(
            f"{ends[0]!r:.40} may be a header or a label. Give the number of items as -n. Or say "
            "which with --header or --no-header, which apply to every file."
        )
    above = int(bool(hints.header)) if n is None else len(body) - n
    # Rows too many are a title and a header only if no item has such a label.
    if not 0 <= above <= MAX_HEADING or (n and {*ends[:above]} & {*ends[above:]} - {"0"}):
        raise InputError(f"it has {len(body):,} labels, but there are {n:,} items.")
    header = rows[above - 1] if above else []
    names = heading.names_of(header, rows[above:], body[-1][1], separator, hints)
    table = text.table_of_text(lines.split(body[above:], separator), separator, names)
    labels = items.read(iter([table]), "labels", hints)
    _require_one_spelling(dict.fromkeys(labels))
    return labels


def _require_one_spelling(labels: Iterable[str]) -> None:
    spellings: dict[str, str] = {}
    for label in labels:
        if "\ufffd" in label:
            raise InputError(f"it has the label {label!r}. Save it in UTF-8.")
        if (other := spellings.setdefault(label.lower().rstrip("."), label)) != label:
            raise InputError(f"{other!r} may be {label!r}. Spell them alike, or save a JSON list.")
