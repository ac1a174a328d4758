"""Samplers that run in epochs. The epoch, not the batch, is what is independent."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any, Self

import numpy as np

from batchproof import effort
from batchproof.calling.called import Called, CalledSource
from batchproof.calling.conventions import Caller, accepts, parameters
from batchproof.calling.randomness import SEED_GAP, Stream, keeping_globals, seed_globals
from batchproof.calling.subject import Misuse, Results, Source, Traceable
from batchproof.claims.entry import Entry
from batchproof.clock import Clock
from batchproof.findings import Remark
from batchproof.kinds.batches.search.scenario import Scenario
from batchproof.kinds.batches.search.space import InputSpace
from batchproof.kinds.epochs.loaders.examining import Examined, Examiner, require_one_data_set
from batchproof.kinds.epochs.loaders.indexed import ASK, indexed
from batchproof.kinds.epochs.loaders.parts import is_map_style, restarts_workers, setting
from batchproof.meter import Meter
from batchproof.oracle import InputError, inputs
from batchproof.tracing import Untraceable

from .candidates import for_a_rule
from .case import InEpochs
from .launches import Endings, Epoch, Launch, Recipe

WORLD_SIZES = [2, 3, 1, 4, 8]  # that are tried, unless one is given
MAX_STEPS, MAX_ITEMS = 500, 1 << 17  # in an epoch of a searched input
SHORT_LAUNCHES, SHORT_LAUNCH = 8, 3  # so many, of so many epochs, show whether the seed matters
COMPARED = 12  # epochs that are also run without their interruptions
MAX_TRACED = 7  # items, beyond which an epoch has far too many orders


class Epochs(Called, InEpochs):
    """build(weights, k, rng) gives an iterable, each pass over which is one epoch.

    It yields batches, or single items that are then grouped in k. An iterator is built anew for
    each epoch. If `build` has parameters named `rank` and `ranks`, it is called for each rank.

    ranks:      the world size. By default several are tried.
    index:      index(batch) gives the indices in what the loader yields.
    each_epoch: each_epoch(loader, epoch) runs before each pass, as to call `set_epoch`.
    resume:     True to interrupt some epochs, and go on in a new loader through `state_dict` and
                `load_state_dict`. Or resume(interrupted, fresh), which does that by other means.
    rng:        as for `Sampler`.
    """

    has_state = True
    caller: Caller
    doubt = ""  # as `Source.doubt`
    # Each run has its own.
    examiner: Examiner
    endings: Endings

    def __init__(
        self,
        build: Callable[..., Iterable[Any]],
        ranks: int | None = None,
        index: Callable[[Any], Any] | None = None,
        each_epoch: Callable[[Any, int], object] | None = None,
        resume: bool | Callable[[Any, Any], object] | None = None,
        *,
        rng: str | None = None,
    ) -> None:
        names = parameters(build).keys() & {"rank", "ranks"}
        self.ranks = None if ranks is None else inputs.whole(ranks, "ranks")
        self.has_ranks = len(names) == 2
        if len(names) == 1 or (not names and (self.ranks or 1) > 1):
            raise InputError(
                "To run on several ranks, build needs parameters named rank and ranks."
            )
        self.caller = Caller(build, rng, named=names)
        self.index, self.each_epoch = index, each_epoch
        self.resume = _by_state_dict if resume is True else resume or None
        for name, hook, shape in [
            ("index", self.index, ["batch"]),
            ("each_epoch", self.each_epoch, ["loader", "epoch"]),
            ("resume", self.resume, ["interrupted", "fresh"]),
        ]:
            if hook is not None and not accepts(hook, len(shape)):
                raise InputError(f"{name} must be a function of ({', '.join(shape)}).")

    def metered(self, meter: Meter) -> Self:
        subject = super().metered(meter)
        subject.examiner, subject.endings = (
            Examiner(self.each_epoch, meter, self.is_weighted),
            Endings(),
        )
        return subject

    @property
    def owns_globals(self) -> bool:
        return self.has_ranks or self.resume is not None or self.is_under_a_rule

    def source(self, scenario: Scenario, stream: Stream) -> Source:
        return Runs(self, scenario, stream)

    def candidates(
        self, entry: Entry, rng: np.random.Generator, extreme: bool
    ) -> Iterator[Scenario]:
        return for_a_rule() if self.is_under_a_rule else super().candidates(entry, rng, extreme)

    def fitted(self, scenario: Scenario, space: InputSpace) -> Scenario | None:
        if space.is_searched and scenario.n > min(MAX_STEPS * scenario.k, MAX_ITEMS):
            return None
        return self.on_its_ranks(scenario if self.is_under_a_rule else space.affordable(scenario))

    def on_its_ranks(self, scenario: Scenario) -> Scenario:
        ranks = (self.ranks or scenario.ranks or WORLD_SIZES[0]) if self.has_ranks else 0
        return replace(scenario, ranks=ranks)

    def planned(self, space: InputSpace, seed: int) -> list[Scenario]:
        """An input that does not name its world size is tried at others too."""
        if not self.has_ranks or self.ranks or (space.is_searched and self.is_under_a_rule):
            return space.scenarios
        if space.is_searched:
            return [
                replace(one, ranks=max(min(ranks, one.n // one.k), 1))
                for one, ranks in zip(space.scenarios, cycle(WORLD_SIZES))
            ]
        others = [
            replace(one, ranks=ranks, core=False, is_brief=True)
            for one in space.scenarios
            for ranks in WORLD_SIZES
            if ranks != one.ranks
        ]
        return space.scenarios + others


def _by_state_dict(interrupted: Any, fresh: Any) -> None:
    if not hasattr(interrupted, "state_dict") or not hasattr(fresh, "load_state_dict"):
        raise Misuse(
            f"resume=True needs state_dict and load_state_dict, which a {type(fresh).__name__} "
            "lacks. Give resume=lambda interrupted, fresh: ... instead."
        )
    fresh.load_state_dict(interrupted.state_dict())


def _called(subject: Epochs, scenario: Scenario, stream: Stream, seed: int, rank: int) -> Any:
    named = {"rank": rank, "ranks": scenario.ranks} if subject.has_ranks else {}
    if subject.owns_globals or subject.takes_seeds:  # every rank gets the same
        stream = Stream(np.random.default_rng(seed), reserved=[seed])
    return subject.caller.call(scenario.weights, scenario.k, stream, **named)


def _built(subject: Epochs, scenario: Scenario, stream: Stream, seed: int, rank: int) -> Any:
    loader, found = _called(subject, scenario, stream, seed, rank), subject.examiner.found
    if is_map_style(loader) and not subject.index and scenario.identity not in found:
        with keeping_globals():
            found[scenario.identity] = list(_examined(subject, scenario, stream.aside(), seed))
        require_one_data_set(found[scenario.identity])
    return _as_examined(subject, scenario, loader, rank)


def _examined(subject: Epochs, scenario: Scenario, stream: Stream, seed: int) -> Iterator[Examined]:
    """Try a spare DataLoader of each rank on its real data."""
    ranks = min(scenario.ranks or 1, effort.REAL_RANKS)
    part = (1 if scenario.core else effort.SCREENED_REAL) / ranks
    for rank in range(ranks):
        if subject.owns_globals:
            seed_globals(seed)
        if is_map_style(loader := _called(subject, scenario, stream, seed, rank)):
            yield subject.examiner.examined(loader, scenario.n, part)


def _as_examined(subject: Epochs, scenario: Scenario, loader: Any, rank: int) -> Any:
    """The loader, or the copy with indices that stands in for it."""
    found = subject.examiner.found.get(scenario.identity)
    if not found or not found[min(rank, len(found) - 1)].is_indexed or not is_map_style(loader):
        return loader
    items = subject.examiner.items(loader.dataset, scenario.n)
    if items is None:
        raise Misuse(f"Nothing tells which items the data set of rank {rank} holds. {ASK}")
    return indexed(loader, items, has_workers=subject.resume is not None)


class Runs(CalledSource):
    subject: Epochs
    caller: Caller

    def __init__(self, subject: Epochs, scenario: Scenario, stream: Stream) -> None:
        super().__init__(subject, scenario, stream)
        self.owns_globals = subject.owns_globals
        self.said: list[Remark] = []
        self.recipe = Recipe(
            # Not a method: in a cycle, a loader's workers would outlive the run.
            build=partial(_built, subject, scenario, stream),
            ranks=scenario.ranks or 1,
            k=scenario.k,
            most=4 * (scenario.n + scenario.k),  # well after a full pass over the items
            # Where each item must come once, a pass of that many has failed already.
            endings=Endings(is_endless=True) if subject.is_under_a_rule else subject.endings,
            index=subject.index,
            each_epoch=subject.each_epoch,
            resume=subject.resume,
            owns_globals=subject.owns_globals,
            meter=subject.meter,
        )
        self.launch: Launch | None = None
        self.uninterrupted: Launch | None = None  # the same launch, for comparison
        self.epochs = self.launches = 0
        self.longest = 0  # the most epochs of one loader
        self.shortest = np.inf  # the fewest steps that a rank has taken in an epoch

    @property
    def examined(self) -> list[Examined]:
        return self.subject.examiner.found.get(self.scenario.identity, [])

    @property
    def doubt(self) -> str:
        doubts = (self.subject.doubt, super().doubt, *(one.doubt for one in self.examined))
        return next(filter(None, doubts), "")

    def longest_runs(self) -> dict[str, int]:
        return {"draw": 0, "epoch": self.longest}

    def remarks(self) -> list[Remark]:
        remarks = self.said + super().remarks() + self.subject.examiner.remarks()
        if steps := self.recipe.endings.cut_after:
            text = (
                f"The loader's passes seemed endless, and were cut after at most {steps:,} steps."
            )
            remarks.append(Remark("Cut short", text, steps, is_caveat=True))
        if self.subject.snapshot and not self.subject.snapshot.is_whole:
            text = "the loader holds an iterator or a connection, which the run may have advanced"
            remarks.append(Remark("Not put back", text))
        return remarks

    def draw(self, count: int, clock: Clock) -> Results:
        self.subject.examiner.clock = clock
        return super().draw(count, clock)

    def results(self, count: int) -> Iterator[Epoch]:
        while True:
            if self.launch is None or self._is_over(self.launch):
                self.launch = self._launched()
            epoch = self.launch.epoch(self._stops())
            if not self.epochs and restarts_workers(self.launch.loaders[0]):
                advice = "its workers start anew for each epoch. Try persistent_workers=True"
                self.said.append(Remark("Slow", advice, is_for_timeouts=True))
            if self.uninterrupted and self.epochs < COMPARED:
                self._compare(epoch, self.uninterrupted.epoch())
            if not self.epochs and self.subject.is_under_a_rule and self.caller.kind == "global":
                self._compare_builds(epoch, self.launch)
            if not epoch.occasion.stops:
                self.shortest = min(self.shortest, *map(len, epoch.ranks))
            self.epochs += 1
            self.longest = max(
                self.longest, self.epochs if self.subject.is_live else self.launch.epochs
            )
            yield epoch._replace(is_in_order=all(one.is_in_order for one in self.examined))

    def traceable(self) -> Traceable:
        """The first epoch of a fresh loader."""
        subject, scenario, recipe = self.subject, self.scenario, self.recipe
        if subject.is_live:
            raise Untraceable("a live loader cannot be built anew for each path")
        if recipe.ranks > 1 or recipe.resume:
            raise Untraceable("several ranks, and resuming, are checked on real epochs")
        if scenario.n > MAX_TRACED or scenario.is_brief:
            raise Untraceable("the input is too large")
        if not self.launch or setting(self.launch.loaders.get(0), "num_workers"):
            raise Untraceable("its epochs are drawn by workers")
        named = {"rank": 0, "ranks": 1} if subject.has_ranks else {}

        def build(randomness: Any) -> Any:
            loader = self.caller.function(scenario.weights.copy(), scenario.k, randomness, **named)
            return _as_examined(subject, scenario, loader, 0)

        def first_epoch(randomness: Any) -> Epoch:
            built = replace(recipe, build=lambda seed, rank: build(randomness), owns_globals=False)
            return Launch(built, 0, 0).epoch()

        return self.traced(first_epoch)

    def _is_over(self, launch: Launch) -> bool:
        takes_randomness = self.caller.kind != "global"
        if takes_randomness and self.subject.is_under_a_rule and self.launches <= SHORT_LAUNCHES:
            return launch.is_spent or launch.epochs >= SHORT_LAUNCH
        # Samplers add the epoch to the seed, which must not then reach another launch's.
        return launch.is_spent or (self.subject.takes_seeds and launch.epochs >= SEED_GAP // 2)

    def _launched(self) -> Launch:
        seed = self.stream.spaced_seed() if self.owns_globals or self.subject.takes_seeds else 0
        self.launches += 1
        is_compared = self.recipe.resume and self.epochs < COMPARED
        self.uninterrupted = Launch(self.recipe, seed, self.launches - 1) if is_compared else None
        return Launch(self.recipe, seed, self.launches - 1)

    def _stops(self) -> tuple[int, ...]:
        """Three epochs in eight are interrupted: at the first step, the last, and anywhere twice.

        None is before its first batch or after its last, where loaders may rightly differ on which
        epoch comes next.
        """
        if (
            not self.recipe.resume
            or not 1 < self.shortest < np.inf
            or self.epochs % 8 not in (1, 2, 5)
        ):
            return ()
        last = int(self.shortest) - 1
        if self.epochs in (1, 2):
            return (1 if self.epochs == 1 else last,)
        stops = self.stream.rng.integers(1, last + 1, size=1 + self.epochs % 2)
        return tuple(np.unique(stops).tolist())

    def _compare(self, epoch: Epoch, uninterrupted: Epoch) -> None:
        if epoch.has_the_batches_of(uninterrupted):
            if epoch.occasion.stops:
                self.said.append(
                    Remark(
                        "Resuming",
                        f"identical to an uninterrupted run, in the first {COMPARED} epochs",
                        -1,
                    )
                )
            return
        if epoch.occasion.was_resumed:
            text, weight = f"not identical to an uninterrupted run, from {epoch.occasion}", 1
        else:
            text, weight = "not compared, since two uninterrupted runs differ too", 2
        self.said.append(Remark("Resuming", text, weight))
        self.uninterrupted = None

    def _compare_builds(self, first: Epoch, launch: Launch) -> None:
        """A build that takes no randomness may have a fixed seed, which is worth knowing."""
        if self.scenario.n < 12 or len(first.ranks[0]) < 3 or self.subject.is_live:
            return
        other = Launch(self.recipe, self.stream.spaced_seed(), 0)
        if first.has_the_batches_of(other.epoch()):
            self.said.append(Remark("Fresh builds", "each starts with the same order"))
