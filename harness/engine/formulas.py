"""Checking someone's formula for an inclusion, or for pair probabilities, against the oracle."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from batchproof.claims.claim import Claim
from batchproof.clock import Clock, OutOfTime
from batchproof.findings import Fault, Finding, Unchecked, Unsupported
from batchproof.options import Options
from batchproof.oracle import InputError
from batchproof.report import Report, Result
from batchproof.report.result import Failure
from batchproof.report.summary import summarise
from batchproof.search.scenario import Scenario
from batchproof.search.space import InputSpace
from batchproof.subjects.conventions import accepts
from batchproof.subjects.reading import snapshot
from batchproof.subjects.subject import blaming_the_user

from .session import Observer, Step

MAX_ITEMS = 100
# Where formulas lose their digits: long recursions, near ties, and an inclusion near 1.
HARD = [
    Scenario(np.arange(1.0, 41), 20),
    Scenario(np.array([0.3, 0.1 + 0.2, 0.6, 0.8]), 2),
    Scenario(np.array([0.9999, 0.5, 0.5001]), 2),
]


def judged(
    formula: Callable[..., Any],
    space: InputSpace,
    options: Options,
    clock: Clock,
    observer: Observer,
) -> Report:
    if not accepts(formula, 2):
        raise InputError(
            f"{formula!r} cannot be called with (weights, k). Wrap it in one that can."
        )
    results, failure = [], None
    for scenario in _scenarios(space):
        result = Result(str(scenario), True, "unchecked", 0, limited=["entry"])
        try:
            with clock.watching():
                observer(Step(scenario, "claiming"))
                claim = _claim(space, scenario)
                observer(Step(scenario, "drawing"))
                with blaming_the_user("formula"):
                    found = snapshot(formula(scenario.weights.copy(), scenario.k))
            observer(Step(scenario, "checking"))
            error = _largest_error(found, claim, options.allow)
            results.append(replace(result, status="passed", bound=error, origin=claim.origin))
        except Unsupported as refusal:
            results.append(replace(result, status="unsupported", note=str(refusal)))
        except (Unchecked, MemoryError, OutOfTime) as reason:
            note = str(reason) or "it ran out of memory"
            note = f"the {options.seconds:g} s ran out" if type(reason) is OutOfTime else note
            results.append(replace(result, note=note))
            break
        except Fault as fault:
            results.append(replace(result, status="failed"))
            failure = Failure(scenario=scenario, finding=fault.finding)
            break
    return replace(summarise(results, failure, space.entry.name, options), method="exact")


def _scenarios(space: InputSpace) -> Iterator[Scenario]:
    hard = map(space.admit, HARD) if space.entry.given == "weights" else ()
    for scenario in *space.scenarios, *hard:
        if scenario and not scenario.invalid and (scenario.n <= MAX_ITEMS or not space.is_searched):
            yield scenario


def _claim(space: InputSpace, scenario: Scenario) -> Claim:
    try:
        return space.entry.claim(scenario.weights, scenario.k)
    except InputError as error:
        if not space.is_searched:
            raise
        raise Unsupported(f"the claim cannot be built: {error}") from None


def _largest_error(found: Any, claim: Claim, allow: float) -> float:
    with suppress(TypeError, ValueError):
        found = found.astype(float) if found.dtype == object else found  # such as Fractions
    if found.dtype.kind not in "iuf" or found.shape not in ((claim.n,), (claim.n, claim.n)):
        what = f"The formula gave shape {found.shape}, not {claim.n} numbers or a matrix of pairs."
        raise Fault(Finding("malformed", what))
    due = claim.inclusion if found.ndim == 1 else claim.pairs
    if due is None:
        raise InputError(
            "This claim does not fix the pairs. Name a whole law, such as sampford, "
            "on at most 1,000 items."
        )
    if found.ndim == 2 and not found.diagonal().any():
        due = due - np.diag(due.diagonal())  # some packages leave the diagonal empty
    errors = np.nan_to_num(abs(found - due), nan=np.inf)
    worst = np.unravel_index(errors.argmax(), errors.shape)
    if errors[worst] > (allow + 1e-12) * max(float(due[worst]), 1):
        what = f"Entry [{', '.join(map(str, worst))}] of the formula"
        seen, expected = float(found[worst]), float(due[worst])
        raise Fault(Finding("formula", what, seen, expected, origin=claim.origin))
    return float(errors[worst])
