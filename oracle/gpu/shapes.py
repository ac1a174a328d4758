"""Which enumerations a GPU takes, and in what pieces. A client without PyTorch can ask."""

from batchproof.oracle.compiled.job import Job, Ranges
from batchproof.oracle.compiled.space import Space

MIN_HEADS = 10**6  # each is one lane's work. A GPU runs 1e5 at once, and a job has many launches
MAX_K = 10  # the kernel is unrolled, so its registers and its time to compile grow as k²
MAX_N = 1024  # each slab of lanes has its own n × n product
RANGE_HEADS = 1 << 26


def heads(space: Space) -> int:
    """How many ways there are to choose all but the lowest two items of an outcome."""
    return int(space.runs[max(space.k - 2, 0), -1])


def fills_a_gpu(job: Job) -> bool:
    """A law whose size varies is judged by its largest size, which has a single outcome."""
    space = job.strata[-1].space
    return space.k <= MAX_K and space.n <= MAX_N and heads(space) >= MIN_HEADS


def long_ranges(job: Job) -> Ranges:
    """Equal pieces, sized by their heads, as every piece makes nearly all the launches again."""
    pieces = -(-heads(job.strata[-1].space) // RANGE_HEADS)
    return Ranges(job.count, -(-job.count // pieces))
