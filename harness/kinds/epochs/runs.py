"""The epochs of a loader at one input, from one launch after another."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from batchproof.calling.called import CalledSource
from batchproof.calling.conventions import Caller
from batchproof.calling.randomness import SEED_GAP, Stream
from batchproof.calling.subject import Results, Traceable
from batchproof.calling.watch import SourceWatch
from batchproof.clock import Clock
from batchproof.findings import Remark, Unchecked
from batchproof.kinds.batches.search.scenario import Scenario
from batchproof.kinds.epochs.checks.epochs import BETWEEN
from batchproof.kinds.epochs.loaders.examining import stand_in_remarks
from batchproof.kinds.epochs.loaders.parts import Traits
from batchproof.kinds.epochs.loaders.workers import quick_to_start
from batchproof.kinds.epochs.ranks.host import Host
from batchproof.kinds.epochs.ranks.orders import Announce, Build, Take
from batchproof.kinds.epochs.ranks.worlds import MAX_GROUP, Here
from batchproof.rare import OutOfReach, Probe
from batchproof.tracing import Untraceable

from .crowds import doubt_of_a_fail, require_no_group
from .epoch import Epoch, split_if_rolled_over
from .launches import Endings, Launch, Site
from .restarts import Restarts
from .setups import Setup
from .twins import Twin

if TYPE_CHECKING:
    from .epochs import Epochs

SHORT_LAUNCHES, SHORT_LAUNCH = 8, 4  # so many, of so many epochs, show whether the seed matters
MAX_TRACED = 7  # items, beyond which an epoch has far too many orders


class Runs(CalledSource):
    subject: Epochs
    scenario: Setup
    caller: Caller

    def __init__(self, subject: Epochs, scenario: Scenario, stream: Stream) -> None:
        super().__init__(subject, Setup.of(scenario), stream)
        self.owns_globals = subject.recipe.owns_globals and not subject.has_ranks
        self.site = Site(
            worlds=subject.worlds,
            here=None if subject.has_ranks else Here(Host(subject.recipe, stream, subject.found)),
            meter=subject.meter,
            # Where each item must come once, a pass that seems endless has failed already.
            endings=Endings(is_endless=True) if subject.is_under_a_rule else subject.endings,
            replicas=subject.replicas,
            resume_with=subject.resume_with,
            examined=subject.examined.setdefault(self.scenario.identity, {}),
        )
        self.restarts = Restarts(self.scenario.opening, stream.rng)
        self.said: list[Remark] = []
        self.launch: Launch | None = None
        self.recent: list[Launch] = []  # those that the latest draw took its epochs from
        self.twin = Twin(is_wanted=bool(subject.resume))
        self.epochs = self.launches = self.restarted = self.between = 0
        self.longest = 0  # the most epochs of one loader
        self.pace = 0.0  # seconds that the latest epoch took

    @property
    def is_crowded(self) -> bool:
        return max(self.scenario.ranks, self.site.resume_with.get("ranks", 0)) > MAX_GROUP

    @property
    def progress(self) -> int:
        return super().progress + self.site.worlds.progress

    @property
    def doubt(self) -> str:
        examined = (one.doubt for one in self.site.examined.values())
        if doubt := next(filter(None, [self.subject.doubt, super().doubt, *examined]), ""):
            return doubt
        return doubt_of_a_fail(self.site, self.recent) if self.is_crowded else ""

    def longest_runs(self) -> dict[str, int]:
        return {"draw": 0, "epoch": self.longest}

    def remarks(self) -> list[Remark]:
        examined = [one for each in self.subject.examined.values() for one in each.values()]
        remarks = self.said + self.twin.remarks + super().remarks() + stand_in_remarks(examined)
        remarks += self.site.worlds.remarks()
        if steps := self.site.endings.cut_after:
            text = (
                f"The loader's passes seemed endless, and were cut after at most {steps:,} steps."
            )
            remarks.append(Remark("Cut short", text, steps, is_caveat=True))
        if self.subject.snapshot and not self.subject.snapshot.is_whole:
            text = "the loader holds an iterator or a connection, which the run may have advanced"
            remarks.append(Remark("Not put back", text))
        if self.subject.recipe.resume and self.scenario.core:
            text = f"{self.restarted:,} on one input, of which {self.between:,} between epochs"
            remarks.append(Remark("Restarts", text, -1))
        return remarks

    def watching(self, watch: SourceWatch, is_new_input: bool) -> AbstractContextManager[None]:
        return super().watching(watch, is_new_input) if self.site.here else self._afar(watch)

    @contextmanager
    def _afar(self, watch: SourceWatch) -> Iterator[None]:
        self.site.watch, watch.steps = watch, 0
        try:
            yield
        finally:
            self.site.watch = None

    def draw(self, count: int, clock: Clock) -> Results:
        self.site.clock, self.recent = clock, self.recent[-1:]
        with quick_to_start(self.caller.original):
            return super().draw(count, clock)

    @property
    def has_slow_workers(self) -> bool:
        traits = self.launch.traits if self.launch else Traits()
        return traits.restarts_workers and traits.start_method != "fork"

    def require_time_for(self, epochs: float) -> None:
        """Give up at once where starting workers is sure to use up the time."""
        if self.launch and self.has_slow_workers and self.epochs > 1:
            method = self.launch.traits.start_method
            duration = timedelta(seconds=round(self.pace * epochs))
            if self.pace * (epochs - self.epochs) > 2 * self.site.clock.left:
                self.subject.too_slow = (
                    f"its workers start anew for each epoch, by {method}, so a verdict would take "
                    f"about {duration}. Try persistent_workers=True or "
                    'multiprocessing_context="fork", or raise seconds or tolerance'
                )
        if self.subject.too_slow:
            raise Unchecked(self.subject.too_slow)

    def settle(self) -> None:
        if self.site.here:
            super().settle()
        elif not self.caller.is_settled:
            launch = Launch(self.site, self._first(self.stream.aside().spaced_seed()), 0)
            settled = launch.run(launch.first, Announce(0), Take(1), method="settle")
            self.caller.kind, self.caller.doubt = settled[0].convention
            self.caller.is_settled = True

    def _attempt(self, count: int) -> None:
        for _ in range(count):
            source = Runs(self.subject, self.scenario, self.stream.aside())
            source.launched().stretch(steps=2)

    def results(self, count: int) -> Iterator[Epoch]:
        while True:
            if self.launch is None or self._is_over(self.launch):
                self.relaunch()
            yield from self.told_apart(self._epoch())

    def uninterrupted(self, launch: Launch) -> Epoch:
        return launch.epoch()

    def told_apart(self, epoch: Epoch) -> list[Epoch]:
        if not self.subject.is_under_a_rule:
            return [epoch]
        return split_if_rolled_over(epoch, self.scenario.n)

    def _epoch(self) -> Epoch:
        launch, twin, stops = self.launch, None, tuple[int, ...]()
        assert launch
        if self.twin.launch:  # it goes first, and so tells how many steps there are
            twin = self.uninterrupted(self.twin.launch)
            self.restarts.note(twin, self.twin.launch)
        if self.subject.recipe.resume:
            stops = self.restarts.stops(is_first=not launch.history)
        started = time.monotonic()
        epoch = launch.epoch(stops)
        self.pace = time.monotonic() - started
        self.restarts.note(epoch, launch)
        self.note_restarts(epoch, twin)
        if not self.epochs and launch.traits.restarts_workers:
            advice = "its workers start anew for each epoch. Try persistent_workers=True"
            self.said.append(Remark("Slow", advice, is_for_timeouts=True))
        if not self.epochs and self.subject.is_under_a_rule and self.caller.kind == "global":
            self._compare_builds(epoch)
        self.epochs += 1
        self.longest = max(
            self.longest, self.epochs if self.subject.is_live else len(launch.history)
        )
        return epoch

    def traceable(self) -> Traceable:
        """The first epoch of a fresh loader."""
        subject, scenario = self.subject, self.scenario
        if subject.is_live:
            raise Untraceable("a live loader cannot be built anew for each path")
        if subject.has_ranks or subject.recipe.resume or subject.recipe.noise:
            raise Untraceable("ranks, restarts and noise are checked on real epochs")
        if scenario.n > MAX_TRACED or scenario.is_brief:
            raise Untraceable("the input is too large")
        if not self.launch or self.launch.traits.workers:
            raise Untraceable("its epochs are drawn by workers")
        return self.traced()

    def probe(self) -> Probe:
        if (
            self.subject.is_live
            or self.subject.has_ranks
            or (self.launch and self.launch.traits.workers)
        ):
            raise OutOfReach("it is a live loader, or runs in other processes")
        return super().probe()

    def as_code(self) -> str:
        return "# Now build it with rng, and take its first epoch."

    def afresh(self, rng: Any) -> Epoch:
        subject = self.subject
        host = GivenRandomness(replace(subject.recipe, owns_globals=False), None, subject.found)
        host.randomness = rng
        return Launch(replace(self.site, here=Here(host)), self._first(0), 0).epoch()

    def _is_over(self, launch: Launch) -> bool:
        epochs = len(launch.history)
        short = 1 if launch.traits.start_method == "spawn" else SHORT_LAUNCHES  # each takes seconds
        is_early = self.subject.is_under_a_rule and self.launches <= short
        # Only a launch's first restart goes from the old setting to that of `resume_with`.
        if self.caller.kind != "global" and (is_early or self.site.resume_with):
            return launch.is_spent or epochs >= SHORT_LAUNCH
        # Samplers add the epoch to the seed, which must not then reach another launch's.
        return launch.is_spent or (self.subject.takes_seeds and epochs >= SEED_GAP // 2)

    def _first(self, seed: int) -> Build:
        at = self.scenario
        return Build(
            at.weights, at.k, seed, at.ranks or 1, {}, at.are_seeded_alike, at.identity, at.core
        )

    def launched(self) -> Launch:
        """A launch with randomness of its own."""
        needs_a_seed = self.subject.recipe.owns_globals or self.subject.takes_seeds
        first = self._first(self.stream.spaced_seed() if needs_a_seed else 0)
        if self.launch and self.launch.traits.is_iterator:
            first = first._replace(epoch=self.launch.epoch_number + 1)
        return Launch(self.site, first, self.launches)

    def relaunch(self) -> Launch:
        if self.launch:
            self.launch.end()
        elif self.is_crowded:
            require_no_group(self.site, self.launched().first, self.uninterrupted)
        self.launch = launch = self.launched()
        self.launches += 1
        self.recent.append(launch)
        self.twin.begin(launch)
        return launch

    def note_restarts(self, epoch: Epoch, twin: Epoch | None) -> None:
        self.restarted += len(epoch.occasion.stops)
        self.between += BETWEEN in epoch.occasion.stops
        self.twin.compare(epoch, twin)

    def _compare_builds(self, first: Epoch) -> None:
        """A build that takes no randomness may have a fixed seed, which is worth knowing."""
        if self.scenario.n < 12 or len(first.ranks[0]) < 3 or self.subject.is_live:
            return
        other = Launch(self.site, self._first(self.stream.spaced_seed()), 0)
        if first.has_the_batches_of(other.epoch()):
            self.said.append(Remark("Fresh builds", "each starts with the same order"))
        other.end()

    def __del__(self) -> None:
        """Real ranks hold a launch's loaders until they are told."""
        self.twin.end()
        if self.launch:
            self.launch.end()


class GivenRandomness(Host):
    """For a trace, or for chosen words."""

    randomness: Any

    def called(self, build: Build, rank: int, is_spare: bool = False) -> Any:
        return self.recipe.caller.function(build.weights.copy(), build.k, self.randomness)
