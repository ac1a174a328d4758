"""Projection DPP draws by rejection (Barthelmé, Tremblay and Amblard, AISTATS 2023)."""

from batchproof.oracle.jit import summing_kernel
from batchproof.oracle.values import Floats, Indices

from .alias import Alias, pick
from .bits import Stream, uniform

# A residual this small, relative to its row, is what rounding leaves of an item already spanned.
SPANNED = 1e-13


@summing_kernel
def draw(
    vectors: Floats, alias: Alias, chosen: Indices, basis: Floats, stream: Stream, out: Indices
) -> None:
    """For each row of `chosen`, draw from the DPP that projects onto those columns of `vectors`.

    An item is proposed by its leverage: a column at random, then its alias table of squares. It is
    accepted with the share of its row that lies outside the span of the rows already drawn.
    """
    n, k = len(vectors), out.shape[1]
    for batch in range(len(out)):
        columns, filled = chosen[batch], 0
        while filled < k:
            start = columns[int(uniform(stream) * k)] * n
            item = pick(alias, start, n, stream) - start
            row, residual = basis[filled], 0.0
            for axis in range(k):
                row[axis] = vectors[item, columns[axis]]
                residual += row[axis] ** 2
            needed = max(uniform(stream), SPANNED) * residual
            overlaps = basis[k]
            for earlier in range(filled):
                overlap = 0.0
                for axis in range(k):
                    overlap += basis[earlier, axis] * row[axis]
                overlaps[earlier] = overlap
                residual -= overlap**2
                if residual <= needed:
                    break
            for earlier in range(filled if residual > needed else 0):
                if out[batch, earlier] == item:
                    residual = 0.0
            if residual <= needed:
                continue
            for earlier in range(filled):
                for axis in range(k):
                    row[axis] -= overlaps[earlier] * basis[earlier, axis]
            norm = residual**-0.5
            for axis in range(k):
                row[axis] *= norm
            out[batch, filled] = item
            filled += 1
