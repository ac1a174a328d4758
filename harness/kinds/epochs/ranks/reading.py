"""One pass over a loader, as arrays of item indices."""

import reprlib
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from batchproof.calling.subject import Misuse
from batchproof.findings import Fault
from batchproof.kinds.batches.reading import WithValues, snapshot
from batchproof.kinds.epochs.loaders.parts import length
from batchproof.oracle.values import Array, Floats

# A pass is waited for up to so many things and so many items, or up to the length that it states.
LONGEST_PASS, LARGEST_PASS, LONGEST_STATED = 1 << 15, 1 << 23, 1 << 22

type Hook = Callable[[Any], Any] | None


class Pass:
    """It asks the loader for nothing beyond the steps that are taken."""

    def __init__(self, loader: Any, k: int, index: Hook, noise: Hook) -> None:
        self.loader, self.k, self.index, self.noise = loader, k, index, noise
        self.things = iter(loader)
        self.read = 0  # things so far
        self.has_ended = self.yields_items = False

    def take(self, steps: int | None, most: int | None) -> tuple[list[Array], list[Floats]]:
        """So many batches, and their noise, or fewer once `most` things have been read."""
        batches, noise = list[Array](), list[Floats]()
        things = islice(self._counted(), None if most is None else max(most - self.read, 0))
        read = ((self._indexed(thing), self._noise(thing)) for thing in things)
        for first, numbers in islice(read, steps):
            batch = _indices(first)
            if not batch.ndim:  # single items are taken k at a time
                self.yields_items = True
                rest = list(islice(read, self.k - 1))
                batch = _indices([first, *(one for one, _ in rest)], may_be_one=False)
                numbers = numbers and [*numbers, *(x for _, more in rest for x in more)]
            batches.append(batch)
            if self.noise:
                noise.append(np.array(numbers))
        return batches, noise

    def longest(self, usual: int, is_endless: bool) -> int:
        """The things after which it is taken to have no end."""
        waited = 0 if is_endless else min(LONGEST_PASS, LARGEST_PASS // self.k)
        stated = length(self.loader) or 0
        return max(usual + 1, waited, stated if stated <= LONGEST_STATED else 0)

    def _counted(self) -> Iterator[Any]:
        while not self.has_ended:
            try:
                thing = next(self.things)
            except StopIteration:
                self.has_ended = True
            else:
                self.read += 1
                yield thing

    def _indexed(self, thing: Any) -> Any:
        if not self.index:
            return thing
        try:
            return self.index(thing)
        except (LookupError, TypeError, AttributeError) as error:
            raise Misuse(f"index raised {error!r} on {reprlib.repr(thing)}. Mend it.") from None

    def _noise(self, thing: Any) -> list[float]:
        if not self.noise:
            return []
        try:
            numbers = self.noise(thing)
            numbers = np.ravel(numbers.tolist() if hasattr(numbers, "tolist") else numbers)
            return np.asarray_chkfinite(numbers.astype(float)).tolist()
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise Misuse(
                f"noise raised {error!r} on {reprlib.repr(thing)}. It must give numbers."
            ) from None


def _indices(thing: Any, may_be_one: bool = True) -> Array:
    try:
        if type(thing) is list and (not thing or type(thing[-1]) is int):
            indices = np.array(thing) if thing else np.empty(0, dtype=np.int64)
        else:
            indices = snapshot(thing if may_be_one else [snapshot(one) for one in thing])
        if _could_be_indices(indices):
            return indices
    except Fault, ValueError:
        pass
    raise Misuse(
        f"The loader gave {reprlib.repr(thing)}, which is not item indices. Say where they are, "
        'as in Epochs(build, index=lambda batch: batch["id"]).'
    )


def _could_be_indices(array: Array) -> bool:
    """Not features, and not two columns of whole numbers, of which either could be labels."""
    if isinstance(array, WithValues):
        return array.dtype.kind == "f" and _could_be_indices(np.asarray(array[0]))
    if array.dtype.kind == "f" and (array != np.floor(array)).any():
        return False
    return array.dtype.kind in "biuf" and array.squeeze().ndim < 2
