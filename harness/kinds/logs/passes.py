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
from batchproof.kinds.epochs.claims import Passes
from batchproof.oracle.progress import tracked
from batchproof.oracle.values import Indices

from .kind import Account, LogKind
from .log import kept_by_thinning
from .observed import LoggedEpochs
from .outline import Outline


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
        checks = self.passes.checks(n, self.k, ordered, terms)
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
