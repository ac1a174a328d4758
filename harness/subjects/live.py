"""Whatever a user passes as the sampler, as a subject."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from batchproof.claims.entry import Entry
from batchproof.impls import Design
from batchproof.oracle import InputError
from batchproof.oracle.values import Array, Floats

from . import loaders
from .conventions import takes_an_input
from .epochs import Epochs
from .functions import Sampler
from .subject import Subject


class Given(NamedTuple):
    """A subject and, if it is live and so has one input, what it tells of that input."""

    subject: Subject
    weights: Any = None
    k: int | None = None
    rate: float | None = None  # of each item, for a sampler of independent coins
    shards: int = 1  # if it is one rank's, the number of ranks
    subset: Array | None = None  # the data set's number for each item, if it draws from only some
    has_design: bool = False  # then which weights it follows depends on the claim

    def completed(self, weights: Any, k: int | None, entry: Entry) -> tuple[Any, int]:
        """The input that the user states, with what a live sampler knows of the rest."""
        if entry.of_epochs and self.shards > 1:
            raise InputError(
                f"This loader is one of {self.shards} ranks, and {entry.name} is about them all. "
                "Give Epochs(build), where build has parameters named rank and ranks."
            )
        if self.has_design and weights is None and entry.given not in ("ones", "anything"):
            raise InputError(
                "This sampler draws by a design. Give a design as the claim, as in "
                f"validate(loader, sampler.design), or give the weights= for {entry.name}."
            )
        weights, k = self.weights if weights is None else weights, k or self.k
        k = k or (1 if entry.name == "each-once" else None)  # which leaves the size free
        missing = [] if weights is not None else ["weights=, such as np.ones(n) for n items"]
        if k is None:
            missing.append("k=, the batch size")
        if missing or k is None:
            raise InputError(f"A live sampler has one input. Give {', and '.join(missing)}.")
        return weights, k


def as_subject(sample: Any, is_stated: bool = False) -> Given:
    """`is_stated` tells whether the user says what the items are."""
    if isinstance(sample, Subject):
        return Given(sample)
    if isinstance(sample, Iterator):
        raise InputError("An iterator runs out. Pass the loader itself, or use validate_draws.")
    if callable(sample) and not takes_an_input(sample):
        return Given(_live(Sampler(partial(_calling, sample))))
    is_data = isinstance(sample, str | list | np.ndarray)
    if isinstance(sample, Iterable) and not callable(sample) and not is_data:
        return _of_loader(sample, is_stated)
    return Given(Sampler(sample))


def _live(subject: Subject) -> Subject:
    subject.is_live = True
    return subject


def _of_loader(loader: Any, is_stated: bool) -> Given:
    """A DataLoader or a Sampler, with the weights and the k that it has."""
    setting = partial(loaders.setting, loader)
    items = subset = None
    n = loaders.length(setting("dataset", "data_source")) or setting("total_size", "num_samples")
    *_, innermost = loaders.parts(loader)
    if loaders.is_map_style(loader) and hasattr(innermost, "indices") and not is_stated:
        # A sampler of a subset. Its items are numbered in order, and any other is out of range.
        subset = np.unique(np.asarray(innermost.indices))
        items, n = np.full(n, -1), len(subset)
        items[subset] = np.arange(n)
    weights, k, rate = setting("weights"), setting("batch_size"), setting("sample_rate")
    has_design = isinstance(design := setting("design"), Design)
    if has_design:  # its `weights` are for the loss, and are not what it draws by
        weights, k = np.ones(design.n), design.k
    if weights is None and n:
        weights = np.ones(n)
    if k and innermost is not loader and loaders.is_map_style(loader):
        k = min(k, loaders.length(innermost) or k)  # a lone batch has what there is
    if not k and rate and n:
        k = max(round(rate * n), 1)
    source = loaders.Unloaded(loader, items) if loaders.is_map_style(loader) else loader
    shards = setting("num_replicas", "num_processes") or 1
    subject = _live(Epochs(partial(_giving, source)))
    return Given(subject, weights, k, rate, shards, subset, has_design)


# These are not closures, so that a process pool can be sent them.
def _calling(sample: Callable[[], Any], weights: Floats, k: int) -> Any:
    return sample()


def _giving(loader: Any, weights: Floats, k: int) -> Any:
    return loader
