"""The ways into validation."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .. import catalog
from ..claim import Claim
from ..impls import Design
from ..oracle import InputError, Law
from . import cases
from .batches import snapshot
from .cases import Inputs
from .evidence import Evidence
from .functions import Sampler
from .options import Options
from .report import Checked, Fault, Report
from .run import Run


class Inconclusive(Exception):
    """`assert_follows` reached no verdict. Its `report` says what one would take."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report


def validate(
    sample: Any,
    claim: str | catalog.Builder,
    *,
    weights: Any = None,
    k: int | None = None,
    inputs: Inputs | Iterable[tuple[Any, int]] | None = None,
    **options: Any,
) -> Report:
    """Does `sample(weights, k, rng)` follow the claim?

    The claim is the name of a law, or a function of (weights, k) that gives a design or a Claim.
    The run searches over inputs, unless `weights` and `k` fix one, or `inputs` lists several or
    narrows the search. The options are alpha, allow, tolerance, seconds, seed, ordered and
    extreme.
    """
    settings, entry, sampler = Options.of(options), catalog.lookup(claim), Sampler(sample)
    if weights is not None:
        if inputs is not None:
            raise InputError("weights and inputs both say which inputs to try. Give one of them.")
        chosen = (
            cases.at_each_size(entry, weights)
            if k is None
            else cases.fixed(entry, [(weights, k)], settings)
        )
    elif inputs is None or isinstance(inputs, Inputs):
        accepted = inputs or Inputs()
        accepted = accepted if k is None else replace(accepted, k=k)
        entry = catalog.probed(entry)
        chosen = cases.searched(entry, accepted, settings)
        return Run(sampler, entry, chosen, settings, partial(accepted.admit, entry=entry)).report()
    else:
        chosen = cases.fixed(entry, inputs, settings)
    run = Run(sampler, entry, chosen, settings)
    for trial in run.trials:
        if not trial.case.invalid:
            trial.prepare()  # an input of the user's own that the claim refuses is an error
    return run.report()


def assert_follows(sample: Any, claim: str | catalog.Builder, **options: Any) -> Report:
    """`validate` for a test suite: a fail raises AssertionError, and no verdict `Inconclusive`."""
    __tracebackhide__ = True
    report = validate(sample, claim, **options)
    if report.verdict == "fail":
        raise AssertionError(str(report))
    if report.verdict == "inconclusive":
        raise Inconclusive(report)
    return report


def validate_draws(draws: Any, claim: Design | Claim | Law, **options: Any) -> Report:
    """Do these batches follow the claim? They must be independent, and in the order drawn."""
    settings = Options.of(options)
    promised = Claim.of(claim).in_order() if settings.ordered else Claim.of(claim)
    evidence = Evidence(promised, settings.alpha, settings.allow)
    if not isinstance(draws, Iterable) or isinstance(draws, str):
        raise InputError(f"draws must be a list of batches, not {type(draws).__name__}.")
    name, tolerance = type(claim).__name__, settings.tolerance
    try:
        if not (isinstance(draws, np.ndarray) and draws.ndim == 2):
            draws = [snapshot(batch) for batch in draws]
        if len(draws) == 0:
            raise InputError("draws is empty. Give one batch of item indices for each draw.")
        while evidence.draws < len(draws):
            evidence.add(draws[evidence.draws : evidence.draws + evidence.next_lot(1000)])
    except Fault as fault:
        failed = Checked("the draws", True, "failed", evidence.draws)
        return Report("fail", name, fault.finding.text, settings, [failed], finding=fault.finding)
    bound = evidence.bound(tolerance)
    if bound <= tolerance:
        passed = Checked("the draws", True, "passed", len(draws), bound)
        reason = f"In {len(draws):,} draws, {evidence.promise(tolerance)}"
        return Report("pass", name, reason, settings, [passed])
    screened = Checked("the draws", True, "screened", len(draws), bound)
    return Report("inconclusive", name, evidence.shortfall(tolerance), settings, [screened])
