"""The oracle's answers about a law. Each visits every outcome.

All take the same options. `exact=True` gives Fractions or SymPy expressions, and the default is
float64. `limit` is the most outcomes to visit. The float64 work runs on `threads`, by default one
for each core, or on an `executor`. How many there are of either never changes the answer.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from . import dispatch, inputs, laws, plain
from .arithmetic import exactly, floats
from .errors import InputError
from .progress import tracked
from .sums import normalised
from .values import Accuracy, Array, Distribution, Moments, Number

if TYPE_CHECKING:
    from .compiled.job import Job


def moments(
    law: laws.Law,
    *,
    exact: bool = False,
    limit: float | None = None,
    threads: int | None = None,
    executor: Any = None,
    device: str = "cpu",
) -> Moments:
    """E[c_i] and E[c_i c_j]. device="gpu" runs the product laws and the k-DPP in Triton."""
    _admit(law, exact, limit)
    inputs.matrix_side(law.n)
    if device != "cpu" and (exact or device not in ("gpu", "cuda")):
        raise InputError(f'device is {device!r}, but must be "cpu" or, for float64, "gpu".')
    if exact or (isinstance(law, laws.ListedLaw) and device == "cpu"):
        found = plain.moments(_masses(law, exact), law.n)
        return found if exact else Moments(floats(found.first), floats(found.second))
    return dispatch.added(law, "sums", (), threads, executor, device).moments()


def distribution(
    law: laws.Law,
    *,
    exact: bool = False,
    limit: float | None = None,
    threads: int | None = None,
    executor: Any = None,
) -> Distribution:
    """Every outcome with its probability, zeros included."""
    _admit(law, exact, limit, laws.STORED_LIMIT)
    if exact or isinstance(law, laws.ListedLaw):
        return plain.distribution(_masses(law, exact))
    parts = dispatch.added(law, "listing", (), threads, executor)
    blocks, masses = [rows for rows, _ in parts], np.concatenate([mass for _, mass in parts])
    batches = [row for rows in blocks for row in rows] if law.k is None else np.vstack(blocks)
    return Distribution(batches, normalised(masses, masses.sum()))


def accuracy(
    law: laws.Law,
    vectors: Any,
    *,
    inclusion: Any = None,
    exact: bool = False,
    limit: float | None = None,
    threads: int | None = None,
    executor: Any = None,
) -> Accuracy:
    """The bias and variance of (1/n) Σ c_i x_i / inclusion[i] as an estimate of the mean vector.

    `inclusion` is what the estimate assumes, by default the law's own. An item of inclusion 0 adds
    nothing to the estimate. The variance is taken about the true mean, so it includes any bias.
    """
    _admit(law, exact, limit)
    convert = exactly if exact else floats
    points = convert(inputs.vectors(vectors, law.n))
    first = moments(law, exact=exact, limit=limit, threads=threads, executor=executor).first
    assumed = first if inclusion is None else convert(inputs.weights(inclusion, "inclusion"))
    if len(assumed) != law.n:
        raise InputError(f"inclusion has {len(assumed)} entries, but the law has {law.n} items.")
    terms, mean, seen = 0 * points, points.sum(axis=0) / law.n, assumed != 0
    terms[seen] = points[seen] / assumed[seen, None] / law.n
    if exact or isinstance(law, laws.ListedLaw):
        spread = plain.squared_distance(_masses(law, exact), terms, mean)
    else:
        total, weighted = dispatch.added(law, "squared_distances", (terms, mean), threads, executor)
        spread = float(normalised(weighted, total))
    return Accuracy(bias=first @ terms - mean, variance=spread)


def variance(law: laws.Law, vectors: Any, **options: Any) -> Number:
    """E‖estimate − mean‖², summed over the outcomes. Takes the options of `accuracy`."""
    return accuracy(law, vectors, **options).variance


def bias(law: laws.Law, vectors: Any, **options: Any) -> Array:
    """E[estimate] − mean. Takes the options of `accuracy`."""
    return accuracy(law, vectors, **options).bias


def job(law: laws.Law, *, limit: float | None = None) -> Job:
    """The float64 enumeration as separate ranges: `job.sums(r)` for each r of `job.ranges()`."""
    _admit(law, False, limit)
    return dispatch.job_for(law, "cpu")


def _admit(law: laws.Law, exact: bool, limit: float | None, most: float = np.inf) -> None:
    if not isinstance(law, laws.Law):
        raise InputError(
            f"The oracle takes a law, not {type(law).__name__}. "
            "Pass design.law, or FunctionLaw(mass, n, k) for a function of the outcome."
        )
    if limit is None:
        limit = min(most, laws.PYTHON_LIMIT if exact else law.limit)
    inputs.outcome_count(law.count(), limit)


def _masses(law: laws.Law, exact: bool) -> plain.Masses:
    for outcome in tracked(law.outcomes(), law.count(), "Enumerating"):
        yield outcome, law.mass(outcome) if exact else float(law.mass(outcome))
