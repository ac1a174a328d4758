"""Hypothesis strategies for the inputs of samplers. They favour the cases that break them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from hypothesis import strategies as st

from batchproof import catalog
from batchproof.impls import Design, Table
from batchproof.kinds.names import lookup
from batchproof.oracle.values import Floats


@st.composite
def weights(
    draw: st.DrawFn, /, *, min_n: int = 1, max_n: int = 7, decades: int = 9, zeros: bool = True
) -> Floats:
    """Weights with zeros, ties and near ties, up to 10^decades apart. At least one is positive."""
    powers = st.integers(-decades // 2, decades // 2).map(lambda power: 10.0**power)
    value = st.integers(1, 6).map(float) | st.floats(0.1, 10) | powers
    pool = draw(st.lists(value, min_size=1, max_size=max_n))
    nudged = st.sampled_from(pool).map(lambda tie: float(np.nextafter(tie, np.inf)))
    entry = st.sampled_from(pool) | value | nudged | st.just(0.0 if zeros else 1.0)
    n = draw(st.integers(min_n, max_n))
    return np.array(draw(st.lists(entry, min_size=n, max_size=n).filter(any)))


@st.composite
def weights_and_sizes(
    draw: st.DrawFn, /, *, repeats: bool = False, **options: Any
) -> tuple[Floats, int]:
    """Weights, and a batch size that they allow. The options are those of `weights`."""
    values = draw(weights(**options))
    return values, draw(st.integers(1, 5 if repeats else int(np.count_nonzero(values))))


@st.composite
def vectors(draw: st.DrawFn, n: int, *, max_dim: int = 3) -> Floats:
    """n rows of small whole numbers, with zero rows and duplicates."""
    dim = draw(st.integers(1, max_dim))
    row = st.lists(st.integers(-3, 3), min_size=dim, max_size=dim)
    rows = row | st.sampled_from([[0] * dim, draw(row)])
    return np.array(draw(st.lists(rows, min_size=n, max_size=n)), dtype=np.float64)


@st.composite
def kernels(draw: st.DrawFn, /, *, min_n: int = 1, max_n: int = 6) -> Floats:
    """Positive semidefinite kernels of any rank but 0, whose entries are exact in float64."""
    n = draw(st.integers(min_n, max_n))
    features = draw(vectors(n, max_dim=n + 1).filter(np.any))
    return features @ features.T + draw(st.sampled_from([0, 0, 1])) * np.eye(n)


@st.composite
def inputs(draw: st.DrawFn, /, law: str, **options: Any) -> tuple[Floats, int]:
    """(weights, k) for the named law. Options go to `weights`, or for sizes to `kernels`."""
    entry = lookup(law)
    sizes = {name: options[name] for name in options.keys() & {"min_n", "max_n"}}
    if entry.given == "kernel":
        kernel = draw(kernels(**sizes))
        return kernel, draw(st.integers(1, int(np.linalg.matrix_rank(kernel))))
    if entry.given == "matrix":
        n = draw(st.integers(sizes.get("min_n", 1), sizes.get("max_n", 6)))
        columns = draw(vectors(n, max_dim=min(n, 3)).filter(np.any))
        if np.linalg.matrix_rank(columns) < columns.shape[1]:
            columns = columns[:, [abs(columns).sum(axis=0).argmax()]]
        return columns.T, draw(st.integers(columns.shape[1], n))
    values, k = draw(weights_and_sizes(repeats=bool(entry.repeats), **options))
    return (np.ones(len(values)) if entry.given == "ones" else values), k


@st.composite
def tables(
    draw: st.DrawFn, /, *, max_n: int = 5, repeats: bool = False, fixed: bool = True
) -> Table:
    """Arbitrary laws on a few batches, of one size if `fixed`."""
    n = draw(st.integers(1, max_n))
    k = draw(st.integers(1, 4 if repeats else n))
    batch = st.lists(st.integers(0, n - 1), min_size=k * fixed, max_size=k, unique=not repeats)
    batches = draw(st.lists(batch, min_size=1, max_size=8).filter(any))
    masses = np.array([draw(st.integers(1, 9)) for _ in batches])
    return Table(batches, masses / masses.sum(), n)


@st.composite
def designs(draw: st.DrawFn, /, laws: Iterable[str] | None = None, **options: Any) -> Design:
    """Designs of the named laws, by default of all. The options are those of `inputs`."""
    name = draw(st.sampled_from(list(laws or (entry.name for entry in catalog.DESIGNS))))
    design = lookup(name).build(*draw(inputs(name, **options)))
    assert isinstance(design, Design), f"{name} is a family of laws, not a design"
    return design


@st.composite
def boxes(
    draw: st.DrawFn, *, min_n: int = 1, max_n: int = 6, infinite: bool = True
) -> tuple[Floats, Floats, Floats]:
    """(lower, upper, smoothness) for safe sampling, with zero, tight and infinite bounds.

    Each smoothness constant is a square, so that the exact answer is rational.
    """
    n = draw(st.integers(min_n, max_n))

    def entries(choices: list[float]) -> Floats:
        return np.array(draw(st.lists(st.sampled_from(choices), min_size=n, max_size=n)), float)

    lower = entries([0, 0, 0.5, 1, 2, 3, 7, 20])
    upper = lower + entries([0, 0.25, 1, 2, 5, np.inf if infinite else 50])
    upper[0] += not upper.any()
    return lower, upper, entries([1, 1, 0.25, 4, 9, 25])
