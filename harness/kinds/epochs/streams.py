"""A loader that is read as one stream, a stretch of steps at a time, under a `Mixture`."""

from collections.abc import Iterator
from dataclasses import replace

from batchproof import effort
from batchproof.calling.subject import Results
from batchproof.checks.check import Check
from batchproof.claims.checklist import Terms
from batchproof.claims.claim import Claim
from batchproof.claims.entry import Entry
from batchproof.engine.trial import Trial
from batchproof.findings import Fault, Finding, Flaw
from batchproof.kinds.batches.reading import Reader
from batchproof.kinds.epochs.checks.copying import Copying
from batchproof.kinds.epochs.checks.epochs import EpochBatches
from batchproof.kinds.epochs.checks.shares import Shares
from batchproof.rare import OutOfReach, Probe
from batchproof.report.result import Failure, Result

from .case import EpochCase
from .epoch import Epoch
from .launches import Launch
from .mixtures import Blend
from .runs import Runs

STRETCH = 48  # steps, which most numbers of workers divide
RESTARTED = 3  # every so many stretches begins with a restart


class StreamRuns(Runs):
    """Where a pass ends, the stream goes on with the next."""

    was_empty = False

    def results(self, count: int) -> Iterator[Epoch]:
        while True:
            launch = self.launch
            if not launch or (launch.is_spent and launch.has_ended):
                launch = self.relaunch()
            twin = self.twin.launch
            is_restarted = bool(self.subject.resume) and self.epochs % RESTARTED == RESTARTED - 1
            stretch = launch.stretch(STRETCH, is_restarted)
            self.note_restarts(stretch, self.uninterrupted(twin) if twin else None)
            self.epochs += 1
            if self.was_empty and not any(stretch.ranks):
                raise Fault(Finding(Flaw.MALFORMED, "An epoch has no batch."))
            self.was_empty = not any(stretch.ranks)
            yield stretch

    def uninterrupted(self, launch: Launch) -> Epoch:
        return launch.stretch(STRETCH)

    def probe(self) -> Probe:
        raise OutOfReach("a stream has no first epoch to draw")

    def longest_runs(self) -> dict[str, int]:
        return {"draw": 0, "step": STRETCH * self.epochs // max(self.launches, 1)}

    def of_a_new_launch(self, count: int) -> list[Epoch]:
        """The start of a new launch, with a restart where the first launch had its first."""
        launch = self.launched()
        try:
            with self.blaming():
                before = [launch.stretch((RESTARTED - 1) * STRETCH)]
                return [*before, launch.stretch(count * STRETCH, bool(self.subject.resume))]
        finally:
            launch.end()


class StreamCase(EpochCase):
    def checklist(self, entry: Entry, claim: Claim, terms: Terms) -> list[Check]:
        assert isinstance(entry, Blend)
        shares = Shares(entry.mixture, terms.allow)
        return [shares, Copying(entry.mixture, self._afresh, terms.alpha)]

    def _afresh(self, count: int) -> EpochBatches:
        source = self.feed.source
        assert isinstance(source, StreamRuns)
        return self.read_by(self.kind.reader, source.of_a_new_launch(count))

    def screening_draws(self) -> int:
        return effort.BRIEF_EPOCHS if self.scenario.is_brief else effort.SCREENED_EPOCHS

    def read_by(self, reader: Reader, results: Results) -> EpochBatches:
        return self.epochs(reader, results, self.claim.n)  # a size of n is never read as a mask

    def described(self, result: Result) -> Result:
        return replace(super().described(result), averaged="", origin="the mixture", untraced="")

    def diagnosed(self, failure: Failure, trial: Trial, others: list[Trial]) -> Failure:
        return self.with_the_part_of_seeds(failure, trial)
