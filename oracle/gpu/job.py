"""A job that gives its whole runs to the kernel."""

from batchproof.oracle.compiled.job import Job, Ranges
from batchproof.oracle.compiled.masses import Masses
from batchproof.oracle.compiled.space import Space
from batchproof.oracle.laws import Law
from batchproof.oracle.sums import Sums

from .launches import whole_runs
from .shapes import DEPTH, long_ranges


class GpuJob(Job):
    """It takes a law of any size. `shapes` says which are worth it."""

    def __init__(self, law: Law, device: str) -> None:
        super().__init__(law)
        self.device = device
        self.compiled = False  # so that one thread feeds the GPU

    def ranges(self) -> Ranges:
        return long_ranges(self)

    def free_sums(self, stratum: Masses, ranks: range) -> Sums:
        space = stratum.space
        if space.k <= DEPTH:  # there is no head
            return super().free_sums(stratum, ranks)
        # The CPU takes the two runs that the range may cut.
        start = _run_around(space, ranks.start - 1).stop
        stop = _run_around(space, ranks.stop).start
        if start >= stop:
            return super().free_sums(stratum, ranks)
        sums = whole_runs(stratum, range(start, stop), self.device)
        for edge in filter(None, [range(ranks.start, start), range(stop, ranks.stop)]):
            sums += super().free_sums(stratum, edge)
        return sums


def _run_around(space: Space, rank: int) -> range:
    if not 0 <= rank < space.count:
        return range(max(rank, 0), max(rank, 0))
    digits, offset = space.seek(rank, DEPTH)
    return range(rank - offset, rank - offset + int(space.runs[DEPTH, digits[DEPTH]]))
