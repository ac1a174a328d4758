"""The claim that a stream blends its sources in given shares."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from batchproof.claims.claim import Claim
from batchproof.claims.entry import Entry
from batchproof.oracle import InputError, inputs
from batchproof.oracle.arithmetic import floats
from batchproof.oracle.values import Floats

from .claims import alike


class Mixture:
    """On each rank and over every stretch, each source has its share. Ranks do not copy each other.

    sources: a label for each item.
    shares:  each label's share. They are scaled to sum to 1.
    sizes:   a number for each item, such as its tokens, if the shares are of the sum of those.
    """

    def __init__(self, sources: Any, shares: Mapping[Any, float], sizes: Any = None) -> None:
        if np.ndim(sources) != 1 or not isinstance(shares, Mapping):
            raise InputError(
                "Mixture takes a label for each item, and a dictionary of their shares."
            )
        labels, sources = np.unique(inputs.as_labels(sources, len(sources)), return_inverse=True)
        self.sources = sources.astype(np.min_scalar_type(len(labels)))  # to stay in the cache
        self.labels: list[Any] = labels.tolist()
        stated = {str(label): share for label, share in shares.items()}
        names = list(map(str, self.labels))
        if missing := [name for name in names if name not in stated]:
            raise InputError(f"shares has none for {missing[0]!r}. Give it one, which may be 0.")
        if empty := [name for name in stated if name not in names and stated[name]]:
            raise InputError(f"No item has the source {empty[0]!r}. Check its spelling.")
        values = _amounts([stated[name] for name in names], "shares", len(names))
        self.shares = values / values.sum()
        n = len(self.sources)
        self.sizes = np.ones(n) if sizes is None else _amounts(sizes, "sizes", n)

    @property
    def entry(self) -> Blend:
        return Blend("Mixture", self._claim, "ones", repeats=True, is_traced=False, mixture=self)

    def _claim(self, weights: Floats, k: int) -> Claim:
        if len(weights) != len(self.sources):
            raise InputError(
                f"There are {len(weights):,} items, but the mixture labels {len(self.sources):,}. "
                "Leave out weights= and inputs=."
            )
        return alike(weights, k)


@dataclass(frozen=True, kw_only=True)
class Blend(Entry):
    mixture: Mixture

    def require_batches(self) -> None:
        raise InputError(
            "A Mixture is a claim about a stream. Give a loader, or Epochs(build), where "
            "build(weights, k, rng) gives an iterable of batches."
        )

    def require_groups(self) -> None:
        raise InputError("A Mixture's sources are its groups. Leave out groups=.")


def _amounts(values: Any, name: str, count: int) -> Floats:
    amounts = floats(inputs.finite(values, name, 1))
    if len(amounts) != count or amounts.min() < 0 or not amounts.any():
        raise InputError(f"{name} must be {count:,} numbers from 0 up, and not all 0.")
    return amounts
