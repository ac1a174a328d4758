"""A loader and a claim about whole epochs, at one input."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from batchproof import effort
from batchproof.calling.subject import Results
from batchproof.checks.check import Check
from batchproof.claims.checklist import Terms
from batchproof.claims.claim import Claim
from batchproof.claims.entry import Entry
from batchproof.engine.trial import Trial
from batchproof.findings import MISHAPS, Fault, Flaw
from batchproof.kinds.batches.reading import Reader
from batchproof.kinds.epochs.checks.epochs import EpochBatches
from batchproof.kinds.epochs.checks.same_order import SameOrder
from batchproof.kinds.epochs.ranks.orders import Build
from batchproof.options import Options
from batchproof.report.result import Failure
from batchproof.tracing import Trace

from .case import EpochCase
from .claims import Passes, WholeEpochs
from .exact import EpochLaw
from .launches import Launch, Stops
from .others import met_instead
from .runs import Runs
from .scripts import Shown, script, shortest


class WholeEpochsCase(EpochCase):
    """Under a rule for whole epochs, such as `each-once`."""

    @property
    def passes(self) -> Passes:
        assert isinstance(self.entry, WholeEpochs)
        return self.entry.passes

    def checklist(self, entry: Entry, claim: Claim, terms: Terms) -> list[Check]:
        return entry.checks(claim, terms)

    def screening_draws(self) -> int:
        """A broken rule shows in a few epochs, and a slight bias in hundreds."""
        n = self.scenario.n
        affordable = effort.SCREEN_WORK / (100 + 0.2 * self.lines_of_a_call(1) + 0.3 * n)
        if self.scenario.is_brief:
            wanted = effort.BRIEF_EPOCHS
        elif self.passes.order != "random":
            wanted = effort.SCREENED_EPOCHS
        elif self._is_given and n <= 32 and not self._starts_workers():
            # A search has smaller inputs for that.
            wanted = effort.LONGEST_SCREEN * 2 // max(self.scenario.ranks, 2)
            affordable *= 2
        else:
            wanted = effort.SMALL_SCREEN if n < 11 else effort.SCREENED_EPOCHS
        return int(np.clip(affordable, effort.LEAST_SCREEN, wanted))

    @property
    def _is_given(self) -> bool:
        return self.scenario.core and not self.kind.space.is_searched

    def _starts_workers(self) -> bool:
        """For each epoch, which takes far longer than the rest of a small one."""
        if not isinstance(source := self.feed.source, Runs):
            return False
        self.feed.peek()
        return bool(source.launch and source.launch.traits.restarts_workers)

    def read_by(self, reader: Reader, results: Results) -> EpochBatches:
        return self.epochs(reader, results, self.claim.n)  # a size of n is never read as a mask

    def law(self, trace: Trace) -> EpochLaw:
        return super().law(trace).with_its_orders(ordered=bool(self.claim.order))

    def explained(self, failure: Failure, trial: Trial) -> Failure:
        return replace(super().explained(failure, trial), untraced="")

    def diagnosed(self, failure: Failure, trial: Trial, others: list[Trial]) -> Failure:
        failed = self.latest
        with suppress(*MISHAPS):
            failure = self._with_its_script(failure)
        failure = self.with_the_part_of_seeds(failure, trial)
        cases = [self, *(one.case for one in others if isinstance(one.case, WholeEpochsCase))]
        with suppress(*MISHAPS):
            if failed is not None and not failure.finding.is_exact:
                return replace(failure, follows=met_instead(failure.finding, cases, failed))
        return failure

    def _with_its_script(self, failure: Failure) -> Failure:
        source = self.feed.source
        if not isinstance(source, Runs) or not source.subject.resume:
            return failure
        shows = partial(self._shows, source, failure.finding.kind)
        with self.session.globals.turn(source.owns_globals), self.session.clock.watching():
            replays = (shows(launch.first, launch.history) for launch in source.recent)
            if not (shown := next(filter(None, replays), None)):
                return failure
            launch, finding = shortest(shown, shows)
        return replace(failure, finding=finding, script=script(launch, source.subject.recipe))

    def _shows(self, source: Runs, kind: Flaw, first: Build, history: list[Stops]) -> Shown | None:
        """A run of this history, up to a finding of this kind, if it has one."""
        checks = self.checklist(self.entry, self.claim, self.terms(Options.alpha))
        checks = [one for one in checks if one.is_rule or isinstance(one, SameOrder)]
        launch = Launch(source.site, first, 0)
        try:
            for stops in history:
                with source.blaming():
                    epochs = self.read_by(self.kind.reader, source.told_apart(launch.epoch(stops)))
                for check in checks:
                    check.add(epochs)
                    if kind is check.kind and isinstance(check, SameOrder) and check.is_odd:
                        return launch, check.finding(0)
        except Fault as fault:
            return (launch, fault.finding) if fault.finding.kind is kind else None
        finally:
            launch.end()
        return None
