"""Whatever a user passes as the sampler, as a subject, with what a live one tells of its input.

An attribute of a class that we do not know may mean something else than its name says. A pass
that rests on one is still true of the input that it names. A fail is not, so then we ask.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from batchproof.calling.conventions import takes_an_input
from batchproof.calling.keeping import Snapshot
from batchproof.claims.claim import Claim
from batchproof.claims.entry import Entry
from batchproof.impls import Design
from batchproof.kinds.batches.functions import Sampler
from batchproof.kinds.batches.search.inputs import require_feasible
from batchproof.kinds.batches.subject import OfIndices
from batchproof.kinds.epochs.checks.epochs import EpochBatches
from batchproof.kinds.epochs.claims import WholeEpochs
from batchproof.kinds.epochs.epochs import Epochs
from batchproof.kinds.epochs.mixtures import Blend
from batchproof.oracle import InputError
from batchproof.oracle.values import Floats, Indices

from . import datasets
from . import parts as loaders
from .examining import Examined, Examiner, Ration
from .parts import setting

KNOWN = ("torch", "torchdata", "opacus")  # packages whose attributes mean what we take them for


def as_subject(sample: Any) -> OfIndices:
    if isinstance(sample, OfIndices):
        return sample
    if isinstance(sample, Iterator):
        raise InputError("An iterator runs out. Pass the loader itself, or use validate_draws.")
    if callable(sample) and not takes_an_input(sample):
        subject = Sampler(partial(_calling, sample))
        subject.is_live, subject.snapshot = True, Snapshot(sample)
        return subject
    is_data = isinstance(sample, str | list | np.ndarray)
    if isinstance(sample, Iterable) and not callable(sample) and not is_data:
        return LiveLoader(sample)
    return Sampler(sample)


# These are not closures, so that a process pool can be sent them.
def _calling(sample: Callable[[], Any], weights: Floats, k: int) -> Any:
    return sample()


def _giving(loader: Any, weights: Floats, k: int) -> Any:
    return loader


class LiveInput(NamedTuple):
    weights: Any
    k: int
    rate: float | None = None  # of each item, for a sampler of independent coins


def _leaves_the_size_free(entry: Entry) -> bool:
    if isinstance(entry, WholeEpochs):
        return not entry.passes.full_batches
    return isinstance(entry, Blend)


def live_input(subject: OfIndices, entry: Entry, weights: Any, k: int | None) -> LiveInput:
    """The input that the user states, with what a live sampler tells of the rest."""
    rate = None
    if isinstance(subject, LiveLoader):
        weights, k, rate = subject.completed(entry, weights, k)
    k = k or (1 if _leaves_the_size_free(entry) else None)
    missing = [] if weights is not None else ["weights=, such as np.ones(n) for n items"]
    if k is None:
        missing.append("k=, the batch size")
    if missing or k is None:
        raise InputError(f"A live sampler has one input. Give {', and '.join(missing)}.")
    return LiveInput(weights, k, rate)


class LiveLoader(Epochs):
    """A DataLoader, a PyTorch Sampler, or anything else that can be passed over again and again."""

    is_live = True

    def __init__(self, loader: Any) -> None:
        self.loader = loaders.unbegun(loader) if loaders.is_data_loader(loader) else loader
        super().__init__(partial(_giving, self.loader))
        self.snapshot = Snapshot(self.loader)
        *_, self.sampler = loaders.parts(self.loader)
        self.is_known = any(loaders.is_from(package, self.sampler) for package in KNOWN)
        self.places = loaders.length(setting(self.loader, "dataset", "data_source"))
        if self.places:
            require_feasible(self.places)
        self.items: Indices | None = None  # at each place of a map-style data set
        self.subset: Indices | None = None  # the places that its sampler draws from, if only some
        self.is_size_unconfirmed = False

    def examiner(self) -> Examiner:
        return LiveExaminer(self.items)

    def count_items(self, stated: int | None, is_weighted: bool = False) -> int | None:
        """Number the items, of which the user may state how many there are."""
        if not loaders.is_map_style(self.loader):
            design = setting(self.loader, "design")
            weights = setting(self.loader, "weights") if self.is_known else None
            own = design.n if isinstance(design, Design) else loaders.length(weights)
            return stated or self.places or own
        data = self.loader.dataset
        if is_weighted and len(data) == (stated or loaders.length(setting(self.loader, "weights"))):
            self.items = np.arange(len(data))  # each listing has a weight of its own
            return len(data)
        self.items = datasets.in_order_of_listing(data)
        n = int(self.items.max(initial=-1)) + 1
        if stated not in (None, n) and (items := datasets.items_of(data, stated)) is not None:
            self.items = items
        return stated or n

    def keep_to_its_subset(self) -> int | None:
        """The items of a SubsetRandomSampler are numbered in order. Any other is out of range."""
        subsets = sys.modules["torch.utils.data"].SubsetRandomSampler
        if self.items is None or not isinstance(self.sampler, subsets):
            return None
        chosen = np.unique(self.items[np.asarray(self.sampler.indices, dtype=np.int64)])
        self.subset = chosen
        self.items = np.where(np.isin(self.items, chosen), np.searchsorted(chosen, self.items), -1)
        return len(chosen)

    @property
    def size(self) -> int | None:
        """The batch size that it states."""
        if isinstance(design := setting(self.loader, "design"), Design):
            return design.k
        if not isinstance(k := setting(self.loader, "batch_size"), Integral):
            return None
        if self.is_known and self.sampler is not self.loader and loaders.is_map_style(self.loader):
            return min(int(k), loaders.length(self.sampler) or int(k))  # all that there is
        return int(k)

    def completed(
        self, entry: Entry, weights: Any, k: int | None
    ) -> tuple[Any, int | None, float | None]:
        """The weights, k and any rate. What the user states is never overruled."""
        n = self.count_items(
            None if weights is None else np.shape(weights)[-1], entry.given != "ones"
        )
        if weights is None and self.items is not None:
            n = self.keep_to_its_subset() or n
        if isinstance(entry, WholeEpochs):
            self._require_all_ranks(entry)
        takes_a_rate = entry.has_any_size and (entry.given == "ones" or weights is None)
        if takes_a_rate and k is None and (rate := self._rate()):
            n = n or setting(self.loader, "total_size", "num_samples")
            if isinstance(n, Integral):
                return np.ones(require_feasible(int(n))), max(round(rate * int(n)), 1), rate
        if k is None:
            k = self.size
            self.is_size_unconfirmed = not self.is_known and not _leaves_the_size_free(entry)
        return self._weights(entry, n) if weights is None else weights, k, None

    def _require_all_ranks(self, entry: Entry) -> None:
        shards = setting(self.loader, "num_replicas", "num_processes")
        if isinstance(shards, Integral) and int(shards) > 1:
            question = (
                f"This loader seems to be one of {shards} ranks, and {entry.name} is about them "
                "all. Give Epochs(build), where build has parameters named rank and ranks."
            )
            if self.is_known:
                raise InputError(question.replace("seems to be", "is"))
            self.doubt = question

    def _rate(self) -> float | None:
        rate = setting(self.loader, "sample_rate")
        if not isinstance(rate, Real) or not 0 < float(rate) <= 1:
            return None
        if not self.is_known:
            self.doubt = f"Its sample_rate, {rate}, was taken for each item's chance. Give k=."
        return float(rate)

    def _weights(self, entry: Entry, n: int | None) -> Any:
        if isinstance(design := setting(self.loader, "design"), Design):
            if entry.given != "ones":  # its `weights` are for the loss, and not what it draws by
                raise InputError(
                    "This sampler draws by a design. Give a design as the claim, as in "
                    f"validate(loader, sampler.design), or give the weights= for {entry.name}."
                )
            return np.ones(n or design.n)
        if not n:
            return None
        weights = setting(self.loader, "weights")
        if weights is None or entry.given == "ones":
            if entry.given != "ones" and not self.is_known:
                self.doubt = (
                    "The sampler has no `weights`, so equal ones were taken. Give weights=."
                )
            return np.ones(n)
        if not loaders.length(weights) == n == (self.places or n):
            raise InputError(
                f"The sampler's `weights` are not one for each of the {n:,} items. If they are "
                "for each class, that is a fault: it draws only as many of the first items. If it "
                "reads them otherwise, give each item's weight as weights=."
            )
        return weights

    def confirm(self, epochs: EpochBatches, claim: Claim) -> None:
        if not (self.is_size_unconfirmed and claim.size and len(epochs)):
            return
        if epochs.sizes.max() != min(claim.size, epochs.sizes.sum() // epochs.count):
            raise InputError(
                f"The loader's batch_size is {claim.size:,}, but its largest batch has "
                f"{epochs.sizes.max():,} items. Give k=, the size that a batch should have."
            )
        self.is_size_unconfirmed = False


class LiveExaminer(Examiner):
    """The items of a loader that is passed as it is are its examples, even if those are numbers."""

    def __init__(self, items: Indices | None) -> None:
        super().__init__(None, is_weighted=False)
        self.numbered = items

    def items(self, data: Any, n: int) -> Indices | None:
        return self.numbered

    def examined(self, loader: Any, n: int, ration: Ration) -> Examined:
        return self.rehearsed(loader, ration)
