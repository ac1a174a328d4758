"""A command as text and as words, by the rules of this system."""

import re
import shlex
import subprocess
import sys
from collections.abc import Iterable

# Single quotes count only around a whole word, since a path may hold one, as in C:\Users\O'Brien.
WINDOWS_WORD = re.compile(
    r"""
      ' (?P<literal> [^']* ) ' (?!\S)
    | (?P<plain> (?: "[^"]*" | [^\s"] )+ )
    | (?P<unclosed> " )
    """,
    re.VERBOSE,
)


def split(command: str) -> list[str]:
    """On Windows a backslash is part of a path, and escapes nothing."""
    if sys.platform != "win32":
        return shlex.split(command)
    return [_unquoted(word) for word in WINDOWS_WORD.finditer(command)]


def _unquoted(word: re.Match[str]) -> str:
    if word["unclosed"]:
        raise ValueError("No closing quotation")
    return word["plain"].replace('"', "") if word["plain"] else word["literal"]


def joined(words: Iterable[object]) -> str:
    """Text to paste into a shell."""
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join([str(word) for word in words])
