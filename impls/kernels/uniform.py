"""Uniform batches by a partial Fisher–Yates shuffle."""

from ...oracle.jit import kernel
from ...oracle.values import Indices
from .bits import Stream, uniform


@kernel
def shuffled(deck: Indices, stream: Stream, out: Indices) -> None:
    """The deck is not put back in order: a shuffle is uniform from any start."""
    for row in out:
        for place in range(len(row)):
            other = place + int(uniform(stream) * (len(deck) - place))
            row[place] = deck[other]
            deck[other] = deck[place]
            deck[place] = row[place]
