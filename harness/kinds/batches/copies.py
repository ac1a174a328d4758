"""An array of weights for each call to keep, or to change."""

import mmap
import sys
from collections.abc import Iterator
from itertools import chain
from tempfile import TemporaryFile

import numpy as np

from batchproof.findings import Unchecked
from batchproof.oracle.values import Array

MAPPED_FROM = 1 << 18  # weights, whose copy takes several times as long as a mapping


def copies(weights: Array, count: int) -> Iterator[Array]:
    # A sampler seldom reads equal weights, and reading a mapping is no quicker than copying.
    if sys.platform != "win32" and weights.size >= MAPPED_FROM and not np.ptp(weights):
        return _copied_on_write(weights, count)
    size = min(count, 1 + (1 << 12) // weights.size)  # making many at once is quicker
    return chain.from_iterable(weights[None].repeat(size, axis=0) for _ in range(0, count, size))


def _copied_on_write(weights: Array, count: int) -> Iterator[Array]:
    try:
        with TemporaryFile() as file:
            weights.tofile(file)
            for _ in range(count):
                pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY, trackfd=False)
                yield np.frombuffer(pages, weights.dtype).reshape(weights.shape)
    except OSError as error:  # which is no fault of the sampler
        raise Unchecked(f"its weights could not be put in the temporary folder ({error})") from None
