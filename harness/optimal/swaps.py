"""Balanced rows at any size: deal each item's copies into rows, then swap like items between them.

This is anticlustering (Papenberg and Klau 2021) with two changes. Only near neighbours are tried,
since other swaps seldom help once the rows are nearly balanced. And early rounds allow a slight
loss, as in simulated annealing. No swap changes an inclusion.
"""

from typing import NamedTuple

import numpy as np

from batchproof.oracle.parallel import cores, on_threads
from batchproof.oracle.progress import tracked
from batchproof.oracle.values import Floats, Indices

from . import kernels
from .inclusions import chosen, is_one_epoch
from .kernels import BLOCK, Singles
from .layers import layered

SHARD = 200_000  # slots, within which items are swapped. Shards are the work of one thread each.
HEAT = 0.025  # the loss that is allowed at first, over a row's mean squared error
SLOW = 100  # rounds. Fewer have no time to cool from that, and start lower.
COLD = 0.1  # the share of the rounds, at the end, in which none is allowed
LEAST_SLOTS = 8000
RUN = 16  # rows that go to one shard, since as they are dealt they hold the same items
AFTERWARDS = 3  # rounds, in shards that are cut anew
LEAF = BLOCK // 4
CHUNK = 1 << 20  # numbers that are held in float64 at a time


class Rows(NamedTuple):
    batches: Indices
    probabilities: Floats


def balanced(points: Floats, k: int, inclusion: Floats | None, rng: np.random.Generator) -> Rows:
    copies, rounds = _effort(*points.shape)
    if inclusion is None:
        inclusion, rows = chosen(points, k, copies, rng)
    else:
        copies = 1 if is_one_epoch(inclusion, k) else round(copies)
        rows = copies * np.count_nonzero(inclusion) / k
    terms = _terms(points, inclusion)
    squares = np.einsum("ij,ij->i", terms, terms).astype(float)
    loads = squares / (inclusion @ squares or 1)
    layers, rest = layered(inclusion, k, rows, terms, loads)
    order = _by_likeness(terms, np.arange(len(terms)), 2, rng)
    tables = [layer.dealt(order) for layer in layers]
    efforts = [round(rounds * np.sqrt(layer.load(loads))) for layer in layers]
    jobs = list(zip(tables, efforts, strict=True))
    _anneal([(piece, own) for table, own in jobs for piece in _cut(table, RUN)], terms, rng)
    # The rows of one shard share an error, which only rows of other shards can cancel.
    jobs = [(table, min(own, AFTERWARDS)) for table, own in jobs if table.size > SHARD]
    _anneal([(piece, own) for table, own in jobs for piece in _cut(table, 1)], terms, rng)
    parts = [Rows(table, layer.chances) for table, layer in zip(tables, layers, strict=True)]
    parts += [Rows(*rest.rows(order, k))] if rest else []
    return Rows(*map(np.concatenate, zip(*parts, strict=True)))


def _anneal(jobs: list[tuple[Indices, int]], terms: Singles, rng: np.random.Generator) -> None:
    """Improve each table in place, for its number of rounds."""
    shards = [Shard(table, terms, rounds, *rng.spawn(1)) for table, rounds in jobs if rounds]
    most = max((shard.rounds for shard in shards), default=0)
    for _ in tracked(range(most), most, "Balancing the batches"):
        list(on_threads(Shard.improve, [one for one in shards if one.is_open], cores()))
    for shard in shards:
        shard.write_back()


def _cut(table: Indices, run: int) -> list[Indices]:
    """Views of the table, which is reordered so that each has short runs of rows from all over."""
    count = min(-(-table.size // SHARD), -(-len(table) // RUN))
    table[:] = table[np.argsort(np.arange(len(table)) // run % count, kind="stable")]
    return np.array_split(table, count)


def _effort(n: int, dim: int) -> tuple[float, int]:
    """The copies of an average item, and the rounds. Both are more where that is cheap."""
    passes = np.clip(1e9 / (n * (dim + BLOCK)), 60, 700)
    copies = 0.88 * passes**0.3
    return max(copies, LEAST_SLOTS / n), round(passes / copies)


def _terms(points: Floats, inclusion: Floats) -> Singles:
    """x_i / π_i about their mean, at most 1 in size. It is 0 for an item that never varies."""
    is_free = (inclusion > 0) & (inclusion < 1)
    scales = np.divide(1, inclusion, out=np.zeros(len(points)), where=is_free)
    centre = np.einsum("i,ij->j", is_free * 1.0, points) / (inclusion[is_free].sum() or 1)
    chunks = np.array_split(np.arange(len(points)), min(points.size // CHUNK + 1, len(points)))

    def centred(chunk: Indices) -> Floats:
        return (points[chunk] * scales[chunk, None] - centre) * is_free[chunk, None]

    unit = max(abs(centred(chunk)).max() for chunk in chunks) or 1
    terms = np.empty(points.shape, dtype=np.float32)
    for chunk in chunks:
        terms[chunk] = centred(chunk) / unit
    return terms


def _by_likeness(terms: Singles, order: Indices, leaf: int, rng: np.random.Generator) -> Indices:
    is_cut = np.zeros(len(order) + 1, dtype=bool)
    kernels.order_by_likeness(terms, order, leaf, rng.random(2 * len(order)), is_cut)
    return order


class Shard:
    """Some rows of a table, with their own copy of the terms and their own randomness."""

    def __init__(self, table: Indices, terms: Singles, rounds: int, rng: np.random.Generator):
        self.table, self.rounds, self.rng, self.done = table, rounds, rng, 0
        self.items, copies = np.unique_counts(table)
        self.starts = np.append(0, copies.cumsum())
        self.rows = table.argsort(axis=None, kind="stable") // table.shape[1]
        self.terms, dim = terms[self.items], terms.shape[1]
        self.terms -= np.einsum("i,ij->j", (copies / table.size).astype(np.float32), self.terms)
        self.order = np.flatnonzero(copies < len(table))  # an item in every row cannot move
        self.errors = np.empty((len(table), dim), dtype=np.float32)

    @property
    def is_open(self) -> bool:
        return self.done < self.rounds

    def improve(self) -> None:
        """One round, in which each item meets some of its neighbours."""
        state = self.terms, self.starts, self.rows, self.errors
        rng, dim = self.rng, self.terms.shape[1]
        warmth = min(self.rounds / SLOW, 1) * max(1 - self.done / self.rounds / (1 - COLD), 0)
        heat = HEAT * warmth * kernels.add_up(*state)
        # Halfway through an order's life, its blocks shift by half and have new neighbours.
        if is_new := self.done % 2 == 0:
            _by_likeness(self.terms, self.order, LEAF, rng)
        shift = 0 if is_new else BLOCK // 2
        allowances = heat * rng.standard_exponential(len(self.items))
        lists = np.empty((2, self.table.size), dtype=np.int64)
        block, rests = np.zeros((BLOCK, dim), np.float32), np.empty((2, dim), np.float32)
        products, costs = np.empty((2, BLOCK), np.float32), np.empty((BLOCK, BLOCK), np.float32)
        scratch = rests, products, costs, np.zeros((BLOCK, BLOCK), np.int32)
        kernels.sweep(*state, self.order, shift, allowances, lists, block, scratch)
        self.done += 1

    def write_back(self) -> None:
        items = self.items.repeat(np.diff(self.starts))
        self.table[:] = items[self.rows.argsort(kind="stable")].reshape(self.table.shape)
