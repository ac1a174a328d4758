"""The oracle and validation on executors, with a real Dask cluster on loopback."""

import os
import signal
import tracemalloc
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from itertools import count

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import batchproof as bp
from batchproof import oracle
from batchproof.oracle import dispatch

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.xdist_group("cluster")

LAW = bp.ConditionalPoisson(np.random.default_rng(0).lognormal(size=44), 9).law
ONE = {"weights": [1, 2, 3, 4], "k": 2}


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        cluster.get_client() as client,
    ):
        yield client


@pytest.mark.slow
def test_the_answer_does_not_depend_on_the_workers_or_on_one_dying(client):
    with ThreadPoolExecutor(1) as one:
        due = oracle.moments(LAW, executor=one).second
    assert_allclose(due, oracle.moments(LAW).second, rtol=1e-13)
    assert_array_equal(oracle.moments(LAW, executor=client).second, due)

    real, submitted = client.get_executor(pure=False), count()
    victim = next(iter(client.run(os.getpid).values()))

    class Killing(Executor):
        def submit(self, *task):
            if next(submitted) == 8:
                os.kill(victim, signal.SIGKILL)
            return real.submit(*task)

    assert_array_equal(oracle.moments(LAW, executor=Killing()).second, due)
    assert next(submitted) > 9
    client.wait_for_workers(2)
    assert victim not in client.run(os.getpid).values()


def test_the_clients_memory_does_not_grow_with_the_job():
    answer = oracle.job(bp.Uniform(100, 1).law).sums(range(100))

    class Instant(Executor):
        most = flying = 0

        def submit(self, *task):
            self.flying += 1
            self.most, future = max(self.most, self.flying), Future()
            future.result = self.land
            return future

        def land(self):
            self.flying -= 1
            return answer

    tracemalloc.start()
    oracle.moments(bp.Uniform(100, 10).law, limit=1e14, executor=(executor := Instant()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert executor.most == dispatch.WINDOW + 1  # of 16,000 tasks, for 1.7e13 outcomes
    assert peak < 5e6


@pytest.mark.slow
def test_validation_gives_the_same_run_on_any_workers(client):
    def sample(weights, k, rng):
        return rng.choice(len(weights), k, replace=False, p=weights / weights.sum())

    with ThreadPoolExecutor(3) as threads:
        reports = [bp.validate(sample, "successive", executor=e, **ONE) for e in (client, threads)]
    assert reports[0].verdict == "pass"  # which includes the tests for shared streams
    assert reports[0].inputs == reports[1].inputs
    assert bp.validate(sample, "proportional", executor=client, **ONE).verdict == "fail"


def test_a_generator_that_is_copied_to_the_workers_does_not_fail_its_sampler(client):
    own = np.random.default_rng(0)
    report = bp.validate(
        lambda w, k: own.permutation(len(w))[:k], "uniform", executor=client, **ONE
    )
    assert report.verdict == "pass"
    assert report.notes["Executor"].startswith("not used")


def test_the_command_takes_a_schedulers_address(client, command, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import os\n"
        "def f(w, k, rng):\n"
        f"    open(os.path.join({str(tmp_path)!r}, str(os.getpid())), 'w').close()\n"
        "    return [0]\n"
    )
    done = command(
        "validate",
        "mine.py:f",
        "--law=uniform",
        "--weights=1",
        "--scheduler",
        client.scheduler.address,
    )
    assert done.returncode == 0, done.stderr
    assert any((tmp_path / str(pid)).exists() for pid in client.run(os.getpid).values())
