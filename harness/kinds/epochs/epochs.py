"""Samplers that run in epochs. The epoch, not the batch, is what is independent."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from inspect import Parameter
from itertools import cycle
from typing import Any, Self

import numpy as np

from batchproof.calling.called import Called
from batchproof.calling.conventions import Caller, accepts, parameters
from batchproof.calling.randomness import Stream
from batchproof.calling.subject import Source
from batchproof.claims.entry import Entry
from batchproof.kinds.batches.search.scenario import Scenario
from batchproof.kinds.batches.search.space import InputSpace
from batchproof.kinds.epochs.checks.same_order import LEAST_STEPS
from batchproof.kinds.epochs.loaders.examining import Examined, Examiner
from batchproof.kinds.epochs.ranks.host import Found, Recipe
from batchproof.kinds.epochs.ranks.worlds import MAX_GROUP, Worlds
from batchproof.meter import Meter
from batchproof.oracle import InputError, inputs

from . import restarts
from .candidates import for_a_rule
from .claims import WholeEpochs
from .launches import Endings
from .mixtures import Blend
from .runs import Runs
from .setups import Setup
from .streams import StreamRuns
from .subject import InEpochs

WORLD_SIZES = [2, 3, 1, 4, 8]  # that are tried, unless one is given
WORLD_SIZE_NAMES = {"world_size", "world", "num_replicas", "num_ranks", "num_processes"}
MAX_STEPS, MAX_ITEMS = 500, 1 << 17  # in an epoch of a searched input
MAX_ORDERED = 1 << 22  # items in the one that has enough steps for its order to count


class Epochs(Called, InEpochs):
    """build(weights, k, rng) gives an iterable, each pass over which is one epoch.

    It yields batches, or single items that are then grouped in k. An iterator is built anew for
    each epoch. With `ranks`, or parameters named `rank` and `ranks`, `build` is called in a real
    process for each rank.

    ranks:       the world size. By default several are tried.
    index:       index(batch) gives the indices in what the loader yields.
    each_epoch:  each_epoch(loader, epoch) runs before each pass, as to call `set_epoch`.
    resume:      True to restart the run now and then, and go on in a new loader through
                 `state_dict` and `load_state_dict`. Or resume(interrupted, fresh), which does that
                 by other means.
    replicas:    so many ranks in a row must yield the same batches, and count as one.
    resume_with: keywords for `build` after a restart. "ranks" changes the world size.
    noise:       noise(batch) gives a number that each example's augmentation drew.
    rng:         as for `Sampler`.
    """

    has_state = True
    caller: Caller
    doubt = ""  # as `Source.doubt`
    too_slow = ""  # why no input can be checked in time
    # Each run has its own.
    recipe: Recipe
    worlds: Worlds
    endings: Endings
    found: Found
    examined: dict[tuple[int, ...], dict[int, Examined]]  # by input, then by rank

    def __init__(
        self,
        build: Callable[..., Iterable[Any]],
        ranks: int | None = None,
        index: Callable[[Any], Any] | None = None,
        each_epoch: Callable[[Any, int], object] | None = None,
        resume: bool | Callable[[Any, Any], object] | None = None,
        *,
        replicas: int = 1,
        resume_with: Mapping[str, Any] | None = None,
        noise: Callable[[Any], Any] | None = None,
        rng: str | None = None,
    ) -> None:
        self.replicas = inputs.whole(replicas, "replicas")
        self.ranks = None if ranks is None else self._world_size(ranks, "ranks")
        self.resume_with = _resumed_keywords(build, resume_with)
        if "ranks" in self.resume_with:
            self._world_size(self.resume_with["ranks"], "the ranks of resume_with")
        for name in parameters(build).keys() & WORLD_SIZE_NAMES:
            if parameters(build)[name].default is Parameter.empty:
                raise InputError(f"Is `{name}` the world size? Name that parameter `ranks`.")
        self.named = frozenset(parameters(build).keys() & {"rank", "ranks"})
        sizes = (self.ranks or 1, self.replicas, self.resume_with.get("ranks", 1))
        self.has_ranks = bool(self.named) or max(sizes) > 1
        self.caller = Caller(build, rng, named=self.named | (self.resume_with.keys() - {"ranks"}))
        self.index, self.noise, self.each_epoch = index, noise, each_epoch
        self.resume = resume or bool(self.resume_with)
        for name, hook, shape in [
            ("index", index, ["batch"]),
            ("noise", noise, ["batch"]),
            ("each_epoch", each_epoch, ["loader", "epoch"]),
            ("resume", None if isinstance(resume, bool) else resume, ["interrupted", "fresh"]),
        ]:
            if hook is not None and not accepts(hook, len(shape)):
                raise InputError(f"{name} must be a function of ({', '.join(shape)}).")

    def _world_size(self, size: Any, name: str) -> int:
        if inputs.whole(size, name) % self.replicas:
            raise InputError(f"{name} is {size}, but must be a multiple of the replicas.")
        return int(size)

    def examiner(self) -> Examiner:
        return Examiner(self.each_epoch, self.is_weighted)

    def metered(self, meter: Meter) -> Self:
        subject = super().metered(meter)
        subject.recipe = Recipe(
            caller=subject.caller,
            named=self.named,
            index=self.index,
            noise=self.noise,
            each_epoch=self.each_epoch,
            resume=self.resume,
            examiner=self.examiner(),
            owns_globals=self.has_ranks or bool(self.resume) or self.is_under_a_rule,
        )
        subject.worlds, subject.endings = Worlds(subject.recipe), Endings()
        subject.found, subject.examined = {}, {}
        return subject

    def close(self) -> None:
        self.worlds.close()
        super().close()

    def source(self, scenario: Scenario, stream: Stream) -> Source:
        return (StreamRuns if isinstance(self.entry, Blend) else Runs)(self, scenario, stream)

    def candidates(
        self, entry: Entry, rng: np.random.Generator, extreme: bool
    ) -> Iterator[Scenario]:
        if not self.is_under_a_rule:
            return super().candidates(entry, rng, extreme)
        return (replace(one, ranks=self._replicated(one.ranks)) for one in for_a_rule())

    def _replicated(self, ranks: int) -> int:
        return min(ranks, max(MAX_GROUP // self.replicas, 2)) * self.replicas

    def fitted(self, scenario: Scenario, space: InputSpace) -> Scenario | None:
        if space.is_searched and scenario.n > min(MAX_STEPS * scenario.k, MAX_ITEMS):
            return None
        return self.on_its_ranks(scenario if self.is_under_a_rule else space.affordable(scenario))

    def on_its_ranks(self, scenario: Scenario) -> Setup:
        ranks = self.ranks or scenario.ranks or self._replicated(WORLD_SIZES[0])
        return Setup.of(scenario, ranks=(ranks + -ranks % self.replicas) * self.has_ranks)

    def planned(self, space: InputSpace, seed: int) -> list[Scenario]:
        """Each input is also tried in the other ways that its run could be set up."""
        setups = [Setup.of(one) for one in space.scenarios]
        is_sized = bool(self.ranks) or not self.has_ranks
        if space.is_searched:
            if not is_sized and not self.is_under_a_rule:
                setups = [
                    replace(one, ranks=self._replicated(max(min(ranks, one.n // one.k), 1)))
                    for one, ranks in zip(setups, cycle(WORLD_SIZES))
                ]
            if self.is_under_a_rule:
                setups = _with_enough_steps(setups, space)
            if self.resume:
                setups = [replace(one, opening=place) for place, one in enumerate(setups)]
        others = [
            replace(one, core=False, are_seeded_alike=not one.are_seeded_alike)
            for one in setups
            if one.core and (one.ranks > 1 or self.resume)
        ]
        for one in [] if space.is_searched else setups:
            brief = replace(one, core=False, is_brief=True)
            sizes = [] if is_sized else dict.fromkeys(map(self._replicated, WORLD_SIZES))
            others += [replace(brief, ranks=ranks) for ranks in sizes if ranks != one.ranks]
            # A build that takes no seed has just one launch, and so one first restart.
            if self.resume and self.caller.kind == "global":
                openings = range(one.opening + 1, one.opening + restarts.KINDS)
                others += [replace(brief, opening=opening) for opening in openings]
        return [*setups, *others]


def _with_enough_steps(setups: list[Setup], space: InputSpace) -> list[Setup]:
    """With an input on which the order counts, if the user's world size or k leaves no core one."""
    assert isinstance(space.entry, WholeEpochs)
    assert space.accepted
    core, others = [one for one in setups if one.core], [one for one in setups if not one.core]
    has_enough = any(one.n >= LEAST_STEPS * one.items_of_a_step for one in core)
    least = min(setups, key=lambda one: one.items_of_a_step)
    n = (LEAST_STEPS + 1) * least.items_of_a_step + 1
    if space.entry.passes.order != "changes" or has_enough or n > MAX_ORDERED:
        return setups
    longer = replace(least, weights=np.ones(n), core=False, is_brief=False, is_for_the_order=True)
    return [*core, longer, *others] if space.accepted.admit(longer, space.entry) else setups


def _resumed_keywords(build: Any, keywords: Mapping[str, Any] | None) -> dict[str, Any]:
    if not isinstance(keywords, Mapping | None):
        raise InputError('resume_with must be a dictionary, such as {"ranks": 4}.')
    own = parameters(build)
    takes_any = any(one.kind is one.VAR_KEYWORD for one in own.values())
    for name in (keywords or {}).keys() - {"ranks"}:
        if not (own[name].default is not own[name].empty if name in own else takes_any):
            raise InputError(
                f"resume_with names {name!r}. Give build such a parameter, whose default is its "
                "value before a restart."
            )
    return dict(keywords or {})
