"""The ways into validation."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from batchproof import catalog
from batchproof.catalog import Entry
from batchproof.claim import Claim
from batchproof.impls import Design
from batchproof.oracle import InputError, Law
from batchproof.oracle.arithmetic import floats
from batchproof.oracle.inputs import whole
from batchproof.oracle.parallel import as_executor
from batchproof.subjects import Exec, Sampler, epochs
from batchproof.validation import Case, Inputs, Report, Reported, formulas, search
from batchproof.validation.batches import snapshots
from batchproof.validation.evidence import Evidence
from batchproof.validation.options import Options
from batchproof.validation.randomness import keeping_globals
from batchproof.validation.report import Checked, Fault
from batchproof.validation.run import Observer, Run
from batchproof.validation.subject import Subject

AnyClaim: TypeAlias = str | catalog.Builder | Reported | Design | Claim
AnyInputs: TypeAlias = Inputs | Iterable[tuple[Any, int] | Case] | None
REPORTED = {claim.name: claim for claim in (Reported(), Reported("inclusion"), Reported("weights"))}


class Inconclusive(Exception):
    """`assert_follows` reached no verdict. Its `report` says what one would take."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report


def validate(
    sample: Any,
    claim: AnyClaim,
    *,
    weights: Any = None,
    k: int | None = None,
    inputs: AnyInputs = None,
    executor: Any = None,
    observer: Observer | None = None,
    **options: Any,
) -> Report:
    """Does the sampler follow the claim?

    sample: a function (weights, k, rng); a Sampler, Stateful, Epochs or Exec; or something live:
            a function of no arguments, or a PyTorch DataLoader or Sampler.
    claim:  the name of a law; a function of (weights, k) that gives a design or a Claim; Reported;
            or, for one input, a design or a Claim.

    The run searches over inputs, unless `weights` and `k` fix one, or `inputs` lists several or
    narrows the search. The options are alpha, allow, tolerance, seconds, seed, ordered, extreme
    and trace. Draws run on the `executor`, if one is given. `observer` is told of each step.
    """
    settings = Options.of(options)
    claim = REPORTED.get(claim, claim) if isinstance(claim, str) else claim
    if isinstance(claim, Design | Claim):
        if inputs is not None:
            raise InputError("A design is for one input. To search, give `lambda weights, k: ...`.")
        weights, k = _own_input(claim, weights, k)
    if executor and isinstance(sample, Exec):
        raise InputError("A program runs on this machine, and cannot be sent to an executor.")
    if not isinstance(sample, Subject):
        sample, weights, k = _subject(sample, weights, k)
    entry, reported = _entry(claim), claim if isinstance(claim, Reported) else None
    if reported and isinstance(sample, epochs.Epochs):
        raise InputError("Reported values are checked on single batches. Use Stateful, not Epochs.")
    entry, chosen, admit = _cases(entry, weights, k, inputs, settings)
    chosen = (
        sample.cases(chosen, entry, settings.seed, admit)
        if admit or weights is not None
        else chosen
    )
    run = Run(
        sample,
        entry,
        chosen,
        settings,
        admit,
        reported,
        observer,
        executor and as_executor(executor),
    )
    try:
        with keeping_globals(), warnings.catch_warnings():
            return run.report()
    finally:
        sample.close()


def _own_input(claim: Design | Claim, weights: Any, k: int | None) -> tuple[Any, int]:
    """The input from which a design was built, unless another is given."""
    if weights is None:
        own = (getattr(claim.law, name, None) for name in ("given", "weights", "kernel", "matrix"))
        weights = next((floats(values) for values in own if values is not None), None)
    if weights is None:
        weights = np.ones(claim.n) if isinstance(claim, Design) else claim.inclusion
    size = claim.k if isinstance(claim, Design) else claim.size
    return weights, k or size or max(round(np.sum(weights)), 1)


def _subject(sample: Any, weights: Any, k: int | None) -> tuple[Subject, Any, int | None]:
    subject: Subject
    if isinstance(sample, Iterator):
        raise InputError("An iterator runs out. Pass the loader itself, or use validate_draws.")
    if (
        isinstance(sample, Iterable)
        and not callable(sample)
        and not isinstance(sample, str | list | np.ndarray)
    ):
        subject, own_weights, own_k = epochs.of_loader(sample)
        weights, k = own_weights if weights is None else weights, k or own_k
    elif callable(sample) and not Sampler.takes_an_input(sample):
        subject = Sampler(lambda weights, k: sample())
    else:
        return Sampler(sample), weights, k
    if weights is None or k is None:
        raise InputError(
            "A live sampler has one input. Give weights= and k=, or a design as the claim."
        )
    return subject, weights, k


def _entry(claim: AnyClaim) -> Entry:
    if isinstance(claim, Reported):
        return Entry(claim.name, claim.open_claim)
    if isinstance(claim, Design | Claim):
        return Entry(type(claim).__name__, lambda weights, k: claim, given="anything")
    return catalog.lookup(claim)


def _cases(
    entry: Entry, weights: Any, k: int | None, inputs: AnyInputs, options: Options
) -> tuple[Entry, list[Case], Callable[[Case], Case | None] | None]:
    """The inputs to try and, if they are searched, what admits others."""
    if weights is not None and inputs is not None:
        raise InputError("weights and inputs both say which inputs to try. Give one of them.")
    if weights is not None and k is None:
        return entry, search.at_each_size(entry, weights), None
    if weights is not None or not (inputs is None or isinstance(inputs, Inputs)):
        listed: Any = inputs if weights is None else [(weights, k)]
        return entry, search.fixed(entry, listed, options), None
    accepted, entry = inputs or Inputs(), entry if entry.name in REPORTED else catalog.probed(entry)
    accepted = accepted if k is None else replace(accepted, k=k)
    return entry, search.searched(entry, accepted, options), partial(accepted.admit, entry=entry)


def assert_follows(sample: Any, claim: AnyClaim, **options: Any) -> Report:
    """`validate` for a test suite: a fail raises AssertionError, and no verdict `Inconclusive`."""
    __tracebackhide__ = True
    try:
        report = validate(sample, claim, **options)
    except InputError as error:
        raise error.with_traceback(None) from None
    if report.verdict == "fail":
        raise AssertionError(str(report))
    if report.verdict == "inconclusive":
        raise Inconclusive(report)
    return report


def validate_formula(
    formula: Callable[..., Any],
    claim: str | catalog.Builder,
    *,
    weights: Any = None,
    k: int | None = None,
    inputs: AnyInputs = None,
    observer: Observer | None = None,
    **options: Any,
) -> Report:
    """Is formula(weights, k) the claim's inclusion, or its matrix of pairs, to within `allow`?"""
    settings = Options.of(options)
    entry, chosen, admit = _cases(catalog.lookup(claim), weights, k, inputs, settings)
    if admit:
        hard = (admit(Case(*case)) for case in formulas.HARD if entry.given == "weights")
        chosen = [c for c in (*chosen, *hard) if c and c.n <= formulas.MAX_ITEMS and not c.invalid]
    return formulas.report(formula, entry, chosen, settings, observer or (lambda event: None))


def validate_draws(
    draws: Any, claim: Design | Claim | Law, *, epoch: int = 1, **options: Any
) -> Report:
    """Do these batches follow the claim? They must be in the order drawn.

    They must also be independent, unless each `epoch` of them in a row make up one epoch.
    """
    settings, epoch = Options.of(options), whole(epoch, "epoch")
    promised = Claim.of(claim).in_order() if settings.ordered else Claim.of(claim)
    if not isinstance(draws, Iterable) or isinstance(draws, str):
        raise InputError(f"draws must be a list of batches, not {type(draws).__name__}.")
    evidence = (Evidence if epoch == 1 else epochs.EpochEvidence)(
        promised, settings.alpha / 2, settings.allow
    )
    return _judged(evidence, draws, epoch, type(claim).__name__, settings)


def _judged(evidence: Evidence, draws: Any, epoch: int, name: str, options: Options) -> Report:
    def conclude(
        verdict: Any, reason: str, status: Any, bound: float | None, **fields: Any
    ) -> Report:
        checked = [Checked("the draws", True, status, evidence.draws, bound)]
        moments = evidence.moments() if evidence.draws else None
        return Report(verdict, name, reason, options, checked, moments=moments, **fields)

    try:
        draws = snapshots(draws)
        if epoch > 1:
            draws = [list(draws[end - epoch : end]) for end in range(epoch, len(draws) + 1, epoch)]
        if len(draws) == 0:
            raise InputError("draws is empty. Give one batch of item indices for each draw.")
        while evidence.draws < len(draws):
            evidence.add(draws[evidence.draws : evidence.draws + evidence.next_lot(1000)])
        evidence.last_look(options.alpha / 2)
    except Fault as fault:
        return conclude("fail", fault.finding.text, "failed", None, finding=fault.finding)
    if (bound := evidence.bound(options.tolerance)) <= options.tolerance:
        reason = f"In {len(draws):,} draws, {evidence.promise(options.tolerance)}"
        return conclude("pass", reason, "passed", bound)
    return conclude("inconclusive", evidence.shortfall(options.tolerance), "screened", bound)
