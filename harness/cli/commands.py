"""The commands and their options. Exit status: 0 pass, 1 fail, 2 bad input, 3 inconclusive."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from .. import api, catalog, comparison, files
from .. import demo as numpy_demo
from ..oracle import InputError, inputs
from ..oracle.feasible import LIMIT, TOLERANCE, feasibility
from ..subjects.conventions import KINDS
from ..validation.options import Options
from . import arguments, display, isolation
from .validating import Request

app = typer.Typer(
    help="Check that a mini-batch sampler follows the law that it claims.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
LAWS = ", ".join([*catalog.NAMED, *api.REPORTED])
STATUS = {"pass": 0, "fail": 1, "inconclusive": 3}
AsJson = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else.")]


@contextmanager
def refusing_bad_input(as_json: bool) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        if as_json:
            display.as_json({"schema": "batchproof/error/1", "error": str(error)})
        raise typer.Exit(2) from None


@app.command()
def demo(as_json: AsJson = False) -> None:
    """Check NumPy's weighted sampler against enumerated truth."""
    display.demo(numpy_demo.run(), as_json)


@app.command()
def validate(
    law: Annotated[
        str,
        Option(
            metavar="NAME",
            help=f"FILE.py:FUNC that builds a design, or one of: {LAWS}.",
        ),
    ],
    sampler: Annotated[
        str | None,
        Argument(metavar="[FILE.py:FUNC|MODULE:FUNC]", help="A function sample(weights, k, rng)."),
    ] = None,
    command: Annotated[
        str | None,
        Option("--exec", metavar="COMMAND", help="Check a program that speaks JSON lines."),
    ] = None,
    draws: Annotated[
        Path | None, Option(metavar="FILE", help="Check saved batches, one in each row.")
    ] = None,
    weights: Annotated[
        str | None, Option(metavar="1,2,3|FILE", help="Fix the weights instead of searching.")
    ] = None,
    k: Annotated[int | None, Option("-k", help="Fix the batch size.")] = None,
    max_n: Annotated[int | None, Option(help="Search only up to so many items.")] = None,
    rng: Annotated[str | None, Option(help=f"The randomness it takes: {', '.join(KINDS)}.")] = None,
    formula: Annotated[
        bool, Option("--formula", help="FUNC(weights, k) gives the inclusion or the pairs.")
    ] = False,
    seed: Annotated[int, Option(help="Decides the inputs and the draws.")] = Options.seed,
    alpha: Annotated[float, Option(help="A right sampler's chance of failing.")] = Options.alpha,
    allow: Annotated[
        float, Option(help="The total variation that still counts as right.")
    ] = Options.allow,
    tolerance: Annotated[
        float, Option(help="The largest error that a pass leaves possible.")
    ] = Options.tolerance,
    seconds: Annotated[float, Option(help="The time limit.")] = Options.seconds,
    ordered: Annotated[bool, Option("--ordered", help="Claim the order in a batch too.")] = False,
    extreme: Annotated[
        bool, Option("--extreme", help="Try extreme scales, and inputs that must be refused.")
    ] = False,
    trace: Annotated[bool, Option(help="Compute the exact law where that is possible.")] = True,
    as_json: AsJson = False,
) -> None:
    """Give a verdict on a sampler, or on a file of its draws."""
    with refusing_bad_input(as_json):
        options = Options(alpha, allow, tolerance, seconds, seed, ordered, extreme, trace)
        request = Request(law, sampler, command, draws, weights, k, rng, max_n, formula)
        if draws:
            report = request.of_draws(options)
        else:
            report = request.with_replay(isolation.supervised(request.of_sampler, law, options))
    display.report(report, as_json)
    raise typer.Exit(STATUS[report.verdict])


@app.command()
def compare(
    vectors: Annotated[Path, Argument(help="One row for each item, such as its gradient.")],
    k: Annotated[int, Option("-k", help="The batch size.")],
    sampler: Annotated[
        str | None, Option(metavar="FILE.py:FUNC", help="Your sampler. It is given the norms.")
    ] = None,
    draws: Annotated[Path | None, Option(metavar="FILE", help="Your batches.")] = None,
    inclusion: Annotated[
        str | None, Option(metavar="0.5,1,0.5|FILE", help="What your estimate divides by.")
    ] = None,
    seed: Annotated[int, Option(help="Decides the draws behind estimated figures.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Rank the designs by the variance of their estimate of the mean vector."""
    with refusing_bad_input(as_json), redirect_stdout(sys.stderr):
        result = comparison.compare(
            files.load(vectors),
            k,
            sampler=sampler and arguments.function(sampler),
            draws=arguments.draws(draws) if draws else None,
            inclusion=inclusion and arguments.weights(inclusion, catalog.NAMED["poisson"]),
            seed=seed,
        )
    display.comparison(result, as_json)


@app.command()
def feasible(
    second_moments: Annotated[Path, Argument(help="A matrix of E[c_i c_j], diagonal included.")],
    k: Annotated[int | None, Option("-k", help="The batch size. Without it, any size.")] = None,
    repeats: Annotated[bool, Option("--replace", help="Let items repeat.")] = False,
    tolerance: Annotated[
        float, Option(help="How far off each decimal entry may be. Fractions are exact.")
    ] = TOLERANCE,
    limit: Annotated[float, Option(help="The most outcomes to price.")] = LIMIT,
    as_json: AsJson = False,
) -> None:
    """Decide whether any distribution of batches has these moments, with a proof."""
    with refusing_bad_input(as_json):
        second = inputs.symmetric(files.load(second_moments), "second")
        # A batch has k items, so row i sums to k·E[c_i]. Without repeats, c_i² is c_i.
        first = second.sum(axis=1) / inputs.whole(k, "k") if repeats else second.diagonal()
        answer = feasibility(first, second, k, repeats, tolerance=tolerance, limit=limit)
    display.feasibility(answer, as_json)
    raise typer.Exit(0 if answer.feasible else 1)
