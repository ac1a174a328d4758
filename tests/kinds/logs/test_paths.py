"""Folders, globs and tables as logs, in Python and on the command line."""

import base64
import re

import numpy as np
import pytest
from typer.testing import CliRunner

import batchproof as bp
from batchproof.cli import app

N = 120
LOGS = np.random.default_rng(0).permutation(N).reshape(12, 5, 2)  # ranks, steps, items


def save(path, rows, header=""):
    path.parent.mkdir(exist_ok=True)
    np.savetxt(path, rows, "%d", ",", header=header, comments="")


def table(logs):
    return np.column_stack([*np.indices(logs.shape)[:2].reshape(2, -1), logs.ravel()])


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)))


@pytest.mark.parametrize("name", ["rank{}.csv", "rank={}/data.csv", "max_epoch3_rank{}.csv"])
def test_a_folder_or_a_glob_has_a_file_for_each_rank(tmp_path, name):
    logs = LOGS.copy()
    logs[10, 3, 0] = logs[2, 1, 1]
    for rank, log in enumerate(logs):
        save(tmp_path / name.format(rank), log)
    (tmp_path / "_SUCCESS").write_text("done")
    for draws in tmp_path, f"{tmp_path}/**/*.csv":
        reason = bp.validate_draws(draws, "each-once", n=N).reason
        assert "at step 1 of rank 2 and at step 3 of rank 10" in reason


def test_files_that_name_no_rank_are_not_failed_unasked(tmp_path):
    for epoch in 0, 1:
        save(tmp_path / f"indices_{epoch}.csv", LOGS.reshape(-1, 2))
    with pytest.raises(bp.InputError, match="Each file was taken for a rank"):
        bp.validate_draws(tmp_path, "each-once", n=N)
    assert bp.validate_draws(list(tmp_path.iterdir()), "each-once", n=N).verdict == "fail"


def test_a_rank_is_missed_by_the_names_of_the_others(tmp_path):
    for rank in 0, 2:
        save(tmp_path / f"rank_{rank}.csv", LOGS[rank])
    done = run("validate", "--draws", tmp_path, "--law=each-once", "-n", N, "--ranks=4")
    assert (done.exit_code, "ranks [1, 3] have no log" in done.stdout) == (3, True)


def test_files_whose_steps_follow_each_other_are_of_one_rank(tmp_path):
    rows = table(LOGS.reshape(1, -1, 2))[:, 1:]
    for part, some in enumerate(np.split(rows, 3)):
        save(tmp_path / f"part-{part}.csv", some, "step,item")
    assert bp.validate_draws(tmp_path, "each-once", n=N).notes["Read as"] == "epochs of 60 batches"


def test_a_table_of_items_in_any_order_and_under_other_names(tmp_path):
    save(
        path := tmp_path / "log.csv",
        np.random.default_rng(0).permutation(table(LOGS)),
        "gpu,Step,doc",
    )
    report = bp.validate_draws(path, "shuffle", n=N, columns={"rank": "gpu", "item": "doc"})
    assert report.notes["Read as"] == "epochs of 5 batches on each of 12 ranks"
    columns = "--column=rank=gpu", "--column=item=doc"
    assert run("validate", "--draws", path, "--law=shuffle", "-n", N, *columns).exit_code == 0


def test_items_without_steps_need_a_batch_size(tmp_path):
    save(path := tmp_path / "log.csv", table(LOGS)[:, ::2], "rank,item")
    with pytest.raises(bp.InputError, match="no steps"):
        bp.validate_draws(path, "training", n=N)
    assert "of 5 batches on each of 12" in str(bp.validate_draws(path, "training", n=N, k=2))


def test_a_table_whose_steps_come_again_is_not_failed_unasked(tmp_path):
    save(path := tmp_path / "log.csv", np.vstack([table(LOGS)] * 2), "rank,step,item")
    with pytest.raises(bp.InputError, match="add a column epoch or attempt"):
        bp.validate_draws(path, "each-once", n=N)
    with pytest.raises(bp.InputError, match="add a column epoch or attempt"):
        bp.measure(path, n=N)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "give either n="),
        ({"n": 10**12}, "above the limit"),
        ({"n": N, "ranks": 2}, "has 12 ranks"),
        ({"n": N, "groups": np.arange(N)}, "Leave out groups"),
        ({"n": N, "draws": "nothing/*.csv"}, "has no files"),
    ],
)
def test_bad_input(tmp_path, options, cause):
    save(path := tmp_path / "log.csv", table(LOGS), "rank,step,item")
    with pytest.raises(bp.InputError, match=cause):
        bp.validate_draws(**{"draws": path, "claim": "each-once"} | options)


def test_the_course_of_a_run_and_its_page(tmp_path):
    for steps in range(40), range(30, 90):
        with bp.Recorder(tmp_path / "log") as recorder:
            for step in steps:
                recorder.log([2 * step % N, (2 * step + 1) % N], step=step)
    found = bp.measure(tmp_path / "log", groups=np.repeat(["web", "code"], N // 2))
    assert found.notes == {"Restarts": "at step 30, which replaced 10 steps"}
    assert found.course.coverage(2)[:, [29, 59, 89]].tolist() == [[0.5, 1, 1], [0, 0, 0.5]]
    assert found.course.shares(3).tolist() == [[0, 1], [1, 0], [0, 1]]
    page = tmp_path / "page.html"
    run("validate", "--draws", tmp_path / "log", "--law=each-once", "-n", N, "--html", page)
    (image,) = re.findall(r'base64,([^"]+)', page.read_text())
    assert b"<!-- restart -->" in base64.b64decode(image)


def test_measuring_a_sliver_of_ten_billion_items():
    draws = np.random.default_rng(0).integers(1, 10**10, size=(2, 1000, 32))
    found = bp.measure(draws, n=10**10)
    assert found.never_drawn_count == 10**10 - len(np.unique(draws))
    assert (found.never_drawn[0], len(found.never_drawn)) == (0, 1000)
    assert found.effective_interval[0] < 32 < found.effective_interval[1]
