"""One training run of a loader on all its ranks, through its restarts."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from operator import methodcaller
from typing import Any

from batchproof.calling.watch import SourceWatch
from batchproof.clock import Clock
from batchproof.findings import Fault, Finding, Flaw
from batchproof.kinds.epochs.checks.epochs import BETWEEN, Occasion
from batchproof.kinds.epochs.loaders.examining import Examined, require_one_data_set
from batchproof.kinds.epochs.loaders.parts import Traits
from batchproof.kinds.epochs.ranks.host import Errand, Reply
from batchproof.kinds.epochs.ranks.orders import Announce, Build, Load, Order, Save, Take
from batchproof.kinds.epochs.ranks.worlds import Place, Worlds
from batchproof.meter import Meter, OutOfCalls

from .epoch import Epoch, are_same

type Stops = tuple[int, ...]  # the steps of an epoch after which it is restarted, or BETWEEN
type Request = Callable[[Launch], Epoch]  # for an epoch, or for a stretch

_numbers = count()


@dataclass
class Endings:
    """What a run has learnt of how long its loader's passes are."""

    is_endless: bool = False  # whether one has outlasted the longest that is waited for
    cut_after: int = 0  # the most steps that were kept of a pass that did not end


@dataclass
class Site:
    """What the launches at one input share."""

    worlds: Worlds
    here: Place | None  # unless the ranks are real
    meter: Meter
    endings: Endings
    replicas: int
    resume_with: dict[str, Any]
    clock: Clock = field(default_factory=lambda: Clock(math.inf))
    watch: SourceWatch | None = None  # that is told of what real ranks run
    examined: dict[int, Examined] = field(default_factory=dict)

    def place(self, size: int) -> Place:
        return self.here or self.worlds.place(size)


class Launch:
    """Every rank starts from the same seed. `chosen` runs only some of the first world's ranks."""

    def __init__(self, site: Site, first: Build, number: int, chosen: range | None = None) -> None:
        self.site, self.first, self.number = site, first, number
        self.chosen = chosen or range(first.ranks)
        self.resumed = first._replace(
            ranks=site.resume_with.get("ranks", first.ranks),
            keywords={name: one for name, one in site.resume_with.items() if name != "ranks"},
        )
        self.history: list[Stops] = []  # as they were meant, for each epoch that has begun
        self.requests: list[Request] = []  # with which another launch can do as this one did
        self.log: list[tuple[Order, ...]] = []
        self.traits = Traits()
        self.was_resumed = self.yields_items = False
        self.taken = 0  # steps of a pass that is read in stretches
        self.has_ended = True  # whether every rank's pass has
        self.is_spent = False  # whether it can give no more epochs
        self.size, self.key = first.ranks, next(_numbers)
        self.place: Place | None = None
        self.checkpoints: list[bytes | None] = []  # on their way to another world

    @property
    def width(self) -> int:
        return max(self.first.ranks, self.resumed.ranks)

    @property
    def epoch_number(self) -> int:
        return self.first.epoch + len(self.history) - 1

    def _begun(self, stops: Stops) -> list[Order]:
        """The orders that begin the next epoch."""
        building: list[Order] = [] if self.history else [self.first]
        self.history.append(stops)
        return [*building, Announce(self.epoch_number)]

    def epoch(self, stops: Stops = ()) -> Epoch:
        """The next epoch, with those of these restarts that every rank's pass reaches."""
        self.requests.append(methodcaller("epoch", stops))
        orders, made, number = self._begun(stops), list[int](), self.epoch_number
        if len(self.history) > 1 and BETWEEN in stops:
            orders, made = [*self.restarted(), Load(), *orders], [BETWEEN]
        stretches, taken, size, since = list[dict[int, Reply]](), 0, self.size, 0
        for stop in (one for one in stops if one != BETWEEN):
            stretches.append(self.run(*orders, Take(stop - taken)))
            if any(reply.has_ended for reply in stretches[-1].values()):
                orders = []
                break
            since = len(stretches) if self.size != self.resumed.ranks else since
            orders = [*self.restarted(), Announce(number), Load()]
            made, taken = [*made, stop], stop
        stretches.append(self.run(*orders, Take()))
        last = self._joined(stretches[since:], "batches")[: self.size // self.site.replicas]
        is_whole = self.size == size == self.width
        occasion = self.occasion(tuple(made))._replace(
            last_steps=() if is_whole else tuple(map(len, last)), is_resized=since > 0
        )
        rest = self._joined(stretches[-1:], "batches")[: len(last)]
        return self.gathered(stretches, occasion)._replace(rest=tuple(map(len, rest)))

    def stretch(self, steps: int, is_restarted: bool = False) -> Epoch:
        """So many more steps of the pass that is under way, or else of the next."""
        self.requests.append(methodcaller("stretch", steps, is_restarted))
        orders: list[Order] = []
        is_restarted &= not self.has_ended
        if self.has_ended:
            orders = self._begun(())
        elif is_restarted:
            orders = [*self.restarted(), Announce(self.epoch_number), Load()]
        else:
            self.site.meter.take_all(self.size)
        stops = (self.taken,) * is_restarted
        replies = self.run(*orders, Take(steps))
        self.taken = 0 if self.has_ended else self.taken + steps
        counts = tuple(len(one.batches) for one in replies.values())[:: self.site.replicas]
        return self.gathered([replies], self.occasion(stops)._replace(last_steps=counts))

    def occasion(self, stops: Stops = ()) -> Occasion:
        number, run = self.epoch_number, 0 if self.traits.is_iterator else self.number
        advice, replicas = self.traits.advice, self.site.replicas
        return Occasion(
            number, self.number, run, stops, self.was_resumed, advice, replicas=replicas
        )

    def gathered(self, stretches: list[dict[int, Reply]], occasion: Occasion) -> Epoch:
        for replies in stretches:
            _require_alike(replies, occasion)
        batches, noise = self._joined(stretches, "batches"), self._joined(stretches, "noise")
        for rank, reply in stretches[-1].items():
            if reply.kept < 1 and not rank % self.site.replicas:
                own, endings = rank // self.site.replicas, self.site.endings
                kept = max(int(len(batches[own]) * reply.kept), 1)
                del batches[own][kept:], noise[own][kept:]
                endings.cut_after, endings.is_endless = max(endings.cut_after, kept), True
                self.is_spent = True
        is_in_order = all(one.is_in_order for one in self.site.examined.values())
        return Epoch(batches, occasion, is_in_order, noise, self.traits.workers or 1)

    def _joined(self, stretches: list[dict[int, Reply]], part: str) -> list[list[Any]]:
        return [
            [
                one
                for replies in stretches
                if rank in replies
                for one in getattr(replies[rank], part)
            ]
            for rank in range(0, self.width, self.site.replicas)
        ]

    def restarted(self) -> list[Order]:
        """Make a checkpoint, and give the order for the loader that is to load it."""
        self.was_resumed = True
        self.run(Save(self.resumed.ranks))
        self.resumed = self.resumed._replace(restarts=self.resumed.restarts + 1)
        return [self.resumed]

    def run(self, *orders: Order, method: str = "follow") -> dict[int, Reply]:
        site = self.site
        if self.place and self.place.is_closed:  # for another launch's sake
            lost, self.log, self.place, self.size = self.log, [], None, self.first.ranks
            for earlier in lost:
                self.run(*earlier)
        ranks = [rank for rank in range(self.size) if rank % self.first.ranks in self.chosen]
        if not ranks:
            return {}
        site.meter.take_all(len(ranks) * any(isinstance(one, Announce) for one in orders))
        errand = Errand(
            self.key,
            orders,
            usual=4 * (len(self.first.weights) + self.first.k),  # well after a full pass
            is_endless=site.endings.is_endless,
            calls=(site.meter.limit - site.meter.spent) // len(ranks),
            seconds=site.clock.left,
            is_watched=bool(site.watch),
        )
        held = self.checkpoints or [None]
        errands = {rank: errand._replace(checkpoint=held[rank % len(held)]) for rank in ranks}
        self.log.append(orders)
        self.place = self.place or site.place(self.size)
        try:
            replies = site.worlds.ask(self.place, method, errands)
        except OutOfCalls:
            site.meter.has_run_out = True
            raise
        if method == "follow":
            self._note(replies)
        return replies

    def _note(self, replies: dict[int, Reply]) -> None:
        site = self.site
        for reply in replies.values():
            site.meter.take_all(reply.calls)
            if site.watch and reply.watch:
                site.watch.absorb(reply.watch)
        new = {rank: one.examined for rank, one in replies.items() if one.examined}
        if new.keys() - site.examined.keys():
            site.examined |= new
            require_one_data_set(site.examined)
        first = next(iter(replies.values()))
        self.traits = first.traits or self.traits
        self.yields_items |= first.yields_items
        self.is_spent |= self.traits.is_iterator
        self.has_ended = all(reply.has_ended for reply in replies.values())
        self.checkpoints = []
        if first.checkpoint:
            self.checkpoints = [replies.get(rank, first).checkpoint for rank in range(self.size)]
            self.end()
            self.size = self.resumed.ranks

    def end(self) -> None:
        """Let its loaders go, with their workers."""
        if self.place:
            self.place.forget(self.key)
        self.place = None


def _require_alike(replies: dict[int, Reply], occasion: Occasion) -> None:
    for rank, reply in replies.items():
        first = rank - rank % occasion.replicas
        if first == rank or first not in replies:
            continue
        for part in "batches", "noise":
            if not are_same(getattr(reply, part), getattr(replies[first], part)):
                what = f"Ranks {first} and {rank} are replicas, but have different {part}."
                raise Fault(Finding(Flaw.REPLICAS, what, place=str(occasion)))
