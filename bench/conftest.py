"""Times a function beside its peer in the same run, and checks both answers."""

import statistics
import time
import tracemalloc

import pytest
from threadpoolctl import threadpool_limits


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Leave out the cases marked slow.")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--quick"):
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


def timed(function, seconds):
    """The median time of a call and the last answer, from calls that take about so long."""
    times, until = [], time.perf_counter() + seconds
    while not times or time.perf_counter() < until:
        start = time.perf_counter()
        answer = function()
        times.append(time.perf_counter() - start)
    return statistics.median(times), len(times), answer


def peak_bytes(function):
    tracemalloc.start()
    function()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


@pytest.fixture
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture
def versus(benchmark, request):
    """versus(ours, peers, …) records how many times as fast ours is as the fastest peer."""
    seconds = 0.1 if request.config.getoption("--quick") else 0.4

    def run(ours, peers, *, check, size, per=1, target=None, growth=None):
        """`check(answer, *peers' answers)` asserts. Time / per should grow as size**growth."""
        ours()  # compiles
        _, calls, _ = timed(ours, seconds / 4)
        answer = benchmark.pedantic(ours, rounds=max(4 * calls, 3))
        facts = {"size": float(size), "per": per, "growth": growth, "peak_bytes": peak_bytes(ours)}
        results = {name: timed(peer, seconds) for name, peer in peers.items()}
        check(answer, *(result[2] for result in results.values()))
        if results:
            peer = min(results, key=lambda name: results[name][0])
            ratio = results[peer][0] / benchmark.stats.stats.median
            facts |= {"peer": peer, "ratio": ratio, "target": target}
        benchmark.extra_info.update(facts)

    return run
