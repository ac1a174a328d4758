"""Ranking every design that applies by the variance of its estimate of the mean vector."""

import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from batchproof import catalog, impls
from batchproof.calling.subject import Results, Subject
from batchproof.clock import Clock
from batchproof.engine.feed import unjudged
from batchproof.findings import Fault, Unsupported
from batchproof.kinds.batches.functions import Sampler
from batchproof.kinds.batches.reading import Reader, snapshots
from batchproof.kinds.batches.search.scenario import Scenario
from batchproof.kinds.epochs.subject import InEpochs
from batchproof.optimal import OptimalDesign, balanced_design, optimal_design
from batchproof.options import Options
from batchproof.oracle import InputError, TooLarge, inputs
from batchproof.oracle.arithmetic import floats
from batchproof.oracle.progress import tracked
from batchproof.oracle.values import Floats

EXACT_WORK = 2 * 10**8  # n²k, up to which all pairs are computed
DRAWS = 20_000  # for a figure that is estimated
LEAST_DRAWS = 30
Z = 2.576  # standard errors in a 99% interval
MAX_LEARNED, MAX_KERNEL = 120, 1500  # items
NOTES = {
    "uniform": "Mariet et al. call it UNIF",
    "successive": "as NumPy and PyTorch draw; Mariet et al. call it IS, for importance sampling",
    "kdpp": "with kernel exp(−‖x − y‖²); Mariet et al. call it DPP-Zhang",
}


@dataclass(frozen=True)
class Row:
    """`interval` is given where the variance is estimated, and `bias` for your own sampler."""

    name: str
    variance: float
    ratio: float | None = None  # to uniform sampling
    interval: tuple[float, float] | None = None
    seconds: float | None = None  # for each batch, drawn in bulk
    bias: float | None = None  # the norm of E[estimate] − mean
    bias_interval: tuple[float, float] | None = None
    note: str = ""


@dataclass(frozen=True)
class Comparison:
    n: int
    k: int
    designs: list[Row]  # the best first
    skipped: dict[str, str]  # with the reason
    optimal: OptimalDesign | None

    def as_json(self) -> dict[str, Any]:
        result = {"schema": "batchproof/compare/1"} | asdict(replace(self, optimal=None))
        if best := self.optimal:
            table = {
                "batches": np.asarray(best.batches).tolist(),
                "probabilities": best.probabilities.tolist(),
            }
            result["optimal"] = table | {"n": self.n, "lower_bound": best.lower_bound}
        return result

    @property
    def headline(self) -> str:
        """What follows the best design's name."""
        ratio = self.designs[0].ratio
        rest = "" if ratio is None else f": {ratio:.3g} times that of uniform sampling"
        return f"has the least variance for {self.k} of these {self.n:,} vectors{rest}."

    def cells(self) -> list[list[str]]:
        """The table as text, under its headings."""
        return [
            ["Design", "Variance", "To uniform", "µs per batch", "Note"],
            *map(_cells, self.designs),
        ]

    def __str__(self) -> str:
        lines = ["{:26}{:>22}{:>12}{:>14}  {}".format(*row).rstrip() for row in self.cells()]
        return "\n".join(lines + [f"Skipped {name}: {why}" for name, why in self.skipped.items()])

    __repr__ = __str__


def _cells(row: Row) -> list[str]:
    margin = f" ± {row.interval[1] - row.variance:.1g}" if row.interval else ""
    ratio = "" if row.ratio is None else f"{row.ratio:.3g}"
    seconds = "" if row.seconds is None else f"{1e6 * row.seconds:.2g}"
    return [row.name, f"{row.variance:.4g}{margin}", ratio, seconds, row.note]


def compare(
    vectors: Any,
    k: int,
    *,
    sampler: Any = None,
    draws: Any = None,
    inclusion: Any = None,
    seed: int = 0,
    seconds: float = Options.seconds,
) -> Comparison:
    """Every design's variance on these vectors, such as per-example gradients. Weights are norms.

    Your own `sampler`, which is given the norms, or `draws` join the table. Their figure is the
    mean squared error under the `inclusion` that you assume, by default the capped norms.
    Your sampler is drawn from for `seconds` at most.
    """
    points, unit = inputs.reduced_vectors(vectors)
    n, rng = len(points), inputs.generator(seed)
    k = inputs.subset_size(k, n)
    if not 1e-140 < unit < 1e140:
        raise InputError(
            f"Entries of size {unit:.1g} have squares out of range. Rescale the vectors."
        )
    points *= unit
    norms = np.linalg.norm(points, axis=1)
    if np.count_nonzero(norms) < k:  # then zero vectors must fill up the batches
        norms = np.where(norms > 0, norms, 1e-20 * (norms[norms > 0].min(initial=unit)))

    rows: list[Row] = []
    skipped, optimal = {}, None
    try:
        assumed = _assumed(inclusion, norms, k)
        if draws is not None:
            rows.append(_estimated("your draws", snapshots(draws), assumed, points))
        if sampler is not None:
            clock = Clock(Options(seconds=seconds).seconds)
            batches = _drawn(sampler, Scenario(norms, k), _affordable(points, k), rng, clock)
            each = clock.elapsed / len(batches)
            rows.append(replace(_estimated("your sampler", batches, assumed, points), seconds=each))
    except Unsupported as refusal:
        raise InputError(f"Your sampler does not support these norms: {refusal}") from None
    except Fault as fault:
        raise InputError(f"{fault.finding.text} Check it with validate first.") from None
    builders = dict(_builders(points, norms, k, rng))
    for name, build in tracked(builders.items(), len(builders), "Comparing"):
        try:
            design = build()
        except InputError as reason:
            skipped[name] = str(reason)
            continue
        row = replace(_row(name, design, points, rng), note=NOTES.get(name, ""))
        if isinstance(design, OptimalDesign):
            optimal, row = design, replace(row, note=design.guarantee)
        rows.append(row)
    uniform = impls.Uniform(n, k).variance(points)
    is_exact = uniform <= 1e-24 * norms.mean() ** 2
    rows = [replace(row, ratio=None if is_exact else row.variance / uniform) for row in rows]
    return Comparison(n, k, sorted(rows, key=lambda row: row.variance), skipped, optimal)


def _builders(
    points: Floats, norms: Floats, k: int, rng: np.random.Generator
) -> Iterator[tuple[str, Callable[[], impls.Design]]]:
    def up_to(most: int, build: Callable[[Floats, int], impls.Design], advice: str) -> impls.Design:
        if len(points) > most:
            raise TooLarge(f"It is slow above {most:,} vectors. {advice}")
        return build(points, k)

    for entry in catalog.DESIGNS:
        if entry.given in ("weights", "ones"):
            yield entry.name, partial(entry.build, norms, k)  # type: ignore[misc]
    yield "kdpp", partial(up_to, MAX_KERNEL, radial_dpp, "Use a subsample.")
    yield "dual-volume", partial(_dual_volume, points, k)
    yield "learned-dpp", partial(up_to, MAX_LEARNED, impls.learn_dpp, "Call learn_dpp itself.")
    if len(points) <= MAX_LEARNED:
        yield "optimal", partial(optimal_design, points, k, rng=rng)
    else:  # where the LP would take far longer than all else
        yield "optimal", partial(balanced_design, points, k, None, rng)


def radial_dpp(points: Floats, k: int) -> impls.KDPP:
    """The DPP of Zhang et al., as the batch variance paper gives it."""
    from scipy.spatial.distance import pdist, squareform

    return impls.KDPP(np.exp(-squareform(pdist(points, "sqeuclidean"))), k)


def _dual_volume(points: Floats, k: int) -> impls.Design:
    if points.shape[1] > k:
        raise InputError(f"It needs at most k = {k} dimensions.")
    return impls.DualVolume(points.T, k)


def _row(name: str, design: impls.Design, points: Floats, rng: np.random.Generator) -> Row:
    size = design.inclusion().sum()
    count = int(np.clip(3e5 / size ** (3 if isinstance(design, impls.KDPP) else 1), 2, 2000))
    design.sample(count, rng)  # compiles, and builds its tables
    start = time.perf_counter()
    design.sample(count, rng)
    seconds = (time.perf_counter() - start) / count
    is_linear = isinstance(
        design, impls.Uniform | impls.Multinomial | impls.Poisson | impls.Residual | impls.Table
    )
    if is_linear or isinstance(design, impls.KDPP) or design.n**2 * max(size, 20) <= EXACT_WORK:
        return Row(name, design.variance(points), seconds=seconds)
    draws = design.sample(_affordable(points, size), rng)
    found = _estimated(name, draws, design.inclusion(), points)
    return Row(name, found.variance, interval=found.interval, seconds=seconds)


def _affordable(points: Floats, k: float) -> int:
    return int(np.clip(min(1e9 / (k * points.shape[1]), 2e7 / max(k, points.shape[1])), 200, DRAWS))


def _assumed(inclusion: Any, norms: Floats, k: int) -> Floats:
    if inclusion is None:
        return impls.capped_marginals(norms, k)
    assumed = floats(inputs.weights(inclusion, "inclusion"))
    if len(assumed) != len(norms):
        raise InputError(
            f"inclusion has {len(assumed)} entries, but there are {len(norms)} vectors."
        )
    return assumed


def _drawn(
    sampler: Any, scenario: Scenario, count: int, rng: np.random.Generator, clock: Clock
) -> Results:
    """So many batches of the user's sampler, or as many as there is time for."""
    subject = sampler if isinstance(sampler, Subject) else Sampler(sampler)
    if isinstance(subject, InEpochs):
        raise InputError("compare needs independent batches. Give a function that returns one.")
    results: list[Any] = []
    for chunk in unjudged(
        subject, replace(scenario, core=True), clock, rng, lambda: count - len(results)
    ):
        results.extend(chunk)
    if len(results) < LEAST_DRAWS:
        raise InputError(
            f"Your sampler gave {len(results)} batches in the time allowed, but an interval "
            f"needs {LEAST_DRAWS}. Raise seconds."
        )
    return results


def _estimated(name: str, draws: Results, assumed: Floats, points: Floats) -> Row:
    """The mean squared error and the bias, with normal intervals."""
    from scipy.sparse import csr_array

    if len(draws) < LEAST_DRAWS:
        raise InputError(
            f"An interval needs {LEAST_DRAWS} draws or more, but there are {len(draws)}."
        )
    n = len(points)
    rows = Reader().batches(draws, n, assumed.sum()).rows
    terms = points * np.divide(1 / n, assumed, out=np.zeros(n), where=assumed > 0)[:, None]
    counts = csr_array(
        (np.ones(rows.size), rows.ravel(), rows.shape[1] * np.arange(len(rows) + 1)),
        (len(rows), n + 1),
    )
    errors = counts[:, :n] @ terms - points.mean(axis=0)
    squares, bias = (errors**2).sum(axis=1), float(np.linalg.norm(errors.mean(axis=0)))
    mean, margin = squares.mean(), Z * squares.std(ddof=1) / np.sqrt(len(rows))
    noise = Z * np.sqrt(errors.var(axis=0, ddof=1).sum() / len(rows))
    note = f"mean squared error; the bias has norm {bias:.2g} ± {noise:.1g}"
    interval, bias_interval = (
        (max(mean - margin, 0), mean + margin),
        (max(bias - noise, 0), bias + noise),
    )
    return Row(
        name, float(mean), interval=interval, bias=bias, bias_interval=bias_interval, note=note
    )
