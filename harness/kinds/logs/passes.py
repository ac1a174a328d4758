"""A log under a claim about whole epochs."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from batchproof import effort
from batchproof.checks.check import Check, View
from batchproof.checks.observations import Batches
from batchproof.claims.checklist import Terms
from batchproof.findings import Flaw
from batchproof.kinds.epochs.checks.shuffling import Mixing
from batchproof.kinds.epochs.checks.steps import FullBatches
from batchproof.kinds.epochs.claims import Passes
from batchproof.oracle.progress import tracked
from batchproof.oracle.values import Indices

from .kind import Account, LogKind
from .log import kept_by_thinning
from .observed import LoggedEpochs
from .outline import Outline

LOOKED_AT = 8  # of an epoch's repeats


class LoggedPasses(LogKind):
    unit = "epochs"

    def __init__(
        self,
        passes: Passes,
        outline: Outline,
        k: int | None,
        require: Callable[[Indices], object] | None,
    ) -> None:
        self.passes, self.outline, self.k = passes, outline, k or int(outline.log.sizes.max())
        account = Account(
            outline.log,
            outline.n,
            outline.count,
            outline.reading,
            outline.gaps,
            outline.cut.question,
            tuple(outline.parts()),
        )
        super().__init__(passes.entry.name, account, require)

    def chunks(self) -> Iterator[Batches]:
        outline = self.outline
        chunks = list(outline.chunks(effort.CHUNK_CELLS))
        for epochs, rows in tracked(chunks, len(chunks), "Checking"):
            units = outline.units[rows] - epochs.start
            yield LoggedEpochs(outline.log.only(rows), outline.n, units, outline.occasions[epochs])

    def checks(self, terms: Terms, ordered: bool) -> list[Check]:
        log, n = self.outline.log, self.outline.n
        passes, has_parts = self.passes, log.parts is not None
        # A step in parts may be short by a part, and so need not be full for any to be dropped.
        checks = replace(passes, full_batches=passes.full_batches and not has_parts).checks(
            n, self.k, ordered, terms
        )
        if passes.full_batches and has_parts:
            checks.append(FullBatches(self.k, is_saved=True, may_straddle=True))
        if passes.remainder == "last-step":
            checks.append(EarlyRepeats(self.outline))
        stride = max(min(len(log.items) // effort.MIXED_ITEMS, n // effort.LEAST_MIXED), 1)
        thinned = View("", partial(_thinned, stride))
        if mixing := next((one for one in checks if isinstance(one, Mixing)), None):
            checks.append(unreached := Unreached())
            mixing.view, unreached.view = View("", _as_far_as_seen, within=thinned), thinned
        return checks


def _thinned(stride: int, epochs: Batches) -> Batches:
    """The order of any items that were chosen in advance is as random as that of all."""
    assert isinstance(epochs, LoggedEpochs)
    return epochs.with_items(epochs.log.thinned(stride), kept_by_thinning(epochs.n, stride))


def _as_far_as_seen(epochs: Batches) -> Batches:
    """So is the order of the items that came, if those are few among all."""
    assert isinstance(epochs, LoggedEpochs)
    if epochs.n <= max(effort.CHUNK_CELLS, 2 * len(epochs.items)):
        return epochs
    seen, items = np.unique(epochs.items, return_inverse=True)
    return epochs.with_items(replace(epochs.log, items=items), max(len(seen), 1))


class EarlyRepeats(Check):
    """Repeats that come long before an epoch ends are seldom padding, and may go on.

    The claim allows a few wherever they come, so this can only stand in the way of a pass.
    """

    kind, what = Flaw.COVERAGE, ""

    def __init__(self, outline: Outline) -> None:
        cut, last = outline.cut, outline.totals[-1]
        is_far = last + outline.step < outline.n and (
            cut.begins_whole or outline.count > 1 or outline.log.timeline.steps[0] == 1
        )
        self.far_from_its_end = outline.numbers[-1] if is_far else None

    def add(self, batches: Batches) -> None:
        assert isinstance(batches, LoggedEpochs)
        for epoch, occasion in enumerate(batches.occasions):
            for item in [] if occasion.is_whole else batches.surplus[epoch][:LOOKED_AT]:
                rows = batches.rows_with(epoch, item)
                is_early = batches.steps[rows].max() < batches.lengths[epoch].max() - 2
                if is_early or occasion.number == self.far_from_its_end:
                    self.what = (
                        f"In {occasion}: Item {item} came at {batches.step(rows[0])} and at "
                        f"{batches.step(rows[1])}, well before the end. Repeats so far: "
                        f"{batches.repeated[epoch]:,}. To allow none, claim each-once."
                    )
                    return

    def suspicion(self) -> float:
        return np.inf if self.what else -np.inf

    def suspected(self) -> str:
        return self.what


class Unreached(Check):
    """A part of a random order is a random set, which leaves out no long run of items.

    One epoch cannot convict a loader, so this can only stand in the way of a pass.
    """

    kind, odds, share_of_run = Flaw.MIXING, -np.inf, 0.0

    def add(self, batches: Batches) -> None:
        assert isinstance(batches, LoggedEpochs)
        units = batches.units.repeat(batches.sizes)
        for epoch, occasion in enumerate(batches.occasions):
            if occasion.is_whole:
                continue
            runs = np.diff(
                np.sort(np.concatenate([[-1, batches.n], batches.items[units == epoch]]))
            )
            seen, longest = int(np.count_nonzero(runs)) - 1, float(runs.max() - 1) / batches.n
            if seen and (odds := -seen * math.log1p(-longest) - math.log(seen + 1)) > self.odds:
                self.odds, self.share_of_run = odds, longest

    def suspicion(self) -> float:
        return self.odds

    def suspected(self) -> str:
        return (
            f"The order is only locally mixed. An epoch has so far had none of a run of "
            f"{100 * self.share_of_run:.2g}% of the items."
        )
