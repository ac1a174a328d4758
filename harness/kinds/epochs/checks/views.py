"""The parts of an epoch that are tested apart. An epoch's rows are in order of rank, then step."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from batchproof.checks.check import View
from batchproof.checks.observations import Batches
from batchproof.oracle.values import Array, Indices

from .epochs import EpochBatches


def _as_means(epochs: Batches, kept: Array) -> Batches:
    """Each epoch as the mean of the batches that are kept."""
    assert epochs.units is not None
    _, units, lengths = np.unique(epochs.units[kept], return_inverse=True, return_counts=True)
    return replace(epochs.only(kept), units=units, masses=1 / lengths[units])


def _full(epochs: Batches) -> Batches:
    """Without the batches that are short because the items ran out."""
    assert epochs.is_short is not None
    return _as_means(epochs, ~epochs.is_short)


def _some(full: Batches, most: int) -> Array:
    """About so many batches of each epoch, evenly apart, from a place that moves on each time."""
    assert full.units is not None
    strides = (-(-np.bincount(full.units) // most))[full.units]
    steps = np.arange(len(full)) - np.searchsorted(full.units, full.units)
    return steps % strides == full.units % strides


def _place(name: str, step: Callable[[Indices], Indices]) -> View:
    def select(full: Batches) -> Batches:
        assert full.units is not None
        lengths = np.bincount(full.units)
        return full.only(lengths.cumsum() - lengths + np.minimum(step(lengths), lengths - 1))

    return View(f"{name} batch of an epoch", select, within=FULL_BATCHES, unit="epochs")


class RankView(View):
    """The batches of one rank."""


@cache
def of_rank(rank: int) -> View:
    def select(epochs: Batches) -> Batches:
        assert isinstance(epochs, EpochBatches)
        assert epochs.is_short is not None
        return _as_means(epochs, ~epochs.is_short & (epochs.ranks == rank))

    return RankView(f"the batches of rank {rank}", select, unit="epochs")


FULL_BATCHES = View("", _full, unit="epochs")
EACH_BATCH = View("", lambda full: full.only(slice(None)), within=FULL_BATCHES)
# A few batches say as much of a batch's shape as all do, for far less work.
SPREAD_BATCHES = View("", lambda full: _as_means(full, _some(full, 4)), FULL_BATCHES, "epochs")
SOME_BATCHES = View("", lambda full: full.only(_some(full, 16)), within=FULL_BATCHES)
PLACES = [
    _place("the first", np.zeros_like),
    _place("the second", np.ones_like),
    _place("the middle", lambda lengths: lengths // 2),
    _place("the last full", lambda lengths: lengths - 1),
]
