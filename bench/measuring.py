"""Time and memory of one function."""

import statistics
import time
import tracemalloc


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
