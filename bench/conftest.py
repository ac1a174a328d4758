"""Times a function beside its peer in the same run, and checks both answers."""

import pytest
from measuring import peak_bytes, timed
from threadpoolctl import threadpool_limits


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Leave out the cases marked slow.")
    parser.addoption(
        "--sampler", metavar="FILE.py:FUNC", help="Put your own sampler in the report."
    )
    parser.addoption("--law", default="successive", help="The law that --sampler follows.")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--quick"):
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


@pytest.fixture
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture
def versus(benchmark, request):
    """versus(ours, peers, …) records how many times as fast ours is as the fastest peer."""
    seconds = 0.1 if request.config.getoption("--quick") else 0.4

    def run(ours, peers, *, check, size, per=1, target=None, growth=None, once=False):
        """`check(answer, *peers' answers)` asserts. Time / per should grow as size**growth."""
        facts = {"size": float(size), "per": per, "growth": growth}
        if once:
            answer = benchmark.pedantic(ours, rounds=1)
        else:
            ours()  # compiles
            _, calls, _ = timed(ours, seconds / 4)
            answer = benchmark.pedantic(ours, rounds=max(4 * calls, 3))
            facts["peak_bytes"] = peak_bytes(ours)
        results = {name: timed(peer, seconds) for name, peer in peers.items()}
        check(answer, *(result[2] for result in results.values()))
        if results:
            peer = min(results, key=lambda name: results[name][0])
            ratio = results[peer][0] / benchmark.stats.stats.median
            facts |= {"peer": peer, "ratio": ratio, "target": target}
        benchmark.extra_info.update(facts)

    return run
