"""The inputs that a run may try: those that the user lists, or any that the sampler accepts."""

import math
from collections.abc import Iterable, Sized
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from batchproof.checks.misplaced import MAX_SIGNED
from batchproof.checks.moments import MAX_COUNTED
from batchproof.claims.entry import Entry
from batchproof.clock import Clock, OutOfTime
from batchproof.findings import Unchecked, Unsupported
from batchproof.options import Options
from batchproof.oracle import InputError, inputs
from batchproof.oracle.arithmetic import floats, read
from batchproof.oracle.values import Floats

from . import candidates
from .inputs import Inputs, require_feasible
from .scenario import Scenario

if TYPE_CHECKING:
    from batchproof.kinds.batches.subject import OfIndices

type AnyInputs = Inputs | Iterable[tuple[Any, int] | Scenario] | None


@dataclass(frozen=True)
class InputSpace:
    """The inputs to start from. If they are searched, others that are `accepted` may follow."""

    entry: Entry
    scenarios: list[Scenario]
    subject: OfIndices
    accepted: Inputs | None = None
    clock: Clock = field(default_factory=lambda: Clock(math.inf))

    @property
    def is_searched(self) -> bool:
        return self.accepted is not None

    def admit(self, scenario: Scenario) -> Scenario | None:
        """The form in which a further input may be tried, if there is one."""
        return self._fitted(self.accepted.admit(scenario, self.entry)) if self.accepted else None

    def adapt(self, scenario: Scenario, rng: np.random.Generator) -> Scenario | None:
        """The nearest input to this one that may be tried."""
        return (
            self._fitted(self.accepted.adapt(scenario, self.entry, rng)) if self.accepted else None
        )

    def accepts(self, weights: Floats, k: int) -> bool:
        """Whether the sampler may be given these weights as they are."""
        accepted = self.accepted or Inputs(max_n=len(weights))
        takes_only_ones = self.entry.given == "ones" or (accepted.equal and not accepted.normalised)
        if takes_only_ones and (weights != 1).any():
            return False
        admitted = accepted.admit(Scenario(weights, k), self.entry)
        if admitted and accepted.normalised:
            return np.allclose(admitted.weights, weights, rtol=1e-12, atol=0)
        return bool(admitted)

    def claims_differ(self, weights: Floats, others: Floats, k: int) -> bool:
        """False for a claim that ignores its weights, and so may hold only at the given ones."""
        with suppress(InputError, Unsupported, Unchecked, OutOfTime), self.clock.watching():
            one, other = (self.entry.claim(each, k, pair_limit=0) for each in (weights, others))
            return not np.array_equal(one.inclusion, other.inclusion)
        return False

    def has_a_claim(self, weights: Floats, k: int) -> bool:
        # Once the time is out, the run ends at its next step.
        with suppress(InputError, Unsupported, OutOfTime), self.clock.watching():
            self.entry.build(weights.copy(), k)
            return True
        return False

    def _fitted(self, scenario: Scenario | None) -> Scenario | None:
        return scenario and self.subject.fitted(scenario, self)

    def affordable(self, scenario: Scenario) -> Scenario:
        """A searched input stays core only if its bound takes no more than some 30,000 draws."""
        if scenario.n > MAX_SIGNED:
            is_costly = scenario.k < np.sqrt(scenario.n) / 3
        else:
            is_costly = bool(self.entry.repeats) and 2 < scenario.k <= MAX_COUNTED
        return replace(scenario, core=False) if is_costly and self.is_searched else scenario


def space_of(
    subject: OfIndices,
    entry: Entry,
    weights: Any,
    k: int | None,
    given: AnyInputs,
    options: Options,
    clock: Clock,
) -> InputSpace:
    if weights is not None and given is not None:
        raise InputError("weights and inputs both say which inputs to try. Give one of them.")
    if weights is not None:
        require_feasible(_length(weights))
        sizes = _some_sizes(entry, weights) if k is None else [k]
        given = [(weights, size) for size in sizes]
    if given is not None and not isinstance(given, Inputs):
        return replace(_listed(subject, entry, given, options), clock=clock)
    accepted = given or Inputs()
    accepted = accepted if k is None else replace(accepted, k=k)
    with suppress(OutOfTime), clock.watching():  # the run then ends at its first step
        entry = entry.probed()
    return replace(_searched(subject, entry, accepted, options), clock=clock)


def _searched(subject: OfIndices, entry: Entry, accepted: Inputs, options: Options) -> InputSpace:
    rng = np.random.default_rng(options.seed)
    space = InputSpace(entry, [], subject, accepted)
    distinct: dict[tuple[int, ...], Scenario] = {}
    for candidate in subject.candidates(entry, rng, options.extreme):
        if scenario := space.adapt(candidate, rng):
            distinct.setdefault(scenario.identity, scenario)
    if not distinct:
        raise InputError("`inputs` rules out every input of the search. List some (weights, k).")
    found = list(distinct.values())
    if not any(scenario.core for scenario in found):
        found[:2] = [replace(scenario, core=True) for scenario in found[:2]]
    if options.extreme:
        odd = candidates.extremes(entry, found[0], accepted)
        found += filter(None, (subject.fitted(one, space) for one in odd))
    return replace(space, scenarios=found)


def _listed(subject: OfIndices, entry: Entry, pairs: Iterable[Any], options: Options) -> InputSpace:
    """The user's own inputs, all of which are core."""
    try:
        listed = [pair if isinstance(pair, Scenario) else Scenario(*pair) for pair in pairs]
    except TypeError, ValueError:
        listed = []
    if not listed:
        raise InputError(
            "inputs must be an Inputs(...), or a list of (weights, k) pairs. Dictionaries of "
            "keywords go with the claims Reference(plain) and Probabilities(law)."
        )
    space = InputSpace(entry, [], subject)
    fitted = (subject.fitted(_read(entry, scenario, options), space) for scenario in listed)
    scenarios = [scenario for scenario in fitted if scenario]
    valid = (one for one in scenarios if not one.invalid)
    if entry.repeats is None and any(one.k > np.count_nonzero(one.weights) for one in valid):
        entry = replace(entry, repeats=True)  # or no update would count as accepted
    return InputSpace(entry, scenarios, subject)


def _length(weights: Any) -> int:
    """Known before they are read, which for too many would be slow."""
    is_sized = isinstance(weights, Sized) and getattr(weights, "ndim", None) != 0
    return len(weights) if is_sized else 0


def _read(entry: Entry, scenario: Scenario, options: Options) -> Scenario:
    require_feasible(_length(scenario.weights))
    scenario = replace(scenario, k=inputs.whole(scenario.k, "k"), core=False, invalid="")
    if options.extreme:
        ndim = 2 if entry.given in ("kernel", "matrix") else 1
        values = floats(read(scenario.weights, "weights", ndim))
        try:
            entry.build(entry.read(values), scenario.k)
        except InputError as error:
            why = str(error).partition(". ")[0].rstrip(".")
            return replace(scenario, weights=values, invalid=why)
    return replace(scenario, weights=entry.read(scenario.weights), core=True)


def _some_sizes(entry: Entry, values: Any) -> list[int]:
    """A few batch sizes for one set of weights, from 1 to the largest."""
    weights = entry.read(values)
    most = int(np.linalg.matrix_rank(weights) if weights.ndim == 2 else np.count_nonzero(weights))
    least, most = (most, weights.shape[1]) if entry.given == "matrix" else (1, most)
    return sorted({max(min(k, most), least) for k in (1, 2, 3, min(most // 2 + 1, 32), 32)})
