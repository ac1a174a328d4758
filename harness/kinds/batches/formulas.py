"""Checking someone's formula for an inclusion, or for pair probabilities, against the oracle."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from batchproof.calling.conventions import accepts
from batchproof.calling.randomness import Stream
from batchproof.calling.subject import Results, Source, blaming_the_user
from batchproof.checks.check import Check, Limit
from batchproof.checks.observations import Batches
from batchproof.claims.checklist import Terms
from batchproof.claims.claim import Claim
from batchproof.claims.entry import Entry
from batchproof.clock import Clock
from batchproof.engine.feed import Feed
from batchproof.engine.protocol import Case, Search
from batchproof.engine.session import Session
from batchproof.engine.trial import Trial
from batchproof.findings import Bounded, Fault, Finding, Flaw
from batchproof.kinds.batches.search.scenario import Scenario
from batchproof.oracle import InputError
from batchproof.report import Result
from batchproof.report.result import Failure
from batchproof.tracing import Untraceable

from .case import BatchCase
from .kind import BatchKind
from .reading import snapshot
from .subject import OfIndices

MAX_ITEMS = 100
# Where formulas lose their digits: long recursions, near ties, and an inclusion near 1.
HARD = [
    Scenario(np.arange(1.0, 41), 20),
    Scenario(np.array([0.3, 0.1 + 0.2, 0.6, 0.8]), 2),
    Scenario(np.array([0.9999, 0.5, 0.5001]), 2),
]


class Formula(OfIndices):
    """formula(weights, k) gives an inclusion, or a matrix of pairs."""

    unit = "answers"

    def __init__(self, formula: Callable[..., Any]) -> None:
        if not accepts(formula, 2):
            raise InputError(
                f"{formula!r} cannot be called with (weights, k). Wrap it in one that can."
            )
        self.formula = formula

    def source(self, scenario: Scenario, stream: Stream) -> Source:
        return Evaluation(self.formula, scenario, stream)

    def case(self, kind: BatchKind, feed: Feed) -> Case:
        return FormulaCase(kind, feed)


class FormulaKind(BatchKind):
    def search(self, session: Session) -> Search:
        """One answer settles an input, so all are core."""
        space = self.space
        hard = map(space.admit, HARD) if space.entry.given == "weights" else ()
        valid = (one for one in (*space.scenarios, *hard) if one and not one.invalid)
        small = (one for one in valid if one.n <= MAX_ITEMS or not space.is_searched)
        return Search([replace(one, core=True) for one in small])

    def usual_draws(self, tolerance: float) -> float:
        return 1


class Evaluation(Source):
    supply = 1

    def __init__(self, formula: Callable[..., Any], scenario: Scenario, stream: Stream) -> None:
        super().__init__(scenario, stream)
        self.formula = formula

    def draw(self, count: int, clock: Clock) -> Results:
        with blaming_the_user("formula"):
            return [snapshot(self.formula(self.scenario.weights.copy(), self.scenario.k))]


class FormulaCase(BatchCase):
    def checklist(self, entry: Entry, claim: Claim, terms: Terms) -> list[Check]:
        return [Entries(claim, self.session.options.allow)]

    def read(self, results: Results) -> Batches:
        return Batches(np.zeros((1, 0), dtype=np.int64), self.claim.n, values=results[0])

    def require_traceable(self) -> None:
        raise Untraceable("")

    def described(self, result: Result) -> Result:
        return replace(result, origin=self.claim.origin)

    def diagnosed(self, failure: Failure, trial: Trial, others: list[Trial]) -> Failure:
        return failure


class Entries(Limit):
    kind, limited = Flaw.FORMULA, Bounded.ENTRY

    def __init__(self, claim: Claim, allow: float) -> None:
        self.claim, self.allow, self.error = claim, allow, 0.0

    def add(self, batches: Batches) -> None:
        self.error = _largest_error(batches.values, self.claim, self.allow)

    def is_within(self, tolerance: float) -> bool:
        return True  # or `add` would have raised

    def draws_needed(self, tolerance: float) -> int:
        return 1

    def bound(self, tolerance: float) -> float:
        return self.error


def _largest_error(found: Any, claim: Claim, allow: float) -> float:
    with suppress(TypeError, ValueError):
        found = found.astype(float) if found.dtype == object else found  # such as Fractions
    if found.dtype.kind not in "iuf" or found.shape not in ((claim.n,), (claim.n, claim.n)):
        what = f"The formula gave shape {found.shape}, not {claim.n} numbers or a matrix of pairs."
        raise Fault(Finding(Flaw.MALFORMED, what))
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
        raise Fault(Finding(Flaw.FORMULA, what, seen, expected, origin=claim.origin))
    return float(errors[worst])
