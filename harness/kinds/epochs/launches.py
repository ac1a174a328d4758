"""One training run of a loader on all its ranks, as a launcher would start it, in one process."""

import reprlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from batchproof.calling.randomness import global_states, seed_globals, set_global_states
from batchproof.calling.subject import Misuse
from batchproof.findings import Fault
from batchproof.kinds.batches.reading import WithValues, snapshot
from batchproof.kinds.epochs.checks.epochs import Occasion
from batchproof.kinds.epochs.loaders.parts import length, parts
from batchproof.meter import Meter
from batchproof.oracle.values import Array

# A pass is waited for up to so many things and so many items, or up to the length that it states.
LONGEST_PASS, LARGEST_PASS, LONGEST_STATED = 1 << 15, 1 << 23, 1 << 22


class Epoch(NamedTuple):
    """The batches of each rank."""

    ranks: list[list[Array]]
    occasion: Occasion
    is_in_order: bool = True  # whether real batches have the order of these indices

    def has_the_batches_of(self, other: Epoch) -> bool:
        return all(
            len(ours) == len(theirs) and all(map(np.array_equal, ours, theirs, strict=True))
            for ours, theirs in zip(self.ranks, other.ranks, strict=True)
        )


@dataclass
class Endings:
    """What a run has learnt of how long its loader's passes are."""

    is_endless: bool = False  # whether one has outlasted the longest that is waited for
    cut_after: int = 0  # the most steps that were kept of a pass that did not end


@dataclass(frozen=True)
class Recipe:
    """How to run a loader. `build(seed, rank)` gives one."""

    build: Callable[[int, int], Iterable[Any]]
    ranks: int
    k: int
    most: int  # things that are kept of a pass that does not end
    endings: Endings
    index: Callable[[Any], Any] | None
    each_epoch: Callable[[Any, int], object] | None
    resume: Callable[[Any, Any], object] | None
    owns_globals: bool  # whether each rank needs global generators of its own
    meter: Meter


class Launch:
    """Every rank starts from the same seed, and keeps its own state of the global generators."""

    def __init__(self, recipe: Recipe, seed: int, number: int) -> None:
        self.recipe, self.seed, self.number = recipe, seed, number
        self.loaders: dict[int, Any] = {}
        self.states: dict[int, tuple[Any, ...]] = {}
        self.epochs = 0
        self.read = 0  # the things of a pass that did not end, once it is abandoned
        self.was_resumed = False
        self.is_spent = False  # whether it can give no more epochs

    def epoch(self, stops: tuple[int, ...] = ()) -> Epoch:
        """The next epoch, interrupted and resumed after each of these numbers of steps."""
        batches = [self._pass(rank, stops) for rank in range(self.recipe.ranks)]
        stops = tuple(stop for stop in stops if stop <= max(map(len, batches)))
        self.was_resumed |= bool(stops)
        self.epochs += 1
        occasion = Occasion(
            self.epochs - 1,
            self.number,
            0 if self.is_spent else self.number,
            stops,
            self.was_resumed,
            self._advice,
        )
        return Epoch(batches, occasion)

    @cached_property
    def _advice(self) -> str:
        loader = self.loaders[0]
        if isinstance(loader, list | tuple | np.ndarray):
            return "`build` gave a sequence. If that is just one epoch, return an iterator."
        holders = [*parts(loader), getattr(loader, "dataset", None)]
        shufflers = [one for one in holders if getattr(one, "shuffle", True) is not False]
        if not self.recipe.each_epoch and any(hasattr(one, "set_epoch") for one in shufflers):
            return "is `set_epoch` called? The loader has one, and no each_epoch= is given."
        return ""

    def _pass(self, rank: int, stops: tuple[int, ...]) -> list[Array]:
        recipe, batches = self.recipe, list[Array]()
        recipe.meter.take(1)
        self.read = 0
        with self._as_rank(rank):
            loader = self.loaders[rank] if rank in self.loaders else self._built(rank)
            self._announce(loader)
            steps = self._steps(loader)
            for stop in stops:
                batches += islice(steps, stop - len(batches))
                if len(batches) == stop and recipe.resume:
                    recipe.meter.take(1)
                    self._announce(fresh := self._built(rank))
                    recipe.resume(loader, fresh)
                    loader, steps = fresh, self._steps(fresh)
            batches += steps
        self.loaders[rank] = loader
        if self.read:
            del batches[max(len(batches) * recipe.most // self.read, 1) :]
            recipe.endings.cut_after = max(recipe.endings.cut_after, len(batches))
        return batches

    @contextmanager
    def _as_rank(self, rank: int) -> Iterator[None]:
        if rank in self.states:
            set_global_states(self.states[rank])
        try:
            yield
        except Exception as error:
            if self.recipe.ranks > 1:
                error.add_note(f"That was on rank {rank}, in epoch {self.epochs}.")
            raise
        if self.recipe.owns_globals and not self.is_spent:
            self.states[rank] = global_states()

    def _built(self, rank: int) -> Any:
        if self.recipe.owns_globals:
            seed_globals(self.seed)
        loader = self.recipe.build(self.seed, rank)
        if not hasattr(loader, "__iter__") and not hasattr(loader, "__getitem__"):
            raise Misuse(f"build gave {loader!r}, but must give an iterable of batches.")
        self.is_spent |= isinstance(loader, Iterator)
        return loader

    def _announce(self, loader: Any) -> None:
        if self.recipe.each_epoch:
            self.recipe.each_epoch(loader, self.epochs)

    def _indexed(self, thing: Any) -> Any:
        assert self.recipe.index
        try:
            return self.recipe.index(thing)
        except (LookupError, TypeError, AttributeError) as error:
            raise Misuse(f"index raised {error!r} on {reprlib.repr(thing)}. Mend it.") from None

    def _steps(self, loader: Any) -> Iterator[Array]:
        """The loader's batches. Single items are taken k at a time."""
        recipe = self.recipe
        things: Iterator[Any] = chain.from_iterable(self._stretches(loader))
        things = map(self._indexed, things) if recipe.index else things
        for thing in things:
            first = _indices(thing)
            yield first if first.ndim else _indices([thing, *islice(things, recipe.k - 1)], False)

    def _stretches(self, loader: Any) -> Iterator[Iterator[Any]]:
        """A pass to its end, unless it seems to have none."""
        recipe, things = self.recipe, iter(loader)
        yield islice(things, recipe.most)
        if (following := next(things, self)) is self:
            return
        waited = 0 if recipe.endings.is_endless else min(LONGEST_PASS, LARGEST_PASS // recipe.k)
        stated = length(loader) or 0
        limit = max(recipe.most + 1, waited, stated if stated <= LONGEST_STATED else 0)
        yield chain([following], islice(things, limit - recipe.most - 1))
        if next(things, self) is not self:
            self.read, self.is_spent, recipe.endings.is_endless = limit, True, True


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
