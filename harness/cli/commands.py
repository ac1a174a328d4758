"""The commands and their options. Exit status: 0 pass, 1 fail, 2 bad input, 3 inconclusive."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from typer import Argument, Option

from .. import catalog, files, validation
from .. import demo as numpy_demo
from ..oracle import InputError, inputs
from ..oracle.feasible import LIMIT, TOLERANCE, feasibility
from ..validation.cases import shortest
from ..validation.options import Options
from . import arguments, display

app = typer.Typer(
    help="Check that a mini-batch sampler follows the law that it claims.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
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
    law: Annotated[str, Option(metavar="NAME", help=f"One of: {', '.join(catalog.NAMED)}.")],
    sampler: Annotated[
        str | None,
        Argument(metavar="[FILE.py:FUNC|MODULE:FUNC]", help="A function sample(weights, k, rng)."),
    ] = None,
    draws: Annotated[
        Path | None, Option(metavar="FILE", help="Check saved batches, one in each row.")
    ] = None,
    weights: Annotated[
        str | None, Option(metavar="1,2,3|FILE", help="Fix the weights instead of searching.")
    ] = None,
    k: Annotated[int | None, Option("-k", help="Fix the batch size.")] = None,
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
    as_json: AsJson = False,
) -> None:
    """Give a verdict on a sampler, or on a file of its draws."""
    options: dict[str, Any] = {
        "seed": seed, "alpha": alpha, "allow": allow, "tolerance": tolerance, "seconds": seconds,
        "ordered": ordered, "extreme": extreme,
    }  # fmt: skip
    with refusing_bad_input(as_json), redirect_stdout(sys.stderr):
        entry = catalog.lookup(law)
        values = None if weights is None else arguments.weights(weights, entry)
        if sampler and not draws:
            report = validation.validate(
                arguments.function(sampler), law, weights=values, k=k, **options
            )
            report = _with_command(report, [sampler], weights)
        elif draws and not sampler:
            if values is None:
                raise InputError("--draws needs the --weights from which the batches were drawn.")
            batches = arguments.draws(draws)
            claim = entry.claim(values, len(batches[0]) if k is None else k)
            report = replace(validation.validate_draws(batches, claim, **options), claim=entry.name)
        else:
            raise InputError("Give either a sampler, as FILE.py:FUNC, or --draws FILE.")
    display.report(report, as_json)
    raise typer.Exit(STATUS[report.verdict])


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


def _with_command(
    report: validation.Report, subject: list[str], weights: str | None
) -> validation.Report:
    """The report with its replay as a shell command."""
    if not (case := report.counterexample):
        return report
    if weights is None and case.is_small:
        weights = ";".join(",".join(map(shortest, row)) for row in np.atleast_2d(case.weights))
    words = ["batchproof", "validate", *subject, "--law", report.claim]
    words += [f"--weights={weights}", "-k", str(case.k)] if weights else []
    for name, value in report.options.stated().items():
        words += [f"--{name}"] if value is True else [f"--{name}", str(value)]
    return replace(report, replay=shlex.join(words))
