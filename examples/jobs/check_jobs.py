"""Real jobs on two processes, killed and resumed, get the verdicts in docs/logs.md."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import batchproof as bp

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
ON_LOOPBACK = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]


@pytest.mark.parametrize(
    ("script", "settings", "verdict", "restart"),
    [
        ("with_trainer.py", {}, "pass", 50),
        ("with_lightning.py", {}, "pass", 42),
        ("with_lightning.py", {"SAVE_STEPS": "25"}, "fail", 50),
    ],
)
def test_a_job(tmp_path, script, settings, verdict, restart):
    command = [*TORCHRUN, *ON_LOOPBACK, Path(__file__).with_name(script), tmp_path]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"} | settings
    assert subprocess.run([*command, "60"], env=environment).returncode
    subprocess.run(command, env=environment, check=True)
    print(report := bp.validate_draws(tmp_path / "log", "training", n=1001))
    assert report.verdict == verdict
    assert report.notes["Restarts"].startswith(f"at step {restart}, which replaced")
