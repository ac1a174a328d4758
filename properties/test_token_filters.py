"""The quick form of the token filters, against every set that their definition allows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from batchproof.impls.tokens import filtered
from batchproof.oracle.tokens import ORDER, Filters, kept_sets

LOGITS = st.lists(
    st.sampled_from([-np.inf, -8, -1, -0.5, 0, 0, 0.25, 1, 3]), min_size=1, max_size=7
).filter(lambda row: max(row) > -np.inf)
FILTERS = st.builds(
    Filters,
    temperature=st.sampled_from([1, 0.25, 0.7, 3]),
    top_k=st.integers(0, 8),
    top_p=st.sampled_from([1, 0.01, 0.25, 0.5, 0.75, 0.9]),
    min_p=st.sampled_from([0, 0.05, np.exp(-1), 0.5, 1]),
)


@given(st.lists(st.tuples(LOGITS, FILTERS, st.permutations(ORDER)), min_size=10, max_size=10))
def test_sure_tokens_are_in_every_right_set_and_possible_ones_in_some(cases):
    for logits, filters, order in cases:
        quick, sets = filtered(np.array(logits), filters, order), kept_sets(logits, filters, order)
        assert set(quick.tokens[: quick.sure]) == frozenset.intersection(*sets)
        assert set(quick.tokens[: quick.possible]) == frozenset.union(*sets)
        chances = np.exp((np.sort(logits)[::-1] - max(logits)) / filters.temperature)
        assert quick.weights == pytest.approx(chances[: len(quick.weights)])


@pytest.mark.parametrize(
    ("filters", "order", "sets"),
    [
        (Filters(top_p=0.9), ORDER, [{0, 2, 3}, {0, 1, 2, 3}]),  # reached, but for rounding
        (Filters(top_p=0.75), ORDER, [{0, 2, 3}]),
        (Filters(top_k=3, top_p=0.75), ORDER, [{0, 3}]),  # 7 of 9
        (Filters(top_k=3, top_p=0.75), ORDER[::-1], [{0, 2, 3}]),
        (Filters(temperature=0.5, min_p=0.3), ORDER, [{0, 3}]),
        (Filters(temperature=0.5, min_p=0.3), ORDER[::-1], [{0, 2, 3}]),
    ],
)
def test_the_definition_on_weights_4_1_2_3(filters, order, sets):
    assert kept_sets(np.log([4, 1, 2, 3]).tolist(), filters, order) == set(map(frozenset, sets))
