"""The inclusion of successive sampling, as an integral over the time at which a race finishes.

Give item i an exponential clock of rate w_i. The first k to ring are a successive sample. Item i
is in it if its clock is the k-th to ring, or has rung when another is. With x = w·t, the coins
g = e^−x + (1 − e^−x)·z, and h = x·e^−x / g for a clock that rings just now, π_i is the term in
z^(k − 1) of

    ∫ Π g · (h_i + (1 − e^−x_i)·z / g_i · Σ_{j ≠ i} h_j) d log t.

Only the window of times at which the race may finish has any weight.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.polynomial.legendre import leggauss

from batchproof.oracle.values import Floats

from .pool import CERTAIN, TAIL, Pool

GAUSS_POINTS, GAUSS_WEIGHTS = leggauss(32)
PANEL = 16.0  # the change, as `_pace` measures it, that one Gauss rule follows to full precision
AHEAD = np.append(0, np.geomspace(1e-3, 5, 24))  # where in log t to look for a panel's end


def successive_inclusion(weights: Floats, k: int) -> Floats:
    live, inclusion = weights > 0, np.zeros(len(weights))
    if k == np.count_nonzero(live):
        return live.astype(float)
    pool = Pool(_rates(weights[live], k), k)
    at_nodes = np.zeros(len(pool.rates))
    for start, stop in _panels(pool):
        times = start + (stop - start) * (GAUSS_POINTS + 1) / 2
        part = (GAUSS_WEIGHTS * (stop - start) / 2 / times) @ _integrand(pool, times)
        at_nodes[: len(part)] += part
        at_nodes[len(part) :] += part[-1]
    inclusion[live] = pool.interpolate(at_nodes)
    return inclusion * (k / inclusion.sum())


def _rates(weights: Floats, k: int) -> Floats:
    """The weights, in a unit of time by which the race is over."""
    ranked = np.sort(weights)
    with np.errstate(over="ignore"):
        ranked, rates = (np.clip(part / ranked[-k], 1e-300, 1e30) for part in (ranked, weights))
    # The race is slowest if the heaviest ring first. Bernstein's inequality bounds those waits.
    waits = 1 / ranked.cumsum()[-k:]
    return rates * (waits.sum() + np.sqrt(2 * TAIL * waits @ waits) + TAIL * waits[0])


def _integrand(pool: Pool, times: Floats) -> Floats:
    x = pool.exposures(times)
    absent, present = np.exp(-x), -np.expm1(-x)
    ringing = x * absent
    roots, weights = pool.roots(absent, present)
    without = 1 / (absent[:, None] + present[:, None] * roots[..., None])
    any_ringing = (without @ (ringing * pool.counts[: x.shape[1]])[..., None])[..., 0]
    earlier = ((weights * roots * any_ringing)[:, None] @ without)[:, 0].real
    # That sum let a clock ring after itself. The correction and h_i make one term.
    last = (weights[:, None] @ without**2)[:, 0].real
    return present * earlier + ringing * absent * last


def _panels(pool: Pool) -> Iterator[tuple[float, float]]:
    """Intervals that cover the window, each short enough for one Gauss rule."""
    start = _edge(lambda time: _is_remote(pool, time, late=False), outside=-CERTAIN, inside=0)
    end = _edge(lambda time: _is_remote(pool, time, late=True), outside=0, inside=-CERTAIN)
    while start < end:
        # Nothing changes until some clock is likely to have rung.
        times = max(start, 0.1 / (pool.rates @ pool.counts)) * np.exp(AHEAD)
        times = np.minimum(times, end)
        pace = _pace(pool, times)
        change = np.append(0, (np.diff(np.log(times)) * (pace[1:] + pace[:-1]) / 2).cumsum())
        stop = float(np.interp(PANEL, change, times))
        yield start, stop
        start = stop


def _pace(pool: Pool, times: Floats) -> Floats:
    """How fast the integrand may change with log t."""
    x = pool.exposures(times)
    silent = np.exp(-x) * pool.counts[: x.shape[1]]
    # The root of the Fisher information measures a bell in standard deviations, and the eighth
    # power finds the sharp edge at which the last of many clocks ring. The third term keeps a
    # panel from being so long that its points miss a single clock.
    bell = np.sqrt(abs((silent * x**2 / -np.expm1(-x)).sum(axis=1)))
    edge = abs((silent * x**8).sum(axis=1)) ** (1 / 8)
    return bell + edge + 5 * np.minimum(x[:, -1], 1)


def _is_remote(pool: Pool, time: float, *, late: bool) -> bool:
    """Whether the race all but never ends before this time, or after it: Bennett's inequality."""
    x = pool.exposures(np.array([time]))
    (excess,), (variance,) = pool.excess(np.exp(-x), -np.expm1(-x))
    gap = max(excess if late else 1 - excess, 0)
    return (variance + gap) * (np.log(variance + gap) - np.log(variance)) - gap > TAIL


def _edge(is_outside: Callable[[float], bool], outside: float, inside: float) -> float:
    """A time just outside the window, by bisection between two logarithms."""
    for _ in range(16):
        middle = (outside + inside) / 2
        if is_outside(np.exp(middle)):
            outside = middle
        else:
            inside = middle
    return float(np.exp(outside))
