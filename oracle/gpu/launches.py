"""The sums over whole runs of outcomes: launching the kernel, and multiplying what it writes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from batchproof.oracle.compiled import masses
from batchproof.oracle.compiled.space import Space
from batchproof.oracle.sums import Sums

from .kernel import sum_runs

WARPS = 1  # with more, every sum over lanes would pass through shared memory and barriers
SLAB = 1024  # lanes in one matrix product. A single product over all would use few of the cores
CELLS = 1 << 27  # the most in any tensor: 1 GiB, and far from overflowing an int32 offset
SLOTS = 256  # copies of the tails' sums, so that few programs add to one address at once


@dataclass(frozen=True)
class Variant:
    """All that decides which compiled kernel a law gets."""

    k: int
    gap: int
    minors: bool
    copies: bool
    addends: bool

    @classmethod
    def of(cls, stratum: masses.Masses) -> Variant:
        return cls(
            stratum.space.k,
            stratum.space.gap,
            minors=isinstance(stratum, masses.Minors),
            copies=isinstance(stratum, masses.Multinomials),
            addends=isinstance(stratum, masses.Sampfords),
        )

    @property
    def lanes(self) -> int:
        """In one program: as many as fit in registers, since they share each sum over the warp."""
        if self.k <= 5:
            return 128
        return 64 if self.k <= 8 else 32

    def constants(self) -> dict[str, int]:
        sizes = {"P": self.k - 2, "GAP": self.gap, "LANES": self.lanes, "SLAB": SLAB}
        return sizes | {"MINORS": self.minors, "COPIES": self.copies, "ADDENDS": self.addends}


def whole_runs(stratum: masses.Masses, ranks: range, device: str) -> Sums:
    """The sums over ranks that cut no run. Nothing waits for the device until the last copy."""
    space, variant = stratum.space, Variant.of(stratum)
    n = space.n
    tables = [
        torch.tensor(np.ascontiguousarray(table), device=device) for table in _tables(stratum)
    ]
    second = torch.zeros(n, n, dtype=torch.float64, device=device)
    slots = min(SLOTS, CELLS // n**2)
    pairs = second.new_zeros(slots, n, n)
    height = n + 1 - space.gap  # in a multiset, one item can be in both the head and the tail
    launches = list(_launches(space, ranks, CELLS // (height * SLAB) * SLAB))
    scratch = second.new_empty(max(_slabs(heads) for _, heads in launches), height, SLAB)
    for lowest, heads in launches:
        # Spare lanes write zeros, so the last slab keeps nothing from the launch before.
        slabs = scratch[: _slabs(heads)]
        sum_runs[len(slabs) * SLAB // variant.lanes,](
            *tables, slabs, pairs, n, space.width, slots, lowest, heads.start, len(heads),
            **variant.constants(), num_warps=WARPS,
        )  # fmt: skip
        reach, floor = lowest + space.gap + 1, lowest + 2 * space.gap
        products = torch.bmm(slabs[:, reach:], slabs.mT).sum(0)
        # `second` is added to its transpose, which would count a pair within the head twice.
        second[floor:, :reach].add_(products[:, :reach])
        second[floor:, floor:].add_(products[:, reach:], alpha=0.5)
    in_tails = pairs.sum(0)
    second += in_tails
    whole = (second + second.T + torch.diag(in_tails.sum(0) + in_tails.sum(1))).cpu().numpy()
    return Sums(whole.sum() / space.k**2, whole.sum(axis=1) / space.k, whole)


def _slabs(heads: range) -> int:
    return -(-len(heads) // SLAB)


def _tables(stratum: masses.Masses) -> list[Any]:
    """From the CPU path's own tables, so that the two agree on the scale of a mass."""
    space, unused = stratum.space, np.zeros(1)
    if isinstance(stratum, masses.Multinomials):
        factors = np.outer(np.arange(space.k, 0, -1), stratum.shares)
    else:
        assert isinstance(stratum, masses.Products | masses.Minors)
        factors = stratum.factors
    low, high = np.triu_indices(space.width)
    tails = np.zeros((space.n, space.n))
    tails[high + space.gap, low] = tails[low, high + space.gap] = factors[0, low] * factors[1, high]
    if isinstance(stratum, masses.Multinomials):
        tails[np.diag_indices(space.n)] /= 2
    matrix = stratum.correlation if isinstance(stratum, masses.Minors) else unused
    addends = stratum.addends.singles if isinstance(stratum, masses.Sampfords) else unused
    return [space.runs, factors, tails, matrix, addends]


def _launches(space: Space, ranks: range, most: int) -> Iterator[tuple[int, range]]:
    """Each lowest digit, with the numbers of its heads in these ranks, `most` at a time."""
    for lowest in range(space.width):
        start = _heads_before(space, ranks.start, lowest)
        stop = _heads_before(space, ranks.stop, lowest)
        for first in range(start, stop, most):
            yield lowest, range(first, min(first + most, stop))


def _heads_before(space: Space, rank: int, lowest: int) -> int:
    """How many heads with this lowest digit come before the run that starts at `rank`."""
    if rank == space.count:
        return int(space.runs[space.k - 3, space.width - 1 - lowest])
    digits, count = space.seek(rank, 2)[0], 0
    for place in range(space.k - 1, 2, -1):
        if digits[place] <= lowest:
            return count
        count += int(space.runs[place - 2, digits[place] - 1 - lowest])
    return count + int(digits[2] > lowest)
