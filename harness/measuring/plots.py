"""The plots of a measurement."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from batchproof.kinds.logs.log import Log, kept_by_thinning

from .course import SAMPLED

MAX_BARS, MAX_POINTS = 30, 20_000
BLUE = "#8cb4e0"


def plot_shares(figure: Any, shares: Mapping[Any, Any], of_items: Mapping[Any, float]) -> None:
    axes, labels = figure.subplots(), list(shares)[:MAX_BARS]
    seen, low, high = np.transpose([shares[label] for label in labels])
    places = np.arange(len(labels))
    axes.bar(places, seen, color=BLUE, yerr=[seen - low, high - seen], label="of the draws")
    levels = [of_items[label] for label in labels]
    axes.hlines(levels, places - 0.45, places + 0.45, color="black", label="of the items")
    axes.set_xticks(places, map(str, labels), rotation=30, ha="right", parse_math=False)
    axes.set(ylabel="share")
    axes.legend(frameon=False, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))


def plot_items(figure: Any, log: Log, n: int) -> None:
    order, counts = figure.subplots(1, 2)
    # About two passes over the items. A perfect shuffle fills the square evenly.
    rows = np.argsort(log.times, kind="stable")
    ends = log.sizes[rows].cumsum()
    drawn = ends[: max(int(np.searchsorted(ends, 2 * n)), 50)][-1]
    shown = np.random.default_rng(0).choice(drawn, min(drawn, MAX_POINTS), replace=False)
    batches = np.searchsorted(ends, shown, "right")
    items = log.items[log.ends[rows[batches]] - ends[batches] + shown]
    order.plot(batches, items, ".", ms=1.5, alpha=0.5, rasterized=True)
    order.set(xlabel="batch", ylabel="item")
    stride = max(n // SAMPLED, 1)
    times = np.bincount(log.thinned(stride).items, minlength=kept_by_thinning(n, stride))
    edges = np.unique(np.linspace(times.min(), times.max() + 1, 50).astype(int)) - 0.5
    counts.hist(times, edges, weights=np.full(len(times), n / len(times)), color=BLUE)
    counts.set(xlabel="times drawn", ylabel="items")
    counts.locator_params(integer=True, min_n_ticks=1)
