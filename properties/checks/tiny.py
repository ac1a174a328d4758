"""Small inputs for the checks, and plain references to hold them against."""

from dataclasses import replace

import numpy as np
import pytest

from batchproof.checks.betting import Tally
from batchproof.checks.observations import Batches
from batchproof.findings import Fault
from batchproof.kinds.epochs.checks.epochs import EpochBatches, Occasion

SHOWN = np.log(1e6)  # log evidence that a right sampler reaches once in a million runs
SURE = np.log(100)  # that of a pass, which is 99% sure
seeds = pytest.mark.parametrize("seed", range(3))


def close(expected, rel=1e-9):
    return pytest.approx(np.array(expected, dtype=float), rel=rel, abs=1e-10)


def batches(lists, n, **more):
    width = max(map(len, lists))
    rows = [[*batch, *[n] * (width - len(batch))] for batch in lists]
    return Batches(np.array(rows, dtype=np.int64).reshape(len(lists), width), n, **more)


def law(lists, n, chances):
    """One observation that stands for a whole law."""
    return batches(lists, n, units=np.zeros(len(lists), int), masses=np.array(chances, float))


def in_units(lists, n, lengths):
    """Observations that are each the mean of so many batches."""
    units = np.arange(len(lengths)).repeat(lengths)
    return batches(lists, n, units=units, masses=1 / np.array(lengths)[units])


def epochs(steps, n, occasions=None, k=0):
    """steps[epoch][rank] is a list of batches."""
    lengths = np.array([[len(rank) for rank in epoch] for epoch in steps])
    lists = [batch for epoch in steps for rank in epoch for batch in rank]
    made = EpochBatches(
        batches(lists, n).rows if lists else np.zeros((0, 1), int),
        n,
        units=np.arange(len(steps)).repeat(lengths.sum(axis=1)),
        lengths=lengths,
        occasions=occasions or [Occasion(number) for number in range(len(steps))],
    )
    return replace(made, is_short=made.is_last & (made.sizes < k))


def dealt(order, k, ranks=1):
    """One epoch: the order is dealt to the ranks, and each cuts its shard into batches."""
    shards = [list(order[rank::ranks]) for rank in range(ranks)]
    return [[shard[at : at + k] for at in range(0, len(shard), k)] for shard in shards]


def random_lists(rng, count, n, k, repeats=False, ragged=False):
    sizes = rng.integers(k + 1, size=count) if ragged else [k] * count
    return [rng.choice(n, size, replace=repeats).tolist() for size in sizes]


def counts(lists, n):
    return np.array([[list(batch).count(item) for item in range(n)] for batch in lists], float)


def tally(values, max_count):
    """Of a matrix with a row for each draw and a column for each quantity."""
    values = np.array(values, dtype=float).reshape(len(values), -1)
    ones = np.ones(values.shape[1])
    return Tally(len(values) * ones, values.sum(axis=0), (values**2).sum(axis=0), max_count * ones)


def every_count(draws, max_count=1.0):
    """A quantity for each number of draws that could be `max_count`, where the rest are 0."""
    hits, ones = np.arange(draws + 1.0), np.ones(draws + 1)
    return Tally(draws * ones, max_count * hits, max_count**2 * hits, max_count * ones)


def both_ways(of, at_most, at_least):
    """The bets for too much and for too little, which have half of the stake each."""
    return np.maximum(of.against_at_most(at_most), of.against_at_least(at_least)) - np.log(2)


def fed(check, *chunks):
    for chunk in chunks:
        check.add(chunk)
    return check


def strongest(check):
    """What the check says, once its evidence would fail a sampler."""
    evidence = check.evidence()
    assert evidence.max() - np.log(len(evidence)) > SHOWN
    return check.finding(int(evidence.argmax()))


def is_quiet(check):
    evidence = check.evidence()
    return evidence.max() - np.log(len(evidence)) < SHOWN


def fault(call, *arguments):
    with pytest.raises(Fault) as caught:
        call(*arguments)
    return caught.value.finding
