"""The ways into validation."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Literal, TypeAlias
from unittest import SkipTest

import numpy as np

from batchproof import catalog, junit
from batchproof.claims.claim import Claim
from batchproof.claims.entry import Builder, Entry
from batchproof.claims.reported import Reported
from batchproof.clock import Clock, numbering_lines
from batchproof.engine import formulas, verdict
from batchproof.engine.session import Observer, Session, unobserved
from batchproof.impls import Design, Poisson
from batchproof.meter import UNLIMITED, Meter
from batchproof.options import Options, naming_options
from batchproof.oracle import InputError, Law
from batchproof.oracle.arithmetic import floats
from batchproof.oracle.inputs import as_labels, whole
from batchproof.oracle.parallel import as_executor
from batchproof.oracle.values import Array, Indices
from batchproof.report import Report
from batchproof.search.literals import literal
from batchproof.search.scenario import Scenario
from batchproof.search.source import SourceWatch
from batchproof.search.space import AnyInputs, InputSpace, space_of
from batchproof.subjects.conventions import accepts
from batchproof.subjects.live import LiveLoader, as_subject, live_input
from batchproof.subjects.logs import as_saved
from batchproof.subjects.reading import Reader
from batchproof.subjects.remote import KeepsState

AnyClaim: TypeAlias = str | Builder | Reported | Design | Claim


class Inconclusive(Exception):
    """`assert_follows` reached no verdict. Its `report` says what one would take."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report


@naming_options
def validate(
    sample: Any,
    claim: AnyClaim,
    *,
    weights: Any = None,
    k: int | None = None,
    inputs: AnyInputs = None,
    groups: Any = None,
    require: Callable[[Indices], object] | None = None,
    alpha: float = Options.alpha,
    allow: float = Options.allow,
    tolerance: float = Options.tolerance,
    seconds: float | None = None,
    calls: int | None = None,
    seed: int = Options.seed,
    ordered: bool = Options.ordered,
    extreme: bool = Options.extreme,
    trace: bool = Options.trace,
    executor: Any = None,
    observer: Observer = unobserved,
) -> Report:
    """Does the sampler follow the claim?

    sample: a function (weights, k, rng); a Sampler, Stateful, Buffer, Epochs or Exec; or something
            live: a function of no arguments, or a PyTorch DataLoader or Sampler.
    claim:  the name of a law; a function of (weights, k) that gives a design or a Claim; Reported;
            or, for one input, a design or a Claim.

    The run searches over inputs, unless `weights` and `k` fix one, or `inputs` lists several or
    narrows the search. `groups` has a label for each item, and each label's share is tested and
    reported. `require(batch)` must be true of every batch. `Options` describes the keywords from
    `alpha` to `trace`. The run ends after 60 `seconds`, unless those or `calls` are given. Draws
    run on the `executor`, if any. `observer` is told of each step.
    """
    options = Options.among(locals())
    clock, entry = Clock(options.seconds), catalog.lookup(claim)
    subject = as_subject(sample)
    if isinstance(claim, Design | Claim):
        if inputs is not None:
            raise InputError("A design is for one input. To search, give `lambda weights, k: ...`.")
        weights, k = _own_input(claim, weights, k)
    if subject.is_live:
        weights, k, rate = live_input(subject, entry, weights, k)
        if rate:  # the expected size need not be whole, as k must be
            entry = replace(entry, build=lambda weights, k: Poisson(np.full(len(weights), rate)))
    replay = partial(_replay, claim=claim, groups=groups, require=require)
    require = _rule(require)
    if isinstance(subject, LiveLoader) and (subset := subject.subset) is not None:
        # The user's labels and rule go by the whole data set.
        groups = (
            groups if groups is None or len(groups) == len(subset) else np.asarray(groups)[subset]
        )
        require = require and partial(_on_the_subset, require, subset)
    subject = subject.under(entry).metered(Meter(int(calls or UNLIMITED)))
    if executor and subject.is_local:
        raise InputError("A program runs on this machine, and cannot be sent to an executor.")
    if groups is not None and weights is None and inputs is None and entry.given == "ones":
        weights = np.ones(np.size(groups))
    space = space_of(entry, weights, k, inputs, options, clock, subject.fitted)
    session = Session(
        subject=subject,
        space=space,
        options=options,
        clock=clock,
        groups=_labels(groups, space),
        require=require,
        observer=observer,
        executor=None if subject.has_state else executor and as_executor(executor),
        watch=SourceWatch(subject.files),
    )
    try:
        report = verdict.judged(session)
    except KeepsState:
        session = replace(session, executor=None, used_seeds=set(), reader=Reader())
        report = verdict.judged(session)
    if executor and not session.executor:
        unused = "not used, since each draw of this sampler follows on from the last"
        report = replace(report, notes=report.notes | {"Executor": unused})
    return replace(report, replay=replay(report))


@naming_options
def assert_follows(
    sample: Any,
    claim: AnyClaim,
    *,
    weights: Any = None,
    k: int | None = None,
    inputs: AnyInputs = None,
    groups: Any = None,
    require: Callable[[Indices], object] | None = None,
    alpha: float = Options.alpha,
    allow: float = Options.allow,
    tolerance: float = Options.tolerance,
    seconds: float | None = None,
    calls: int | None = None,
    seed: int = Options.seed,
    ordered: bool = Options.ordered,
    extreme: bool = Options.extreme,
    trace: bool = Options.trace,
    executor: Any = None,
    observer: Observer = unobserved,
    on_inconclusive: Literal["raise", "skip"] = "raise",
) -> Report:
    """`validate` for a test suite: a fail raises AssertionError, and no verdict `Inconclusive`.

    With on_inconclusive="skip", no verdict skips the test instead, in pytest and in unittest.
    Under pytest, the verdict and its bound are added to the properties of the test.
    """
    arguments = dict(locals())
    del arguments["on_inconclusive"]
    __tracebackhide__ = True
    if on_inconclusive not in ("raise", "skip"):
        raise InputError(f'on_inconclusive must be "raise" or "skip", but is {on_inconclusive!r}.')
    try:
        with numbering_lines():
            report = validate(**arguments)
    except InputError as error:
        raise error.with_traceback(None) from None
    junit.record(report)
    if report.verdict == "fail":
        raise AssertionError(str(report))
    if report.verdict == "inconclusive":
        raise SkipTest(report.reason) if on_inconclusive == "skip" else Inconclusive(report)
    return report


@naming_options
def validate_draws(
    draws: Any,
    claim: str | Builder | Design | Claim | Law,
    *,
    weights: Any = None,
    k: int | None = None,
    epoch: int | None = None,
    ranks: int | None = None,
    groups: Any = None,
    require: Callable[[Indices], object] | None = None,
    alpha: float = Options.alpha,
    allow: float = Options.allow,
    tolerance: float = Options.tolerance,
    seconds: float = Options.seconds,
    seed: int = Options.seed,
    ordered: bool = Options.ordered,
    extreme: bool = Options.extreme,
    trace: bool = Options.trace,
) -> Report:
    """Do these batches follow the claim? They must be in the order drawn.

    claim: a design or a Claim; or a name, with the `weights` and the `k` that it needs.
    epoch: the number of batches in each epoch, or 1 if batches are independent. By default the
           draws tell. They may also be a list of epochs, each a list of batches.
    ranks: the draws are a list of so many logs, one for each rank.
    """
    options = Options.among(locals())
    if isinstance(claim, Design | Claim | Law):
        entry = Entry(type(claim).__name__, lambda weights, k: claim)  # type: ignore[arg-type, return-value]
        weights, size = np.ones(claim.n), claim.size if isinstance(claim, Claim) else claim.k
    else:
        entry = catalog.lookup(claim)
        if weights is None or (k is None and not entry.of_epochs):
            missing = "weights=, such as np.ones(n) for n items" if weights is None else "k="
            raise InputError(f"With a named claim, give {missing}. Or give a design as the claim.")
        weights, size = entry.read(weights), None if k is None else whole(k, "k")
    fixed_size = None if entry.name in ("poisson", "bernoulli") else size
    subject = as_saved(draws, ranks, epoch, weights.shape[-1], fixed_size, entry.of_epochs)
    space = InputSpace(
        entry,
        [
            Scenario(
                weights,
                size or subject.k or 1,
                core=True,
                ranks=len(subject.logs),
                name="the draws",
            )
        ],
    )
    session = Session(
        subject=subject,
        space=space,
        options=options,
        clock=Clock(options.seconds),
        groups=_labels(groups, space),
        require=_rule(require),
    )
    report = verdict.judged(session)
    return replace(report, counterexample=None)


@naming_options
def validate_formula(
    formula: Callable[..., Any],
    claim: str | Builder,
    *,
    weights: Any = None,
    k: int | None = None,
    inputs: AnyInputs = None,
    alpha: float = Options.alpha,
    allow: float = Options.allow,
    tolerance: float = Options.tolerance,
    seconds: float = Options.seconds,
    seed: int = Options.seed,
    ordered: bool = Options.ordered,
    extreme: bool = Options.extreme,
    trace: bool = Options.trace,
    observer: Observer = unobserved,
) -> Report:
    """Is formula(weights, k) the claim's inclusion, or its matrix of pairs, to within `allow`?"""
    options = Options.among(locals())
    clock = Clock(options.seconds)
    space = space_of(catalog.lookup(claim), weights, k, inputs, options, clock)
    return formulas.judged(formula, space, options, clock, observer)


def _own_input(claim: Design | Claim, weights: Any, k: int | None) -> tuple[Any, int]:
    """The input from which a design was built, unless another is given."""
    if weights is None:
        own = (getattr(claim.law, name, None) for name in ("given", "weights", "kernel", "matrix"))
        weights = next((floats(values) for values in own if values is not None), None)
    if weights is None:
        weights = np.ones(claim.n) if isinstance(claim, Design) else claim.inclusion
    size = claim.k if isinstance(claim, Design) else claim.size
    return weights, k or size or max(round(np.sum(weights)), 1)


def _on_the_subset(require: Callable[[Indices], object], subset: Indices, batch: Indices) -> object:
    return require(subset[batch])


def _rule(require: Any) -> Callable[[Indices], object] | None:
    if require is not None and not accepts(require, 1):
        raise InputError("require must be a function of one batch, which is true if that is right.")
    return require


def _labels(groups: Any, space: InputSpace) -> Array | None:
    if groups is None:
        return None
    if space.entry.of_epochs:
        raise InputError(f"Under {space.entry.name} each group gets its share. Leave out groups=.")
    if space.is_searched:
        raise InputError("groups label one set of items. Give weights=, or a design as the claim.")
    for scenario in space.scenarios:
        labels = as_labels(groups, scenario.n)
    return labels


def _replay(report: Report, claim: AnyClaim, groups: Any, require: Any) -> str | None:
    """Python that fails in the same way."""
    if not (scenario := report.counterexample):
        return None
    if scenario.history or scenario.ranks:
        where = "inputs=[report.counterexample]"
    elif scenario.is_small:
        where = f"weights={literal(scenario.weights)}, k={scenario.k}"
    else:
        where = f"weights=report.counterexample.weights, k={scenario.k}"
    named = repr(report.claim) if isinstance(claim, str) else "claim"
    where += "" if groups is None else ", groups=groups"
    where += "" if require is None else ", require=require"
    keywords = "".join(f", {name}={value!r}" for name, value in report.options.stated().items())
    return f"bp.validate(sample, {named}, {where}{keywords})"
