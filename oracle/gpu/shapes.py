"""Which enumerations a GPU takes, and in what pieces. A client without PyTorch can ask."""

from batchproof.oracle.compiled.job import Job, Ranges

DEPTH = 3  # places in a tail
MIN_OUTCOMES = 10**7
MIN_K = 5  # below it, only one head has each lowest digit, and so all lanes but one would idle
MAX_K = 10  # the kernel is unrolled, so its registers and its time to compile grow as k²
MAX_N = 1024  # each slab of lanes has its own n × n product
RANGE_OUTCOMES = 1 << 36


def fills_a_gpu(job: Job) -> bool:
    """A law whose size varies is judged by its largest size, which has a single outcome."""
    space = job.strata[-1].space
    return MIN_K <= space.k <= MAX_K and space.n <= MAX_N and space.count >= MIN_OUTCOMES


def long_ranges(job: Job) -> Ranges:
    pieces = -(-job.count // RANGE_OUTCOMES)
    return Ranges(job.count, -(-job.count // pieces))
