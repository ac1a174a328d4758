"""What the filters of a token sampler keep, by their definition.

A token that is tied with a cut, or within float32's rounding of one, may be kept or not. So a row
of logits has several right sets of tokens, and a sampler's law is the softmax over one of them.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, combinations
from typing import NamedTuple

ORDER = ("temperature", "top_k", "top_p", "min_p")
SCORE_ROUNDING = 2.0**-21  # relative: a few float32 operations on a logit


class Filters(NamedTuple):
    """Each is off by default."""

    temperature: float = 1.0
    top_k: int = 0
    top_p: float = 1.0
    min_p: float = 0.0


def mass_rounding(vocabulary: int) -> float:
    """Of a running sum of chances in float32."""
    return 1e-6 + vocabulary * 2.0**-24


def score_rounding(score: float) -> float:
    return SCORE_ROUNDING * max(abs(score), 1)


def kept_sets(
    logits: Sequence[float], filters: Filters, order: Sequence[str] = ORDER
) -> set[frozenset[int]]:
    """Every right one. Each filter acts on the normalised result of the one before."""
    scores = dict(enumerate(logits))
    sets = {frozenset(token for token in scores if scores[token] > -math.inf)}
    for name in order:
        if name == "temperature":
            scores = {token: score / filters.temperature for token, score in scores.items()}
        elif getattr(filters, name) != Filters._field_defaults[name]:
            sets = {after for kept in sets for after in _filtered(kept, scores, name, filters)}
    return sets


def _filtered(
    kept: frozenset[int], scores: dict[int, float], name: str, filters: Filters
) -> Iterator[frozenset[int]]:
    ranked = sorted((scores[token] for token in kept), reverse=True)
    fewest, most = (_count(ranked, name, filters, len(scores), side) for side in (-1, 1))
    left_out = ranked[fewest] if fewest < len(ranked) else -math.inf
    last = ranked[min(most, len(ranked)) - 1]
    sure = {one for one in kept if scores[one] - score_rounding(scores[one]) > left_out}
    open_ = [one for one in kept - sure if scores[one] + score_rounding(scores[one]) >= last]
    for size in range(0 if sure else 1, len(open_) + 1):
        yield from (frozenset(sure).union(some) for some in combinations(open_, size))


def _count(ranked: list[float], name: str, filters: Filters, vocabulary: int, side: int) -> int:
    """How many of the likeliest tokens a filter keeps, where rounding falls to this side."""
    if name == "top_k":
        return filters.top_k
    if name == "min_p":
        cut = ranked[0] + math.log(filters.min_p)
        cut -= side * (score_rounding(ranked[0]) + score_rounding(cut))
        return max(sum(score >= cut for score in ranked), 1)
    weights = [math.exp(score - ranked[0]) for score in ranked]
    wanted = (filters.top_p + side * mass_rounding(vocabulary)) * math.fsum(weights)
    return 1 + sum(mass < wanted for mass in accumulate(weights))
