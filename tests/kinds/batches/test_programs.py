"""How `Exec` reads its command, and what it makes of a pipe that closes."""

import errno
import io
import os
import subprocess
import sys

import pytest

import batchproof as bp
from batchproof.kinds.batches import external
from batchproof.kinds.batches.command_lines import joined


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


# It answers one request. The pipe is closed before the reply, so the next one always finds it so.
ANSWERS_ONCE = """
import json, os, random, sys, time
count = json.loads(input())["count"]
print("the licence expired", file=sys.stderr, flush=True)
{before}
random.seed(0)
for _ in range(count):
    print(json.dumps(dict(batch=random.sample(range(5), 2))), flush=True)
{after}
"""


def verdict_on(before, after):
    program = bp.Exec([sys.executable, "-c", ANSWERS_ONCE.format(before=before, after=after)])
    return bp.validate(program, bp.Uniform(5, 2), seconds=120)


@pytest.mark.parametrize(
    ("before", "after", "patience", "ending"),
    [
        ("os.close(0)", "sys.exit(7)", 100, "ended with status 7"),
        ("", "input(); sys.exit(7)", 100, "ended with status 7"),
        ("os.close(0)", "time.sleep(999)", 0, "closed its standard input"),
        ("", "os.close(1); time.sleep(999)", 0, "closed its standard output"),
    ],
)
def test_a_closed_pipe_is_a_fail_with_what_the_program_said(
    monkeypatch, before, after, patience, ending
):
    monkeypatch.setattr(external, "LAST_WORDS", patience)
    report = verdict_on(before, after)
    assert report.verdict == "fail"
    assert report.reason == f"The program {ending}, saying: the licence expired"


@pytest.mark.parametrize("buffer_size", [1, 4096], ids=["at write", "at flush and close"])
def test_so_is_the_error_that_windows_gives_for_one(monkeypatch, buffer_size):
    class Pipe(io.FileIO):
        def write(self, data):
            try:
                return super().write(data)
            except BrokenPipeError:
                raise OSError(errno.EINVAL, "Invalid argument") from None

    class OnWindows(subprocess.Popen):
        def __init__(self, *words, **options):
            super().__init__(*words, **options)
            with self.stdin as real:
                self.stdin = io.BufferedWriter(Pipe(os.dup(real.fileno()), "w"), buffer_size)

    monkeypatch.setattr(external.subprocess, "Popen", OnWindows)
    report = verdict_on("os.close(0)", "")
    assert report.verdict == "fail"
    assert report.reason.endswith("saying: the licence expired")
