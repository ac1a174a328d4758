"""Launching the kernel over a range of outcomes."""

from typing import Any

import numpy as np
import torch

from batchproof.oracle.compiled import masses
from batchproof.oracle.compiled.job import Job, Ranges
from batchproof.oracle.compiled.space import Space
from batchproof.oracle.errors import InputError
from batchproof.oracle.laws import Law
from batchproof.oracle.sums import Sums

BLOCK = 128  # lanes in one program; a multiple of its threads, so that no two share a lane
CELLS = 1 << 26  # in each scratch matrix
MAX_K, MAX_N = 16, 1024  # the kernel is unrolled over k, and keeps 128 matrices of pairs


class GpuJob(Job):
    def __init__(self, law: Law, device: str) -> None:
        super().__init__(law)
        self.device, self.compiled = device, False  # one thread feeds the GPU
        kinds = masses.Products, masses.Multinomials, masses.Minors
        if not all(isinstance(stratum, kinds) for stratum in self.strata if stratum.space.k):
            raise InputError(f'{type(law).__name__} has no GPU kernel. Use device="cpu".')

    def ranges(self) -> Ranges:
        return Ranges(self.count, 1 << 34)

    def free_sums(self, stratum: masses.Masses, ranks: range) -> Sums:
        space = stratum.space
        if not 3 <= space.k <= MAX_K or space.n > MAX_N:
            return super().free_sums(stratum, ranks)
        # The kernel takes whole runs. The CPU takes the two that the range may cut.
        start, stop = _run_around(space, ranks.start - 1).stop, _run_around(space, ranks.stop).start
        if start >= stop:
            return super().free_sums(stratum, ranks)
        sums = self._whole_runs(stratum, start, stop)
        for edge in filter(None, [range(ranks.start, start), range(stop, ranks.stop)]):
            sums += super().free_sums(stratum, edge)
        return sums

    def _zeros(self, *shape: int) -> Any:
        return torch.zeros(shape, dtype=torch.float64, device=self.device)

    def _whole_runs(self, stratum: masses.Masses, start: int, stop: int) -> Sums:
        from .kernel import SLOTS, sum_runs

        space, n = stratum.space, stratum.space.n
        tables, options = _tables(stratum)
        on_device = [
            torch.tensor(np.ascontiguousarray(table), device=self.device) for table in tables
        ]
        options |= {
            "P": space.k - 2,
            "GAP": space.gap,
            "BITS": space.width.bit_length(),
            "BLOCK": BLOCK,
        }
        second, in_tails, pairs = self._zeros(n, n), self._zeros(n), self._zeros(SLOTS.value, n, n)
        for lowest in range(space.width):
            heads, reach = (
                range(*(_heads_before(space, r, lowest) for r in (start, stop))),
                lowest + space.gap + 1,
            )
            for first in heads[:: CELLS // n]:
                count = min(CELLS // n, heads.stop - first)
                lanes = -(-count // BLOCK) * BLOCK
                members, singles, pivots = (self._zeros(rows, lanes) for rows in (n, reach, reach))
                sizes = n, space.width, lowest, first, count, lanes
                sum_runs[lanes // BLOCK,](
                    *on_device, members, singles, pivots, pairs, *sizes, **options
                )
                top = lowest + 2 * space.gap  # no head has an item below this
                second[top:, top:] += members[top:] * (singles.sum(0) / 4) @ members[top:].T
                second[top:, :reach] += members[top:] @ singles.T
                in_tails[:reach] += singles.sum(1)
        second += pairs.sum(0)
        second = (second + second.T + torch.diag(in_tails)).cpu().numpy()
        return Sums(second.sum() / space.k**2, second.sum(axis=1) / space.k, second)


def _tables(stratum: masses.Masses) -> tuple[list[Any], dict[str, Any]]:
    """The CPU path's own tables, so that the two agree on the scale of a mass."""
    space, unused = stratum.space, np.zeros(1)
    if isinstance(stratum, masses.Multinomials):
        factors = np.outer(np.arange(space.k, 0, -1), stratum.shares)
    else:
        assert isinstance(stratum, masses.Products | masses.Minors)
        factors = stratum.factors
    matrix = stratum.correlation if isinstance(stratum, masses.Minors) else unused
    addends = stratum.addends.singles if isinstance(stratum, masses.Sampfords) else unused
    flags = {"MINORS": matrix is not unused, "ADDENDS": addends is not unused}
    return [space.runs, factors, matrix, addends], flags | {
        "COPIES": isinstance(stratum, masses.Multinomials)
    }


def _run_around(space: Space, rank: int) -> range:
    if not 0 <= rank < space.count:
        return range(max(rank, 0), max(rank, 0))
    digits, offset = space.seek(rank, 2)
    return range(rank - offset, rank - offset + int(space.runs[2, digits[2]]))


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
