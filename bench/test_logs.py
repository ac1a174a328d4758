"""The verdict on a log beside DuckDB's query for duplicates, and the cost of recording one."""

import itertools
import json
from functools import partial

import duckdb
import numpy as np
import pytest

import batchproof as bp

K = 256
DUPLICATES = """select count(*) from (
    select item from read_parquet($files) group by item having count(*) > 1)"""


def saved(folder, ranks, steps):
    """A file for each rank, with a ninth of a shuffled epoch. Gives n."""
    rng, count = np.random.default_rng(0), ranks * steps * K
    items = rng.permutation(count) * 9 + rng.integers(9, size=count)
    for rank, own in enumerate(items.reshape(ranks, -1)):
        table = {"rank": np.full(len(own), rank), "step": np.arange(len(own)) // K, "item": own}
        duckdb.register("log", table)
        duckdb.table("log").write_parquet(str(folder / f"part-{rank}.parquet"))
    return 9 * count


@pytest.mark.parametrize(
    ("ranks", "steps"), [(16, 250), pytest.param(512, 763, marks=pytest.mark.slow)]
)
def test_a_verdict_on_parquet_files(versus, tmp_path, ranks, steps):
    def check(report, duplicates):
        assert (report.verdict, duplicates) == ("pass", [(0,)])

    def query():
        return duckdb.execute(DUPLICATES, {"files": f"{tmp_path}/*.parquet"}).fetchall()

    n = saved(tmp_path, ranks, steps)
    ours = partial(bp.validate_draws, tmp_path, "training", n=n, seconds=600)
    is_large = ranks > 100
    peers = {"DuckDB's query for duplicates": query}
    versus(ours, peers, check=check, size=n // 9, target=1 if is_large else None, once=is_large)


def test_recording_a_step(versus, tmp_path):
    items, steps = np.random.default_rng(0).integers(10**9, size=K), itertools.count()

    def by_hand():
        line = json.dumps({"rank": 0, "step": next(steps), "items": items.tolist()})
        print(line, file=file, flush=True)

    def check(*answers):
        with next((tmp_path / "log").iterdir()).open() as lines:
            assert json.loads(lines.readline())["items"] == items.tolist()

    with bp.Recorder(tmp_path / "log") as recorder, (tmp_path / "plain").open("w") as file:
        peers = {"json.dumps, and a flush": by_hand}
        versus(lambda: recorder.log(items, step=next(steps)), peers, check=check, size=K)
