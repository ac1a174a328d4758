"""The ways into validation."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal
from unittest import SkipTest

from batchproof import junit
from batchproof.calling.watch import SourceWatch
from batchproof.claims.claim import Claim
from batchproof.claims.entry import Builder
from batchproof.claims.reported import Reported
from batchproof.clock import Clock
from batchproof.engine import verdict
from batchproof.engine.session import Observer, Session, unobserved
from batchproof.impls import Design
from batchproof.kinds.batches.formulas import Formula, FormulaKind
from batchproof.kinds.batches.search.space import AnyInputs, space_of
from batchproof.kinds.choosing import kind_of
from batchproof.kinds.epochs.claims import Passes
from batchproof.kinds.epochs.mixtures import Mixture
from batchproof.kinds.logs.judging import Stated, judged_log
from batchproof.kinds.names import lookup
from batchproof.kinds.outcomes.claims import Probabilities, Reference
from batchproof.kinds.tokens.claims import Tokens
from batchproof.options import Options, naming_options
from batchproof.oracle import InputError, Law
from batchproof.oracle.inputs import whole
from batchproof.oracle.parallel import as_executor
from batchproof.report import Report

type AnyClaim = (
    str
    | Builder
    | Reported
    | Passes
    | Mixture
    | Design
    | Claim
    | Reference
    | Probabilities
    | Tokens
)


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
    n: int | None = None,
    k: int | None = None,
    inputs: Any = None,
    groups: Any = None,
    require: Callable[[Any], object] | None = None,
    alpha: float = Options.alpha,
    allow: float = Options.allow,
    tolerance: float = Options.tolerance,
    seconds: float | None = None,
    calls: int | None = None,
    seed: int = Options.seed,
    ordered: bool = Options.ordered,
    extreme: bool = Options.extreme,
    trace: bool = Options.trace,
    rare: bool = Options.rare,
    jobs: int = 1,
    executor: Any = None,
    observer: Observer = unobserved,
) -> Report:
    """Does the sampler follow the claim?

    sample: a function (weights, k, rng); a Sampler, Stateful, Buffer, Epochs or Exec; or something
            live: a function of no arguments, or a PyTorch DataLoader or Sampler.
    claim:  the name of a law; a function of (weights, k) that gives a design or a Claim; Reported;
            or, for one input, a design or a Claim. With a Reference or Probabilities, the sampler
            is any function of discrete outcomes, and `inputs` has its keywords: a list of
            dictionaries, or a Hypothesis strategy of them. "tokens" or Tokens is for
            sample(logits, ...), and "speculative" for generate(target, draft, length, rng).

    The run searches over inputs, unless `weights` and `k` fix one, or `inputs` lists several or
    narrows the search. `n` stands for so many weights of 1.
    `groups` has a label for each item, and each label's share is tested and
    reported. `require(batch)` must be true of every batch. `Options` describes the keywords from
    `alpha` to `rare`. The run ends after 60 `seconds`, unless those or `calls` are given. A search
    is shared among `jobs` processes. Draws run on the `executor`, if any. `observer` is told of
    each step.
    """
    options = Options.among(locals())
    clock = Clock(options.seconds)
    kind = kind_of(sample, claim, weights, n, k, inputs, groups, require, options, clock)
    if executor and kind.subject.is_local:
        raise InputError("A program runs on this machine, and cannot be sent to an executor.")
    session = Session(
        options=options,
        clock=clock,
        observer=observer,
        executor=executor and as_executor(executor),
        jobs=whole(jobs, "jobs"),
        watch=SourceWatch(kind.subject.function),
    )
    report = verdict.judged(kind, session)
    return replace(report, replay=_replay(report, claim, groups, require))


@naming_options
def assert_follows(
    sample: Any,
    claim: AnyClaim,
    *,
    weights: Any = None,
    n: int | None = None,
    k: int | None = None,
    inputs: Any = None,
    groups: Any = None,
    require: Callable[[Any], object] | None = None,
    alpha: float = Options.alpha,
    allow: float = Options.allow,
    tolerance: float = Options.tolerance,
    seconds: float | None = None,
    calls: int | None = None,
    seed: int = Options.seed,
    ordered: bool = Options.ordered,
    extreme: bool = Options.extreme,
    trace: bool = Options.trace,
    rare: bool = Options.rare,
    jobs: int = 1,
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
    claim: str | Builder | Passes | Mixture | Design | Claim | Law,
    *,
    weights: Any = None,
    n: int | None = None,
    k: int | None = None,
    epoch: int | None = None,
    ranks: int | None = None,
    columns: dict[str, str] | None = None,
    groups: Any = None,
    require: Callable[[Any], object] | None = None,
    alpha: float = Options.alpha,
    allow: float = Options.allow,
    tolerance: float = Options.tolerance,
    seconds: float = Options.seconds,
    seed: int = Options.seed,
    ordered: bool = Options.ordered,
) -> Report:
    """Do these batches follow the claim?

    draws:   the batches in the order drawn, or a list of epochs; an array of ranks by steps by
             items; a DataFrame; or a file, a folder or a glob, such as a Recorder's folder.
    claim:   a design, a Claim or a Mixture; or a name or Passes, with `weights`, or with `n` for
             so many weights of 1.
    k:       the batch size. By default the draws tell, unless the size varies.
    epoch:   the number of steps in each epoch, or 1 if steps are independent. By default the
             draws tell.
    ranks:   the world size. A list is then one log for each rank.
    columns: the names of a table's columns by their roles, such as {"item": "doc_id"}.
    """
    options = Options.among(locals())
    stated = Stated(
        weights=weights,
        n=n,
        k=k,
        epoch=epoch,
        ranks=ranks,
        columns=columns,
        groups=groups,
        require=require,
    )
    report = judged_log(
        draws, claim, stated, Session(options=options, clock=Clock(options.seconds))
    )
    return replace(report, counterexample=None)


@naming_options
def validate_formula(
    formula: Callable[..., Any],
    claim: str | Builder,
    *,
    weights: Any = None,
    k: int | None = None,
    inputs: AnyInputs = None,
    allow: float = Options.allow,
    seconds: float = Options.seconds,
    seed: int = Options.seed,
    extreme: bool = Options.extreme,
    observer: Observer = unobserved,
) -> Report:
    """Is formula(weights, k) the claim's inclusion, or its matrix of pairs, to within `allow`?"""
    options = Options.among(locals())
    clock, subject = Clock(options.seconds), Formula(formula)
    space = space_of(subject, lookup(claim), weights, k, inputs, options, clock)
    session = Session(options=options, clock=clock, observer=observer)
    return replace(verdict.judged(FormulaKind(subject, space), session), method="exact")


def _replay(report: Report, claim: AnyClaim, groups: Any, require: Any) -> str | None:
    """Python that fails in the same way."""
    if not report.counterexample:
        return None
    where = report.counterexample.as_keywords()
    named = repr(report.claim) if isinstance(claim, str) else "claim"
    where += "" if groups is None else ", groups=groups"
    where += "" if require is None else ", require=require"
    keywords = "".join(f", {name}={value!r}" for name, value in report.options.stated().items())
    return f"bp.validate(sample, {named}, {where}{keywords})"
