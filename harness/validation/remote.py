"""Drawing on the workers of an executor."""

from concurrent.futures import Executor
from functools import partial

import numpy as np

from batchproof.oracle.parallel import in_order
from batchproof.oracle.values import Array

from .cases import Case
from .randomness import Stream
from .subject import Subject

PIECES, LEAST = 64, 100  # how a lot is cut. The workers have no say, so they cannot change a run.


def draw(
    executor: Executor, subject: Subject, case: Case, stream: Stream, count: int
) -> list[Array]:
    size = max(-(-count // PIECES), LEAST)
    sizes = [min(size, count - done) for done in range(0, count, size)]
    pieces = [(stream.exported(size * subject.takes_seeds + 4), size) for size in sizes]
    results = in_order(partial(_piece, subject, case), pieces, executor, PIECES)
    return [batch for batches in results for batch in batches]


def _piece(subject: Subject, case: Case, piece: tuple[Stream, int]) -> list[Array]:
    stream, count = piece
    batches: list[Array] = []
    stream.seed_globals()
    subject.source(case, stream).draw(count, batches, deadline=np.inf)
    return batches
