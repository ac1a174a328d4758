"""What a Recorder writes, and that nothing but a wrong argument stops the training loop."""

import json
import signal
import subprocess
import sys

import numpy as np
import pytest

import batchproof as bp

ORDER = np.random.default_rng(0).permutation(400).reshape(-1, 4)


def lines(path):
    return list(map(json.loads, path.read_text().splitlines()))


def test_the_format(tmp_path, monkeypatch):
    monkeypatch.setenv("RANK", "3")
    monkeypatch.setenv("WORLD_SIZE", "4")
    for _ in range(2):
        with bp.Recorder(tmp_path / "new") as recorder:
            recorder.log([4, 1], step=5, epoch=np.int32(2))
    assert lines(tmp_path / "new" / "rank-3.attempt-1.jsonl") == [
        {"log_version": 1, "rank": 3, "world_size": 4, "attempt": 1}
        | {"step": 5, "epoch": 2, "items": [4, 1]}
    ]


def test_version_1_keeps_opening_and_a_later_one_is_refused(tmp_path):
    line = (
        '{"log_version":%d,"rank":0,"world_size":null,"attempt":0,'
        '"step":%d,"epoch":null,"items":%s}\n'
    )
    path = tmp_path / "rank-0.attempt-0.jsonl"
    path.write_text(line % (1, 0, [2, 0]) + line % (1, 1, [1, 3]))
    assert "exactly once" in bp.validate_draws(tmp_path, "each-once", n=4).reason
    path.write_text(line % (2, 0, [2, 0]))
    with pytest.raises(bp.InputError, match="Upgrade batchproof"):
        bp.validate_draws(tmp_path, "each-once", n=4)


def test_items_of_any_type(tmp_path):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor([1, 2], dtype=torch.int32)
    kinds = [tensor, tensor[:, None], list(tensor), range(1, 3), iter(np.uint8([1, 2]))]
    with bp.Recorder(tmp_path) as recorder:
        for step, items in enumerate(kinds):
            recorder.log(items, step=torch.tensor(step))
    assert [one["items"] for one in lines(next(tmp_path.iterdir()))] == [[1, 2]] * len(kinds)


@pytest.mark.parametrize(
    ("items", "place", "cause"),
    [
        (np.array([0.5]), {"step": 0}, "indices"),
        (np.array([True, False]), {"step": 0}, "indices"),
        (["a"], {"step": 0}, "indices"),
        ({"x": [1]}, {"step": 0}, "indices"),
        ([1], {"step": -1}, "step must"),
        ([1], {"step": 0, "epoch": 0.5}, "epoch must"),
    ],
)
def test_a_wrong_argument_is_refused_and_leaves_no_file(tmp_path, items, place, cause):
    with pytest.raises(bp.InputError, match=cause):
        bp.Recorder(tmp_path).log(items, **place)
    assert not list(tmp_path.iterdir())


def test_a_closed_recorder_and_a_folder_that_is_a_file(tmp_path):
    with bp.Recorder(tmp_path) as recorder:
        recorder.log([0], step=0)
    with pytest.raises(bp.InputError, match="closed"):
        recorder.log([1], step=1)
    with pytest.raises(bp.InputError, match="another folder"):
        bp.Recorder(next(tmp_path.iterdir()))


def trained(tmp_path, before="", during=""):
    script = f"""
import os, resource, signal, batchproof as bp
{before}
recorder = bp.Recorder({str(tmp_path)!r})
for step, items in enumerate({ORDER.tolist()}):
    recorder.log(items, step=step)
    {during}
print("trained")
"""
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGKILL")
def test_a_kill_loses_no_step_that_was_logged(tmp_path):
    done = trained(tmp_path, during="if step == 69: os.kill(os.getpid(), signal.SIGKILL)")
    assert done.returncode == -signal.SIGKILL
    assert bp.measure(tmp_path, n=400).batches == 70


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit on a file's size")
def test_a_full_disk_warns_once_and_leaves_a_log_that_is_read_up_to_the_tear(tmp_path):
    done = trained(tmp_path, before="resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))")
    assert (done.stdout, done.stderr.count("Training goes on")) == ("trained\n", 1)
    text = next(tmp_path.iterdir()).read_text()
    assert not text.endswith("\n")
    assert bp.measure(tmp_path, n=400).batches == text.count("\n")
