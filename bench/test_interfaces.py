"""The same verdict from a script, from the command and from pytest, each in a fresh process."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from measuring import timed

import batchproof as bp

pytestmark = pytest.mark.slow


def on_ranks(name, n, k):
    return (
        f"validate({name}, 'training', n={n}, k={k})",
        f"s.py:{name} --law training -n {n} -k {k}",
    )


def of_a_log(name, n):
    return f"validate_draws({name!r}, 'shuffle', n={n})", f"--draws {name} --law shuffle -n {n}"


def against_a_reference(inputs):
    call = f"validate(by_keys, bp.Reference(shuffled), inputs={inputs})"
    return call, f"s.py:by_keys --reference s.py:shuffled --inputs s.py:{inputs}"


def of_tokens(name, law, inputs=None):
    words = f"s.py:{name} --law {law}" + (f" --inputs s.py:{inputs}" if inputs else "")
    return f"validate({name}, {law!r}, inputs={inputs})", words


JOBS = {
    "2 ranks": on_ranks("two_ranks", 120, 4),
    "8 ranks": on_ranks("eight_ranks", 40_000, 64),
    "a short log": of_a_log("short", 3200),
    "a long log": of_a_log("long", 3_200_000),
    "a long CSV": of_a_log("long.csv", 3_200_000),
    "a small star": against_a_reference("small_star"),
    "a large star": against_a_reference("large_star"),
    "a strategy": against_a_reference("stars"),
    "few tokens": of_tokens("next_tokens", "tokens", "few_tokens"),
    "many tokens": of_tokens("next_tokens", "tokens", "many_tokens"),
    "a search of tokens": of_tokens("next_tokens", "tokens"),
    "a decoder": of_tokens("decoded", "speculative"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("jobs"), np.random.default_rng(0)
    for name, n in {"short": 3200, "long": 3_200_000}.items():
        epochs = [rng.permutation(n).reshape(-1, 320) for _ in range(3)]
        with bp.Recorder(folder / name) as recorder:
            for step, batch in enumerate(np.vstack(epochs)):
                recorder.log(batch, step=step, epoch=step // len(epochs[0]))
        np.savetxt(folder / f"{name}.csv", np.vstack(epochs), fmt="%d", delimiter=",")
    return folder


@pytest.mark.parametrize("job", JOBS)
def test_three_ways_to_a_pass(benchmark, folder, job):
    call, words = JOBS[job]
    module = "interface_ranks.py" if "ranks" in job else "interface_jobs.py"
    (folder / "s.py").write_bytes(Path(__file__).with_name(module).read_bytes())
    source = f"import batchproof as bp\nfrom s import *\n\ndef test_it():\n    assert bp.{call}\n"
    (folder / "test_it.py").write_text(source)
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # as an installed package has it

    def run(*arguments):
        command = [sys.executable, *arguments]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    script = partial(run, "-c", source + "test_it()")
    command = partial(
        run, "-c", "from batchproof.cli import app; app()", "validate", *words.split()
    )
    test = partial(run, "-m", "pytest", "-qp", "no:cacheprovider", "test_it.py")
    benchmark.pedantic(script, warmup_rounds=1, rounds=1)
    note = f"command {timed(command, 0)[0]:.1f} s, pytest {timed(test, 0)[0]:.1f} s"
    benchmark.extra_info.update(size=1, note=note)
