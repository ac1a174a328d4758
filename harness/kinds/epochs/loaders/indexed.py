"""A DataLoader with indices in place of its examples, and the test that it may stand in."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, field
from itertools import islice, tee
from typing import Any, NamedTuple

import numpy as np

from batchproof.calling.installed import is_installed
from batchproof.calling.subject import Misuse
from batchproof.clock import Clock
from batchproof.findings import Fault, Finding, Flaw, Unsupported
from batchproof.oracle.values import Array, Indices

from . import datasets
from .examples import Agreement
from .parts import unbegun

RELOADED = 256  # examples that are loaded again in a later epoch
IN_ONE_PROCESS = {"num_workers": 0, "persistent_workers": False, "timeout": 0}
END: Any = object()
ASK = (
    "Have it yield each example's index, and give Epochs(build, index=lambda batch: ...). "
    "To check only its sampler, pass loader.batch_sampler."
)


@dataclass(eq=False)
class Numbers:
    """Stands in for a data set. An example is its place, or that place's entry in `items`."""

    original: Any
    items: Indices | None = None

    def __len__(self) -> int:
        return len(self.original)

    def __getitem__(self, index: Any) -> Any:
        return index if self.items is None else self.items[index]

    __getitems__ = __getitem__

    def __getattr__(self, name: str) -> Any:
        if name == "original" or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.original, name)


class Untouched(np.ndarray[Any, Any]):
    """A batch of numbers. Arithmetic on it, as on examples, gives a plain array."""

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        plain = (np.asarray(one) if isinstance(one, Untouched) else one for one in operands)
        options.pop("out", None)
        return getattr(ufunc, method)(*plain, **options)


def _collated(numbers: Any) -> Array:
    return np.asarray(numbers, dtype=np.int64).view(Untouched)


def indexed(loader: Any, items: Indices | None, has_workers: bool = False) -> Any:
    """A copy that loads no data. Workers matter to its indices only where it is resumed."""
    if items is not None and np.array_equal(items, np.arange(len(items))):
        items = None

    def change(attributes: dict[str, Any]) -> None:
        numbers = Numbers(attributes["dataset"], items)
        attributes.update(dataset=numbers, collate_fn=_collated, pin_memory=False)
        attributes.update({} if has_workers else IN_ONE_PROCESS)

    return unbegun(loader, change)


@dataclass(eq=False)
class Tape:
    """What a sampler gave in its latest pass, to be given once more."""

    copy: Iterator[Any] = field(default_factory=lambda: iter(()))
    indices: dict[int, Any] = field(default_factory=dict)  # as given: they may carry a weight
    error: Exception | None = None


@dataclass(eq=False)
class Taped:
    """A sampler whose passes go on a tape or, if it `replays`, come from there."""

    sampler: Any
    tape: Tape
    replays: bool

    def __iter__(self) -> Iterator[Any]:
        if self.replays:
            return self.tape.copy
        first, self.tape.copy = tee(self._recorded())
        return first

    def _recorded(self) -> Iterator[Any]:
        try:
            for step in self.sampler:
                step = list(step) if isinstance(step, Iterator) else copy(step)
                if isinstance(step, list):
                    self.tape.indices |= {int(one): one for one in step if isinstance(one, int)}
                yield step
        except Exception as error:
            self.tape.error = error
            raise

    def __len__(self) -> int:
        return len(self.sampler)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("sampler"), name)


def _taped(loader: Any, tape: Tape, replays: bool) -> Any:
    def change(attributes: dict[str, Any]) -> None:
        name = "sampler" if attributes["batch_sampler"] is None else "batch_sampler"
        attributes[name] = Taped(attributes[name], tape, replays)

    return unbegun(loader, change)


class RealWork(NamedTuple):
    """The most that is loaded for real in an epoch, after its first batch."""

    examples: int
    bytes: int
    seconds: float


class Rehearsal:
    """Runs a loader and its stand-in side by side, on the same indices, in two epochs."""

    def __init__(self, loader: Any, each_epoch: Callable[[Any, int], object] | None) -> None:
        self.data, self.each_epoch, self.tape = loader.dataset, each_epoch, Tape()
        self.stand_in = indexed(_taped(loader, self.tape, replays=False), None)
        self.real = _taped(loader, self.tape, replays=True)
        self.sources: dict[int, tuple[Any, int]] = {}
        self.listed = datasets.listed(self.data, self.sources)
        self.agreement = Agreement()
        self.places: dict[int, int] = {}  # of each example that has come, in the order seen
        self.has_ended = False  # whether a real epoch has
        self.variety = 0  # of the examples, as the witness tells them apart
        self.is_in_order = True  # whether real batches have their examples in the sampler's order

    def run(self, work: RealWork) -> None:
        """Raise Misuse unless they are seen to agree."""
        self._epoch(0, work)
        early = dict(islice(self.places.items(), RELOADED))
        self._epoch(1, RealWork(RELOADED, work.bytes // 4, work.seconds / 4))
        if not early:
            return
        self.agreement.reload(list(early), self._examples(list(early.values())))
        if not (witness := self.agreement.witness()):
            raise Misuse(
                "Nothing shows that the loader's real batches hold the examples that its sampler "
                "names. Either many are lost, or no field that tells them apart comes through "
                f"unchanged. {ASK}"
            )
        if wrong := self.agreement.batches - witness.wholly:
            raise Misuse(
                f"Of {self.agreement.batches:,} real batches, {wrong:,} did not hold just the "
                "examples that the sampler named. So the data set, collate_fn or __iter__ drops, "
                f"adds or changes some. {ASK}"
            )
        self.is_in_order, self.variety = witness.in_order == witness.wholly, len(witness.values)
        if self._has_its_own_lookup and (alike := self.agreement.alike()):
            one, other = (self.places[example] for example in alike)
            raise Misuse(
                f"The data set gives the same example at {one} and at {other}, which may be a "
                f"repeat or two examples that are alike. {ASK}"
            )

    @property
    def _has_its_own_lookup(self) -> bool:
        """In a list or a library's data set, equal examples are in the data."""
        lookups = (type(data).__getitem__ for data, _ in self.sources.values())
        codes = (getattr(lookup, "__code__", None) for lookup in lookups)
        return any(code and not is_installed(code) for code in codes)

    def _epoch(self, number: int, work: RealWork) -> None:
        if self.each_epoch:
            self.each_epoch(self.stand_in, number)
            self.each_epoch(self.real, number)
        agreement, clock = self.agreement, Clock(work.seconds)
        examples, size = agreement.examples + work.examples, agreement.bytes + work.bytes
        stand_ins = self._guarded(self.stand_in, "With indices in place of examples, the loader")
        batches = self._guarded(self.real, "On its real data, the loader")
        for _ in range(work.examples):  # as batches may be empty
            numbers = next(stand_ins, END)
            places = [] if numbers is END else self._places(numbers)
            batch = next(batches, END)
            if (numbers is END) != (batch is END):
                raise Misuse(
                    "The loader gives another number of batches on its real data than with indices "
                    f"in place of its examples. {ASK}"
                )
            if batch is END:
                self.has_ended = True
                break
            items = self.listed[places].tolist()
            self.places |= zip(items, places, strict=True)
            agreement.add(batch if np.ndim(numbers) else [batch], items, self._examples(places))
            is_enough = agreement.examples >= examples or agreement.bytes >= size
            if is_enough or clock.left < 0:
                break

    def _places(self, numbers: Any) -> list[int]:
        if not isinstance(numbers, Untouched):
            raise Misuse(f"The loader's own __iter__ changes or unpacks its examples. {ASK}")
        places: list[int] = numbers.ravel().tolist()
        for place in places:
            if not 0 <= place < len(self.data):
                what = f"The sampler gave {place}, but the data set has {len(self.data):,} places."
                raise Fault(Finding(Flaw.MALFORMED, what))
        return places

    def _examples(self, places: list[int]) -> list[Any]:
        examples = (self.data[self.tape.indices.get(place, place)] for place in places)
        return list(self._guarded(examples, "Asked for one example, the data set"))

    def _guarded(self, things: Any, subject: str) -> Iterator[Any]:
        """An error here may be our doing, or come of missing data, unless the sampler raised it."""
        try:
            yield from things
        except Unsupported, MemoryError:
            raise
        except Exception as error:
            if error is self.tape.error:
                raise
            raise Misuse(f"{subject} raised {error!r:.200}. {ASK}") from None
