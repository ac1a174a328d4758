"""The parts of an epoch that are tested apart. An epoch's rows are in order of rank, then step."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from batchproof.oracle.values import Indices

from .check import View
from .observations import Batches


def _full(epochs: Batches) -> Batches:
    """Each epoch as the mean of its batches, less any that is short because the items ran out."""
    assert epochs.units is not None
    kept = np.ones(len(epochs), dtype=bool) if epochs.is_short is None else ~epochs.is_short
    _, units, lengths = np.unique(epochs.units[kept], return_inverse=True, return_counts=True)
    return replace(epochs.only(kept), units=units, masses=1 / lengths[units])


def _place(name: str, step: Callable[[Indices], Indices]) -> View:
    def select(full: Batches) -> Batches:
        assert full.units is not None
        lengths = np.bincount(full.units)
        return full.only(lengths.cumsum() - lengths + np.minimum(step(lengths), lengths - 1))

    return View(f"{name} batch of an epoch", select, within=FULL_BATCHES, unit="epochs")


FULL_BATCHES = View("", _full, unit="epochs")
EACH_BATCH = View("", lambda full: full.only(slice(None)), within=FULL_BATCHES)
PLACES = [
    _place("the first", np.zeros_like),
    _place("the second", np.ones_like),
    _place("the middle", lambda lengths: lengths // 2),
    _place("the last full", lambda lengths: lengths - 1),
]
