"""The sums over whole runs of outcomes: launching the kernel, and multiplying what it writes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from batchproof.oracle.compiled import masses
from batchproof.oracle.compiled.space import Space
from batchproof.oracle.sums import Sums
from batchproof.oracle.values import Indices

from .kernel import sum_runs
from .shapes import DEPTH

WARPS = 1  # with more, every sum over lanes would pass through shared memory and barriers
LANES = 32  # one for each thread. Two need so many registers that fewer warps hide each wait
SLAB = 1024  # lanes in one matrix product. A single product over all would use few of the cores
CELLS = 1 << 27  # the most in any tensor: 1 GiB, and far from overflowing an int32 offset
SLOTS = 256  # copies of the tails' sums, so that few programs add to one address at once
TAILS = 4096  # about the most in one program, so that none is left to run long after the rest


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

    def constants(self) -> dict[str, int]:
        sizes = {"K": self.k, "GAP": self.gap, "LANES": LANES, "SLAB": SLAB}
        return sizes | {"MINORS": self.minors, "COPIES": self.copies, "ADDENDS": self.addends}


def whole_runs(stratum: masses.Masses, ranks: range, device: str) -> Sums:
    """The sums over ranks that cut no run. Nothing waits for the device until the last copy."""
    space, variant = stratum.space, Variant.of(stratum)
    n = space.n
    blocks, last_programs = _blocks(space, ranks)
    *tables, ends = (
        torch.tensor(np.ascontiguousarray(table), device=device)
        for table in [*_tables(stratum), blocks, last_programs]
    )
    second = torch.zeros(n, n, dtype=torch.float64, device=device)
    slots = min(SLOTS, CELLS // n**2)
    pairs = second.new_zeros(slots, n, n)
    programs, most = int(last_programs[-1]), CELLS // (2 * n * SLAB) * SLAB // LANES
    for first in range(0, programs, most):
        numbers = torch.arange(first, min(first + most, programs), device=device)
        owners = torch.searchsorted(ends, numbers, right=True)
        scratch = second.new_zeros(-(-len(numbers) * LANES // SLAB), 2, n, SLAB)
        sum_runs[len(numbers),](
            *tables, owners, scratch, pairs, n, space.width, slots, first * LANES,
            **variant.constants(), num_warps=WARPS, enable_fp_fusion=True,
        )  # fmt: skip
        second += torch.bmm(scratch[:, 0], scratch[:, 1].mT).sum(0)
    in_tails = pairs.sum(0)
    second += in_tails
    alone = (in_tails.sum(0) + in_tails.sum(1)) / (DEPTH - 1)
    whole = (second + second.T + torch.diag(alone)).cpu().numpy()
    return Sums(whole.sum() / space.k**2, whole.sum(axis=1) / space.k, whole)


def _tables(stratum: masses.Masses) -> list[Any]:
    """From the CPU path's own tables, so that the two agree on the scale of a mass."""
    space, unused = stratum.space, np.zeros(stratum.space.n)
    if isinstance(stratum, masses.Multinomials):
        factors = np.outer(np.arange(space.k, 0, -1), stratum.shares)
    else:
        assert isinstance(stratum, masses.Products | masses.Minors)
        factors = stratum.factors
    matrix = stratum.correlation if isinstance(stratum, masses.Minors) else unused
    addends = stratum.addends.singles if isinstance(stratum, masses.Sampfords) else unused
    reciprocals = 1 / np.arange(space.k + 1).clip(min=1)
    return [space.runs, factors, matrix, addends, reciprocals]


def _blocks(space: Space, ranks: range) -> tuple[Indices, Indices]:
    """The outcomes in blocks, a row each, and how many programs run up to the end of each block.

    A block is the heads with one lowest digit, and the tails whose top digit is in one range. Its
    row has that lowest digit, what turns a lane's number into a head's, the number after its last
    head, and the two ends of that range.
    """
    starts, stops = _heads_before(space, ranks.start), _heads_before(space, ranks.stop)
    tops = np.unique(space.runs[DEPTH] // TAILS, return_index=True)[1]
    reached = (tops <= np.arange(space.width)[:, None]) & (starts < stops)[:, None]
    lowest, piece = np.nonzero(reached)
    programs = -((starts - stops)[lowest] // LANES)
    ends = programs.cumsum()
    shifts = starts[lowest] - (ends - programs) * LANES
    past_tops = np.minimum(np.append(tops[1:], space.width)[piece], lowest + 1)
    return np.column_stack([lowest, shifts, stops[lowest], tops[piece], past_tops]), ends


def _heads_before(space: Space, rank: int) -> Indices:
    """For each lowest digit, how many of its heads come before the run that starts at `rank`."""
    if rank == space.count:
        return space.runs[space.k - 1 - DEPTH, ::-1]
    digits, counts = space.seek(rank, DEPTH)[0], np.zeros(space.width, dtype=np.int64)
    for place in range(DEPTH, space.k):
        counts[: digits[place]] += space.runs[place - DEPTH, : digits[place]][::-1]
    return counts
