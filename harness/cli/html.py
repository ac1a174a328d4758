"""The pages that --html writes."""

from typing import Any

import numpy as np

from batchproof.comparison import Comparison
from batchproof.measuring.course import Course
from batchproof.pages import Page
from batchproof.report import Profile, Report

MAX_BARS = 64


def of_report(report: Report, course: Course | None = None) -> Page:
    page = Page(f"{report.verdict.upper()}: {report.claim}", tone=report.verdict)
    page.paragraph(report.reason)
    page.table([], report.details.items())
    if moments := report.moments:
        source = f"over {moments.draws:,} draws" if moments.draws else "from its law"
        where = report.counterexample or report.inputs[0].input
        page.heading("Seen against expected")
        page.paragraph(f"On {where}. What is seen is {source}.")
        with page.figure("The inclusion of each item, and a heat map of the pairs") as figure:
            _plot_moments(figure, moments)
    if course:
        course.add_to(page)
    page.heading("Inputs")
    headings, *rows = report.cells()
    page.table(headings, rows)
    return page


def _plot_moments(figure: Any, moments: Profile) -> None:
    has_pairs = moments.seen_pairs is not None
    items, *pairs = figure.subplots(1, 1 + has_pairs, squeeze=False)[0]
    starts = np.unique(np.linspace(0, len(moments.due), MAX_BARS, endpoint=False).astype(int))
    widths = np.diff(starts, append=len(moments.due))
    seen, due = (np.add.reduceat(values, starts) / widths for values in (moments.seen, moments.due))
    items.bar(starts, seen, 0.8 * widths, color="#8cb4e0", label="seen")
    items.hlines(
        due, starts - 0.45 * widths, starts + 0.45 * widths, color="black", label="expected"
    )
    items.set(xlabel="item" if widths.max() == 1 else "items, in groups", ylabel="inclusion")
    items.locator_params(axis="x", integer=True)
    items.legend(frameon=False, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    if moments.seen_pairs is not None:
        is_claimed = moments.due_pairs is not None
        errors = moments.seen_pairs - (0 if moments.due_pairs is None else moments.due_pairs)
        np.fill_diagonal(errors, np.nan)
        most = np.nan_to_num(abs(errors)).max() or 1
        figure.colorbar(pairs[0].imshow(errors, cmap="RdBu_r", vmin=-most, vmax=most))
        pairs[0].set(
            title="pairs: seen − expected" if is_claimed else "pairs: seen",
            xlabel="item",
            ylabel="item",
        )
        pairs[0].locator_params(integer=True)


def of_comparison(result: Comparison) -> Page:
    page = Page("Designs by variance")
    page.paragraph(f"{result.designs[0].name} {result.headline}")
    with page.figure(
        "The variance of each design", height=0.25 * len(result.designs) + 1
    ) as figure:
        axes, rows = figure.subplots(), result.designs[::-1]
        margins = [row.interval[1] - row.variance if row.interval else np.nan for row in rows]
        colours = ["#e0a050" if row.bias is not None else "#8cb4e0" for row in rows]
        axes.barh(
            [row.name for row in rows], [row.variance for row in rows], color=colours, xerr=margins
        )
        axes.set(xlabel="variance of the estimate of the mean")
    headings, *cells = result.cells()
    page.table(headings, cells)
    if result.skipped:
        page.heading("Skipped")
        page.table([], result.skipped.items())
    return page
