"""Whatever a user passes as the sampler, as a subject."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from batchproof.oracle import InputError
from batchproof.oracle.values import Floats

from .conventions import takes_an_input
from .epochs import Epochs
from .functions import Sampler
from .subject import Subject


class Given(NamedTuple):
    """A subject and, if it is live and so has one input, what it tells of that input."""

    subject: Subject
    is_live: bool = False
    weights: Any = None
    k: int | None = None

    def completed(self, weights: Any, k: int | None) -> tuple[Any, int]:
        """The input that the user states, with what a live sampler knows of the rest."""
        weights, k = self.weights if weights is None else weights, k or self.k
        if weights is None or k is None:
            raise InputError(
                "A live sampler has one input. Give weights= and k=, or a design as the claim."
            )
        return weights, k


def as_subject(sample: Any) -> Given:
    if isinstance(sample, Subject):
        return Given(sample)
    if isinstance(sample, Iterator):
        raise InputError("An iterator runs out. Pass the loader itself, or use validate_draws.")
    if callable(sample) and not takes_an_input(sample):
        return Given(Sampler(partial(_calling, sample)), is_live=True)
    is_data = isinstance(sample, str | list | np.ndarray)
    if isinstance(sample, Iterable) and not callable(sample) and not is_data:
        return _of_loader(sample)
    return Given(Sampler(sample))


def _of_loader(loader: Any) -> Given:
    """A PyTorch DataLoader or Sampler, with the weights and the k that it has."""
    batches = getattr(loader, "batch_sampler", None) or loader  # the indices, not the data
    items = getattr(batches, "sampler", batches)
    data = getattr(items, "data_source", getattr(items, "dataset", None))
    weights = getattr(items, "weights", None if data is None else np.ones(len(data)))
    subject = Epochs(partial(_giving, batches))
    return Given(subject, True, weights, getattr(batches, "batch_size", None))


# These are not closures, so that a process pool can be sent them.
def _calling(sample: Callable[[], Any], weights: Floats, k: int) -> Any:
    return sample()


def _giving(loader: Any, weights: Floats, k: int) -> Any:
    return loader
