"""What the filters of a token sampler keep, by one sort.

Every right set lies between two runs of the likeliest tokens. More tokens before a filter never
leave fewer after it, so it is enough to follow the shortest run and the longest.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from batchproof.oracle.tokens import SCORE_ROUNDING, Filters, mass_rounding, score_rounding
from batchproof.oracle.values import Array, Floats, Indices


class Filtered(NamedTuple):
    tokens: Indices  # the likeliest first. A token's place here is its rank.
    weights: Floats  # by rank, at the temperature
    sure: int  # so many must be kept
    cuts: dict[str, int]  # so many may be kept after the mask, and after each filter

    @property
    def possible(self) -> int:
        return min(self.cuts.values())


def filtered(logits: Array, filters: Filters, order: Sequence[str]) -> Filtered:
    tokens = np.argsort(-logits, kind="stable")
    sure = possible = int(np.count_nonzero(logits > -np.inf))
    scores, cuts = logits[tokens[:sure]].astype(np.float64), {"mask": possible}
    for name in order:
        if name == "temperature":
            scores = scores / filters.temperature
        elif getattr(filters, name) != Filters._field_defaults[name]:
            fewest = _count(scores[: max(sure, 1)], name, filters, len(logits), side=-1)
            most = _count(scores[:possible], name, filters, len(logits), side=1)
            rounding = SCORE_ROUNDING * np.maximum(abs(scores), 1)
            if fewest < possible:
                sure = min(sure, int(np.count_nonzero(scores - rounding > scores[fewest])))
            if most < possible:
                possible = min(
                    possible, int(np.count_nonzero(scores + rounding >= scores[most - 1]))
                )
            cuts[name] = possible
    return Filtered(tokens, np.exp(scores - scores[0]), max(sure, int(possible == 1)), cuts)


def _count(scores: Floats, name: str, filters: Filters, vocabulary: int, side: int) -> int:
    if name == "top_k":
        return filters.top_k
    if name == "min_p":
        cut = scores[0] + np.log(filters.min_p)
        cut -= side * (score_rounding(scores[0]) + score_rounding(cut))
        return max(int(np.count_nonzero(scores >= cut)), 1)
    masses = np.exp(scores - scores[0]).cumsum()
    wanted = (filters.top_p + side * mass_rounding(vocabulary)) * masses[-1]
    return 1 + int(np.searchsorted(masses, wanted))
