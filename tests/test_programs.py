"""How `Exec` reads its command, and what it makes of a pipe that closes."""

import sys

import pytest

import batchproof as bp
from batchproof.subjects.command_lines import joined


@pytest.mark.parametrize(
    ("platform", "command", "words"),
    [
        ("win32", r"C:\R\bin\Rscript.exe  .\new\a.R", [r"C:\R\bin\Rscript.exe", r".\new\a.R"]),
        ("win32", r'"C:\Program Files\a.exe" "C:\b c\"', [r"C:\Program Files\a.exe", "C:\\b c\\"]),
        ("win32", r'\\share\a.exe --in="C:\b c" "" #', [r"\\share\a.exe", r"--in=C:\b c", "", "#"]),
        ("win32", r"C:\O'Brien\a.exe C:\O'Neil", [r"C:\O'Brien\a.exe", r"C:\O'Neil"]),
        ("win32", r"""a 'C:\b c' 'print("d")' ''""", ["a", r"C:\b c", 'print("d")', ""]),
        ("linux", r"""a\ b 'c \d' "e \" f" g'h i'""", ["a b", r"c \d", 'e " f', "gh i"]),
    ],
)
def test_a_command_is_split_by_the_rules_of_its_system(monkeypatch, platform, command, words):
    monkeypatch.setattr(sys, "platform", platform)
    assert bp.Exec(command).words == words


@pytest.mark.parametrize("platform", ["win32", "linux"])
def test_an_open_quote_is_bad_input(monkeypatch, platform):
    monkeypatch.setattr(sys, "platform", platform)
    with pytest.raises(bp.InputError, match="No closing quotation"):
        bp.Exec('a b"c d')


def test_a_replay_on_windows_has_the_quotes_of_its_shell(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert joined(["--exec", r"C:\a.exe b", "-k", 2]) == r'--exec "C:\a.exe b" -k 2'
