"""The bets on a mixture's shares, against their definition."""

from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit, logit

from batchproof.kinds.epochs.checks.shares import SHIFTS, OfRank

shares = st.floats(0.01, 0.99)
steps = st.lists(st.tuples(st.floats(0, 0.5), st.floats(0, 0.5)), min_size=1, max_size=12)


@given(shares, steps, st.integers(1, 12))
def test_the_evidence_is_that_of_the_best_stretch_however_it_is_fed(share, amounts, chunk):
    amounts, bets = np.array(amounts), OfRank(np.array([share, 1 - share]), allow=0)
    for start in range(0, len(amounts), chunk):
        bets.add(amounts[start : start + chunk])
    rivals = expit(logit(share) + SHIFTS)

    def evidence(start, end):
        own, others = amounts[start:end].sum(axis=0)
        gain = own * np.log(rivals / share) + others * np.log((1 - rivals) / (1 - share))
        return gain - np.log((start + 1) * (start + 2))

    ends = range(1, len(amounts) + 1)
    best = np.max([evidence(start, end) for end in ends for start in range(end)], axis=0)
    assert_allclose(bets.best[0], best, atol=1e-9)
    for rival, (start, end) in enumerate(zip(bets.start[0, 0], bets.end[0, 0], strict=True)):
        assert_allclose(evidence(int(start), int(end))[rival], best[rival], atol=1e-9)


@given(shares)
def test_whole_batches_win_no_more_than_is_staked(share):
    """Over every stream of four batches, by its probability."""
    mean = 0
    for sources in product([0, 1], repeat=4):
        bets = OfRank(np.array([share, 1 - share]), allow=0)
        bets.add(np.eye(2)[list(sources)])
        mean += np.prod(np.array([share, 1 - share])[list(sources)]) * np.exp(bets.wealth)
    assert_allclose(mean, 1)
