"""Carrying out orders on the user's code, in whichever process holds a rank."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from batchproof import effort
from batchproof.calling.conventions import Caller
from batchproof.calling.randomness import (
    Stream,
    global_states,
    keeping_globals,
    seed_globals,
    set_global_states,
)
from batchproof.calling.subject import Misuse
from batchproof.calling.watch import SourceWatch
from batchproof.kinds.epochs.loaders.examining import Examined, Examiner, Ration
from batchproof.kinds.epochs.loaders.indexed import ASK, indexed
from batchproof.kinds.epochs.loaders.parts import Traits, is_map_style, traits_of
from batchproof.meter import Meter
from batchproof.oracle.values import Array, Floats

from .orders import Announce, Build, Load, Order, Save, Take
from .reading import Hook, Pass

type Resume = Callable[[Any, Any], object]
type Found = dict[tuple[int, ...], dict[int, Examined]]  # by input and world size, then by rank


@dataclass(frozen=True)
class Recipe:
    """The user's code, and how to run it."""

    caller: Caller
    named: frozenset[str]  # of `rank` and `ranks`, those that `build` takes
    index: Hook
    noise: Hook
    each_epoch: Callable[[Any, int], object] | None
    resume: Resume | bool
    examiner: Examiner
    owns_globals: bool  # whether each rank needs global generators of its own


class Errand(NamedTuple):
    launch: int
    orders: tuple[Order, ...]
    usual: int  # things in a pass, past which it may be endless
    is_endless: bool  # whether another pass has been
    checkpoint: bytes | None = None  # from a rank of another world
    calls: int = 0  # that examining a loader may make
    seconds: float = math.inf
    is_watched: bool = False


@dataclass
class Reply:
    batches: list[Array] = field(default_factory=list)
    noise: list[Floats] = field(default_factory=list)
    has_ended: bool = False  # whether the pass was seen to
    yields_items: bool = False  # rather than batches
    kept: Fraction | int = 1  # the part to keep of a pass that was abandoned
    traits: Traits | None = None  # of a loader that was built
    examined: Examined | None = None
    checkpoint: bytes | None = None
    convention: tuple[str, str] = ("", "")  # the kind of randomness, and any doubt about it
    calls: int = 0
    watch: SourceWatch | None = None


class Host:
    """The ranks that one process holds, for each launch that is under way."""

    def __init__(self, recipe: Recipe, stream: Stream | None, found: Found) -> None:
        """Builds get `stream` for their randomness, unless they need equal seeds."""
        self.recipe, self.stream, self.found = recipe, stream, found
        self.ranks: dict[tuple[int, int], Rank] = {}

    def follow(self, number: int, errand: Errand) -> Reply:
        rank = self.ranks.setdefault((errand.launch, number), Rank(self.recipe, number))
        reply = Reply(watch=SourceWatch(self.recipe.caller.original) if errand.is_watched else None)
        with reply.watch.watching(is_new_input=True) if reply.watch else nullcontext():
            rank.follow(errand, reply, self)
        return reply

    def forget(self, launches: set[int]) -> None:
        self.ranks = {key: rank for key, rank in self.ranks.items() if key[0] not in launches}

    def settle(self, number: int, errand: Errand) -> Reply:
        """Find the kind of randomness that `build` takes, by following the errand with each."""
        caller, reply = self.recipe.caller, Reply()

        def attempt(count: int) -> None:
            for _ in range(count):
                Rank(self.recipe, number).follow(errand, reply, self)

        caller.settle(attempt)
        return Reply(reply.batches, convention=(caller.kind, caller.doubt))

    def called(self, build: Build, rank: int, is_spare: bool = False) -> Any:
        recipe, stream = self.recipe, self.stream
        if recipe.owns_globals:
            seed_globals(build.global_seed(rank))
        if not stream or recipe.owns_globals or recipe.caller.kind == "seed":
            stream = Stream(np.random.default_rng(build.seed), reserved=[build.seed])
        elif is_spare:
            stream = stream.aside()
        place = {"rank": rank, "ranks": build.ranks}
        named = {name: place[name] for name in recipe.named} | build.keywords
        return recipe.caller.call(build.weights, build.k, stream, **named)

    def examined(self, build: Build, rank: int, errand: Errand, reply: Reply) -> Examined:
        """Try a spare DataLoader on its real data, once for each input."""
        found = self.found.setdefault((*build.input, build.ranks), {})
        if rank >= effort.REAL_RANKS and found:  # the first few speak for a crowd
            return next(iter(found.values()))
        if rank not in found:
            meter = Meter(errand.calls)
            part = (1 if build.is_core else effort.SCREENED_REAL) / min(
                build.ranks, effort.REAL_RANKS
            )
            with keeping_globals():
                spare = self.called(build, rank, is_spare=True)
                found[rank] = self.recipe.examiner.examined(
                    spare, len(build.weights), Ration(part, meter, errand.seconds)
                )
            reply.calls = meter.spent
        reply.examined = found[rank]
        return found[rank]

    def as_examined(self, loader: Any, examined: Examined, n: int) -> Any:
        """The loader, or the copy with indices that stands in for it."""
        if not examined.is_indexed:
            return loader
        if (items := self.recipe.examiner.items(loader.dataset, n)) is None:
            raise Misuse(f"Nothing tells which items one rank's data set holds. {ASK}")
        return indexed(loader, items, has_workers=bool(self.recipe.resume))


class Rank:
    """One rank of one launch. It does not keep its host: in a cycle, its workers would linger."""

    def __init__(self, recipe: Recipe, number: int) -> None:
        self.recipe, self.number = recipe, number
        self.build: Build
        self.loader: Any = None
        self.under_way: Pass | None = None
        self.checkpoint: Any = None
        self.globals: tuple[Any, ...] | None = None

    def follow(self, errand: Errand, reply: Reply, host: Host) -> None:
        if self.globals:
            set_global_states(self.globals)
        if errand.checkpoint:
            self.checkpoint = cloudpickle.loads(errand.checkpoint)
        for order in errand.orders:
            match order:
                case Build():
                    self._build(order, errand, reply, host)
                case Announce(epoch):
                    self.under_way = None
                    if self.recipe.each_epoch:
                        self.recipe.each_epoch(self.loader, epoch)
                case Take(steps):
                    self._take(steps, errand, reply)
                case Save(ranks):
                    self._save(ranks, reply)
                case Load():
                    self._load()
        if self.recipe.owns_globals:
            self.globals = global_states()

    def _build(self, build: Build, errand: Errand, reply: Reply, host: Host) -> None:
        self.build = build
        self.loader = self.under_way = None  # so that its workers end first
        loader = host.called(build, self.number)
        if not hasattr(loader, "__iter__") and not hasattr(loader, "__getitem__"):
            raise Misuse(f"build gave {loader!r}, but must give an iterable of batches.")
        if is_map_style(loader) and not self.recipe.index and not self.recipe.noise:
            examined = host.examined(build, self.number, errand, reply)
            loader = host.as_examined(loader, examined, len(build.weights))
        self.loader = loader
        reply.traits = traits_of(loader, has_each_epoch=bool(self.recipe.each_epoch))

    def _take(self, steps: int | None, errand: Errand, reply: Reply) -> None:
        recipe = self.recipe
        way = self.under_way or Pass(self.loader, self.build.k, recipe.index, recipe.noise)
        longest = way.longest(errand.usual, errand.is_endless) if steps is None else None
        reply.batches, reply.noise = way.take(steps, longest and longest + 1)
        reply.has_ended, reply.yields_items, self.under_way = way.has_ended, way.yields_items, way
        if longest and not way.has_ended:
            reply.kept = Fraction(errand.usual, longest + 1)

    def _save(self, ranks: int, reply: Reply) -> None:
        self.checkpoint = self.loader
        if self.recipe.resume is True:
            self.checkpoint = _method(self.loader, "state_dict")()
        if ranks != self.build.ranks:
            try:
                reply.checkpoint = cloudpickle.dumps(self.checkpoint)
            except Exception as error:
                raise Misuse(
                    f"To reach another world size a checkpoint is pickled, which raised {error!r}. "
                    "Give the loader a state_dict of plain values, and resume=True."
                ) from None

    def _load(self) -> None:
        checkpoint, self.checkpoint = self.checkpoint, None
        if callable(self.recipe.resume):
            self.recipe.resume(checkpoint, self.loader)
        else:
            _method(self.loader, "load_state_dict")(checkpoint)


def _method(loader: Any, name: str) -> Any:
    if not hasattr(loader, name):
        raise Misuse(
            f"resume=True needs state_dict and load_state_dict, which a {type(loader).__name__} "
            "lacks. Give resume=lambda interrupted, fresh: ... instead."
        )
    return getattr(loader, name)
