"""The commands and their options. Exit status: 0 pass, 1 fail, 2 an error, 3 inconclusive."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from batchproof import comparison, files, measuring
from batchproof import demo as numpy_demo
from batchproof.calling.conventions import KINDS
from batchproof.files import Hints
from batchproof.files.hints import COLUMNS
from batchproof.kinds.names import CLAIMS, OF_MODELS
from batchproof.options import Options
from batchproof.oracle import InputError
from batchproof.oracle.feasible import LIMIT, TOLERANCE, feasibility

from . import arguments, display, html, isolation, saved_draws
from .errors import guarded
from .validating import Request

app = typer.Typer(
    help="Check that a mini-batch sampler follows the law that it claims.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
LAWS = ", ".join([*CLAIMS, *OF_MODELS])
STATUS = {"pass": 0, "fail": 1, "inconclusive": 3}

AsJson = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else.")]
Html = Annotated[Path | None, Option("--html", metavar="FILE.html", help="Also write a page.")]
DrawsFile = Annotated[Path | None, Option(metavar="FILE", help="Saved batches, one in each row.")]
RANK_FILES = Option(metavar="PATH", help="A log: a file, a folder or a glob. It may be repeated.")
GroupsFile = Annotated[
    Path | None, Option(metavar="FILE", help="A label for each item, one in each line.")
]
Seed = Annotated[int, Option(help="Decides the inputs and the draws.")]
Header = Annotated[
    bool | None, Option(help="Whether a file's first row of numbers names its columns.")
]
Index = Annotated[bool | None, Option(help="Whether a file's first column numbers its rows.")]
Decimal = Annotated[str | None, Option(metavar=".|,", help="The decimal mark in files.")]
Key = Annotated[
    str | None, Option(help="The array in a .npz or JSON file, or the column of weights.")
]
Columns = Annotated[
    list[str] | None,
    Option(metavar="ROLE=NAME", help=f"What a column of a table is: {', '.join(COLUMNS)}."),
]
EmptyRows = Annotated[
    bool | None,
    Option(help="Whether an empty row counts: as a batch of --draws, or as a missing value."),
]
Base = Annotated[int | None, Option(metavar="0|1", help="The number of the first item in --draws.")]


@contextmanager
def working(page: Path | None = None) -> Iterator[None]:
    """Keep standard output for the result."""
    if page and (page.suffix.lower() not in (".html", ".htm") or not page.parent.is_dir()):
        raise InputError(f"--html takes a .html file in a folder that exists, not {page}.")
    with redirect_stdout(sys.stderr):
        yield


@app.command()
@guarded
def demo(as_json: AsJson = False) -> None:
    """Check NumPy's weighted sampler against enumerated truth."""
    display.demo(numpy_demo.run(), as_json)


@app.command()
@guarded
def validate(
    sampler: Annotated[
        str | None, Argument(metavar="[FILE.py:FUNC|MODULE:FUNC]", help="The sampler.")
    ] = None,
    law: Annotated[
        str | None, Option(metavar="NAME", help=f"FILE.py:FUNC that builds a design, or: {LAWS}.")
    ] = None,
    reference: Annotated[
        str | None, Option(metavar="FILE.py:FUNC", help="In place of a law: a plain sampler.")
    ] = None,
    probabilities: Annotated[
        str | None, Option(metavar="FILE.py:FUNC", help="Or what gives {outcome: probability}.")
    ] = None,
    inputs: Annotated[
        str | None, Option(metavar="FILE.py:NAME", help="A list of inputs, or a strategy for them.")
    ] = None,
    command: Annotated[
        str | None, Option("--exec", metavar="COMMAND", help="A program that speaks JSON lines.")
    ] = None,
    draws: Annotated[list[Path] | None, RANK_FILES] = None,
    n: Annotated[int | None, Option("-n", help="So many items, of equal weight.")] = None,
    weights: Annotated[str | None, Option(metavar="1,2,3|FILE", help="Fix the weights.")] = None,
    k: Annotated[int | None, Option("-k", help="Fix the batch size.")] = None,
    groups: GroupsFile = None,
    require: Annotated[
        str | None, Option(metavar="FILE.py:FUNC", help="A rule that every batch must keep.")
    ] = None,
    max_n: Annotated[int | None, Option(help="Search only up to so many items.")] = None,
    seed: Seed = Options.seed,
    alpha: Annotated[float, Option(help="A right sampler's chance of failing.")] = Options.alpha,
    allow: Annotated[
        float, Option(help="The total variation that counts as right.")
    ] = Options.allow,
    tolerance: Annotated[
        float, Option(help="The largest misplaced share that a pass leaves.")
    ] = Options.tolerance,
    seconds: Annotated[
        float | None, Option(help=f"The time limit: {Options.seconds:g}, or none with --calls.")
    ] = None,
    calls: Annotated[
        int | None, Option(help="The most calls of the sampler. Every machine gets one verdict.")
    ] = None,
    ordered: Annotated[bool, Option("--ordered", help="Claim the order in a batch too.")] = False,
    extreme: Annotated[
        bool, Option("--extreme", help="Try extreme scales and invalid inputs.")
    ] = False,
    trace: Annotated[bool, Option(help="Compute the exact law where that is possible.")] = True,
    rare: Annotated[bool, Option(help="Try each random word at its least and greatest.")] = True,
    rng: Annotated[str | None, Option(help=f"The randomness it takes: {', '.join(KINDS)}.")] = None,
    formula: Annotated[
        bool, Option("--formula", help="FUNC(weights, k) gives inclusion or pairs.")
    ] = False,
    jobs: Annotated[
        int | None, Option(help="The processes that share a search. By default, one for each core.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Draw on a Dask cluster.")
    ] = None,
    verbose: Annotated[
        bool, Option("--verbose", help="Also list the inputs that were tried.")
    ] = False,
    as_json: AsJson = False,
    page: Html = None,
    header: Header = None,
    index: Index = None,
    decimal: Decimal = None,
    key: Key = None,
    column: Columns = None,
    empty_batches: EmptyRows = None,
    base: Base = None,
    epoch: Annotated[int | None, Option(help="The steps in each epoch of --draws.")] = None,
    ranks: Annotated[int | None, Option(help="The world size of --draws.")] = None,
) -> None:
    """Give a verdict on a sampler, or on a file of its draws."""
    with working(page):
        options = Options.among(locals())
        hints = Hints(
            header, index, decimal, key, empty_batches, base, epoch, arguments.columns(column)
        )
        request = Request(
            law=law,
            reference=reference,
            probabilities=probabilities,
            inputs=inputs,
            sampler=sampler,
            command=command,
            draws=draws or None,
            ranks=ranks,
            n=n,
            weights=weights,
            k=k,
            groups=groups,
            require=require,
            rng=rng,
            max_n=max_n,
            formula=formula,
            jobs=jobs,
            scheduler=scheduler,
            hints=hints,
        )
        course = None
        if draws:
            report, course = request.of_draws(options)
        else:
            is_inside = not (command or scheduler)
            report = isolation.supervised(request.of_sampler, request.claimed, options, is_inside)
            report = request.with_replay(report)
        if page:
            html.of_report(report, course).save(page)
    display.report(report, as_json, verbose=verbose)
    raise typer.Exit(STATUS[report.verdict])


@app.command()
@guarded
def measure(
    draws: Annotated[list[Path], RANK_FILES],
    n: Annotated[int | None, Option("-n", help="The number of items.")] = None,
    k: Annotated[
        int | None, Option("-k", help="The batch size, for a table with no steps.")
    ] = None,
    groups: GroupsFile = None,
    values: Annotated[
        Path | None, Option(metavar="FILE", help="A number, or a row of them, for each item.")
    ] = None,
    as_json: AsJson = False,
    page: Html = None,
    header: Header = None,
    index: Index = None,
    decimal: Decimal = None,
    key: Key = None,
    column: Columns = None,
    empty_batches: EmptyRows = None,
    base: Base = None,
) -> None:
    """Describe saved batches with no claim: shares, items never drawn, repeats and noise."""
    with working(page):
        hints = Hints(
            header, index, decimal, key, empty_batches, base, columns=arguments.columns(column)
        )
        points = files.load(values, "vectors", hints) if values else None
        n = n or (None if points is None else len(points))
        labels = files.load_labels(groups, n, hints) if groups else None
        n = n or (None if labels is None else len(labels))
        log, n = saved_draws.of_a_stream(draws, n, k, hints, bool(groups or values))
        result = measuring.measure(log, n, labels, points)
        if page:
            result.save(page)
    display.measurement(result, as_json)


@app.command()
@guarded
def compare(
    vectors: Annotated[Path, Argument(help="One row for each item, such as its gradient.")],
    k: Annotated[int, Option("-k", help="The batch size.")],
    sampler: Annotated[
        str | None, Option(metavar="FILE.py:FUNC", help="Yours. It gets the norms.")
    ] = None,
    draws: DrawsFile = None,
    inclusion: Annotated[
        str | None, Option(metavar="FILE", help="What your estimate divides by.")
    ] = None,
    seed: Seed = 0,
    seconds: Annotated[float, Option(help="The time limit for --sampler.")] = Options.seconds,
    as_json: AsJson = False,
    page: Html = None,
    header: Header = None,
    index: Index = None,
    decimal: Decimal = None,
    key: Key = None,
    column: Columns = None,
    empty_batches: EmptyRows = None,
    base: Base = None,
) -> None:
    """Rank the designs by the variance of their estimate of the mean vector."""
    with working(page):
        hints = Hints(
            header,
            index,
            decimal,
            key,
            empty_batches,
            base,
            epoch=1,
            columns=arguments.columns(column),
        )
        points = files.load(vectors, "vectors", hints)
        result = comparison.compare(
            points,
            k,
            sampler=sampler and arguments.function(sampler),
            draws=draws and saved_draws.of_a_law([draws], len(points), k, hints).batches(),
            inclusion=inclusion and arguments.numbers(inclusion, "weights", hints),
            seed=seed,
            seconds=seconds,
        )
        if page:
            html.of_comparison(result).save(page)
    display.comparison(result, as_json)


@app.command()
@guarded
def feasible(
    second_moments: Annotated[Path, Argument(help="A matrix of E[c_i c_j], diagonal included.")],
    k: Annotated[int | None, Option("-k", help="The batch size. Without it, any size.")] = None,
    repeats: Annotated[bool, Option("--replace", help="Let items repeat.")] = False,
    tolerance: Annotated[float, Option(help="How far off a decimal entry may be.")] = TOLERANCE,
    limit: Annotated[float, Option(help="The most outcomes to price.")] = LIMIT,
    as_json: AsJson = False,
    header: Header = None,
    index: Index = None,
    decimal: Decimal = None,
    key: Key = None,
    column: Columns = None,
    empty_batches: EmptyRows = None,
) -> None:
    """Decide whether any distribution of batches has these moments, with a proof."""
    with working():
        hints = Hints(header, index, decimal, key, empty_batches, columns=arguments.columns(column))
        second = files.load(second_moments, "square", hints)
        first = arguments.first_moments(second, k if repeats else None)
        answer = feasibility(first, second, k, repeats, tolerance=tolerance, limit=limit)
    display.feasibility(answer, as_json)
    raise typer.Exit(0 if answer.feasible else 1)
