"""What the top of a text table shows: which mark parts the cells, and where the heading ends."""

import re
from statistics import mode

from batchproof.oracle import InputError

from . import lines
from .cells import NUMBER, is_value
from .hints import DRAWS, Hints, Kind, ask
from .lines import Line
from .tables import INDEX, ROW_NAMES

TOP = 120  # so many lines decide the layout
ROW_NAME = re.compile(r'"\d+".(?!"[-\d"]|$)')  # R quotes these, and no other numbers
DAMAGED = re.compile(r"(?<![\w.,])\d+[.,]\d+(?![\d.,])|^\W+$")  # such as "about 1.5", or "?"
QUOTED = re.compile(r'"[^"]*"')
KNOWN = re.compile(rf"|{INDEX.pattern}|(global_)?(rank|step)|epoch|iteration|worker", re.I)


def separator_of(top: list[str], kind: Kind, hints: Hints) -> str:
    """The first mark that most lines have, or any line of bare numbers. A title has no say."""
    unquoted = [QUOTED.sub("0", line) for line in top if line.strip()]
    text = "\n".join(top).strip()
    for mark in "\t;|,":
        marked = [line for line in unquoted if mark in line]
        bare = (line.strip(mark) for line in marked if re.fullmatch(r"[\d\W]*", line))
        if 2 * len(marked) > len(unquoted) or any(mark in line for line in bare):
            return " " if mark == "," and _commas_are_in_numbers(text, kind, hints) else mark
    is_numbered = re.search(r'^"\d+" |^1 .*\n2 .*\n3 ', text, re.M)  # as R writes
    return "\t" if kind == "labels" and not is_numbered else " "


def _commas_are_in_numbers(top: str, kind: Kind, hints: Hints) -> bool:
    """One column of numbers such as 1,5 or 1,200 looks like two columns."""
    words = re.findall(r"(?<!\S)[^\s,]*+,\S+", top)
    marks = [mark for mark in ".," if words and all(map(NUMBER[mark].fullmatch, words))]
    if not marks or kind in (*DRAWS, "labels"):
        return False
    if hints.decimal == ",":
        return "," in marks
    if "\n" not in top or (kind != "weights" and re.fullmatch(r"[-\d,\n]*", top)):
        return False
    if hints.decimal is None:
        raise ask(f"{words[0]!r:.40} may be one number or two", "decimal")
    return "." in marks


def above_numbers(
    top: list[Line], separator: str, kind: Kind, hints: Hints
) -> tuple[int, list[str]]:
    """The last line of the title and the header, and the names of the columns."""
    by_line = lines.split(top, separator)
    places, rows = [0, *by_line], [row if any(row) else ["NA"] for row in by_line.values()]
    width = mode([len(row) for row in reversed(rows) if any(map(is_value, row))] or [0])
    count = next((i for i, row in enumerate(rows) if _is_data(row, width)), None)
    if count is None:
        raise InputError("it has no rows of numbers. Save a row for each item or batch.")
    if rows[count] == ["NA"] and rows[count + 2 :] and not _is_data(rows[count + 1], width):
        count += 2  # the empty row between a title and a header, as a single column quotes it
    above, header = [[], [], *rows[:count]][-2:]
    is_cut_short = len(header) < len(above) == width
    if not hints.header and (is_cut_short or DAMAGED.search(" ".join(header))):
        raise InputError(
            f"line {places[count]} may be a heading: {header[:3]}. If so, use --header."
        )
    if len(above) == width and (is_cut_short or not header[0]):  # a row of units
        header = above
    if any(map(is_value, header)):  # only a title
        header = []
    is_named = len(header) >= width or _is_over_draws(header, separator, kind)
    if _is_header(rows[count:], count == 0, is_named, kind, hints):
        header = rows[count]
        count += 1
    end = places[count] + "".join(rows[count - 1] if count else []).count("\n")
    names = names_of(header, rows[count:], dict(top)[places[-1]], separator, hints)
    return end, header if len(names) < 2 and _is_over_draws(header, separator, kind) else names


def _is_over_draws(header: list[str], separator: str, kind: Kind) -> bool:
    """Batches may be of any length, so their header need not be as long as they are."""
    is_list_of_names = separator != " " or any(map(KNOWN.fullmatch, header))
    return kind in DRAWS and len(header) > 1 and is_list_of_names


def names_of(
    header: list[str], rows: list[list[str]], last: str, separator: str, hints: Hints
) -> list[str]:
    """The names of the columns, from the line above the rows, unless that is a title."""
    width = mode(map(len, rows))
    has_row_names = ROW_NAME.match(last) is not None
    counts_up = all(row[0] == str(number) for number, row in enumerate(rows, 1))
    if len(header) == width - 1 > 0 and (has_row_names or (counts_up and width > 2)):
        return [ROW_NAMES, *header]  # R leaves out the name of the first column
    # Cells at the end of a row may be empty, unless spaces part them.
    if len(header) == width or (len(header) > width and separator != " "):
        return header
    return [ROW_NAMES] if width > 1 and (has_row_names or hints.index) else []


def _is_data(row: list[str], width: int) -> bool:
    """One number makes a full row data, so that a misspelt cell is an error and not a header."""
    has_remarks = len(row) == width + 1 > 1 and is_value(row[width - 1])
    return has_remarks or sum(map(is_value, row)) > (0 if len(row) == width else len(row) / 2)


def _is_header(
    rows: list[list[str]], is_first: bool, is_named: bool, kind: Kind, hints: Hints
) -> bool:
    """Whether the first of these rows names the columns with numbers, as pandas' 0, 1, 2 does."""
    row, *below = rows
    names = list(filter(is_value, row))
    is_numbering = names == [str(number) for number in range(len(names))]
    is_known = KNOWN.fullmatch(row[0])
    if not below or (is_named and not is_known):
        return False
    if hints.header is not None:
        return hints.header and (is_numbering or is_first)
    is_over_numbers = not is_value(row[0]) and is_value(below[0][0])
    is_over_decimals = len(names) > 1 and all("." in other[-1] for other in below)
    can_spare_it = kind in ("sample", "ragged draws")
    if is_numbering and (is_known or is_over_numbers or is_over_decimals or can_spare_it):
        return True
    if is_numbering or (is_known and row[0] and is_first):
        raise ask(f"its first row, {' '.join(row)!r:.40}, may be a header or data", "header")
    return False
