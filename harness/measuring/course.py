"""How a run went, step by step: the items that it had seen, and each group's share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from batchproof.checks.observations import pieces
from batchproof.kinds.epochs.mixtures import Mixture
from batchproof.kinds.logs.log import Log, kept_by_thinning
from batchproof.oracle.values import Floats, Indices
from batchproof.pages import Page

from .groups import Grouping

COVERAGE_POINTS, SHARE_POINTS = 400, 60
SAMPLED = 1 << 21  # drawn items, from which the coverage of a longer log is estimated
TIMES = ["once", "twice", "3 times", "4 times"]
SHOWN_GROUPS = 10


@dataclass(frozen=True)
class Course:
    log: Log
    grouping: Grouping
    sizes: Floats | None = None  # of the items, if shares are of the sum of those
    claimed: Floats | None = None  # each group's share

    @staticmethod
    def of_mixture(log: Log, mixture: Mixture) -> Course:
        grouping = Grouping.numbered(mixture.sources, mixture.labels)
        return Course(log, grouping, mixture.sizes, mixture.shares)

    def add_to(self, page: Page) -> None:
        page.heading("Over the steps")
        description = "The items that have come so far, and each group's share, with any restarts"
        with page.figure(description, height=6) as figure:
            coverage, shares = figure.subplots(2, sharex=True)
            self._plot_coverage(coverage)
            self._plot_shares(shares)
            for axes in coverage, shares:
                self._mark_restarts(axes)
                legend = axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
                for text in legend.get_texts():
                    text.set_parse_math(False)
                axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
                axes.set_ylim(bottom=0)

    @property
    def _steps(self) -> Indices:
        timeline = self.log.timeline
        return np.arange(self.log.length) if timeline.is_by_epoch else timeline.steps

    def coverage(self, times: int) -> Floats:
        """For each step, the share of the items that have come once so far, twice, and so on."""
        log = self.log
        stride = max(len(log.items) // SAMPLED, 1)
        items, rows = log.thinned(stride).by_item()
        earlier = np.arange(len(items)) - np.searchsorted(items, items)
        firsts = [log.times[rows[earlier == count]] for count in range(times)]
        reached = np.array([np.bincount(one, minlength=log.length) for one in firsts]).cumsum(
            axis=1
        )
        return reached / kept_by_thinning(self.grouping.n, stride)

    def shares(self, stretches: int) -> Floats:
        """For each of so many stretches of steps, each group's share."""
        log, groups = self.log, len(self.grouping.names)
        amounts, starts = np.zeros(stretches * groups), log.times * stretches // log.length * groups
        for rows, span in pieces(log.sizes):
            items = log.items[span]
            cells = starts[rows].repeat(log.sizes[rows]) + self.grouping.of(items)
            np.add.at(amounts, cells, 1.0 if self.sizes is None else self.sizes[items])
        table = amounts.reshape(stretches, groups)
        return table / np.maximum(table.sum(axis=1, keepdims=True), 1e-300)

    def _plot_coverage(self, axes: Any) -> None:
        shown = np.unique(np.linspace(0, self.log.length - 1, COVERAGE_POINTS).astype(int))
        for name, reached in zip(TIMES, self.coverage(len(TIMES)), strict=True):
            if reached.any():
                axes.plot(self._steps[shown], reached[shown], label=f"{name} or more")
        axes.set(ylabel="items that have come")

    def _plot_shares(self, axes: Any) -> None:
        stretches = min(SHARE_POINTS, self.log.length)
        shares = self.shares(stretches)
        middles = self._steps[
            ((np.arange(stretches) + 0.5) * self.log.length / stretches).astype(int)
        ]
        for group in np.sort(np.argsort(-shares.sum(axis=0))[:SHOWN_GROUPS]):
            # Matplotlib leaves out a label that begins with an underscore.
            (line,) = axes.plot(middles, shares[:, group], label=f" {self.grouping.names[group]}")
            if self.claimed is not None:
                axes.axhline(self.claimed[group], color=line.get_color(), linewidth=0.6)
        axes.set(xlabel="step", ylabel="share of the draws")

    def _mark_restarts(self, axes: Any) -> None:
        for at, restart in enumerate(self.log.restarts):
            label = None if at else "restart"
            axes.axvline(self._steps[restart.time], color="black", linestyle=":", label=label)
