"""Checking someone's formula for an inclusion, or for pair probabilities, against the oracle."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from batchproof.catalog import Entry
from batchproof.claim import Claim, Unsupported
from batchproof.oracle import InputError

from .batches import snapshot
from .cases import Case
from .options import Options
from .report import Checked, Fault, Finding, Report
from .run import Observer
from .subject import blaming_the_sampler
from .trial import Step

MAX_ITEMS = 100
# Where formulas lose their digits: long recursions, near ties, and an inclusion near 1.
HARD = [
    (np.arange(1.0, 41), 20),
    (np.array([0.3, 0.1 + 0.2, 0.6, 0.8]), 2),
    (np.array([0.9999, 0.5, 0.5001]), 2),
]


def report(
    formula: Callable[..., Any],
    entry: Entry,
    cases: list[Case],
    options: Options,
    observer: Observer,
) -> Report:
    checked = []
    for case in cases:
        observer(Step(case, tracing=False))
        try:
            claim = entry.claim(case.weights, case.k)
            with blaming_the_sampler():
                found = snapshot(formula(case.weights.copy(), case.k))
            error = _compared(found, claim, options.allow)
        except Unsupported as refusal:
            checked.append(Checked(str(case), case.core, "unsupported", 0, note=str(refusal)))
        except Fault as fault:
            checked.append(Checked(str(case), case.core, "failed", 0))
            text = fault.finding.text.replace("The sampler", "The formula")
            return Report("fail", entry.name, text, options, checked, "exact", case, fault.finding)
        else:
            checked.append(Checked(str(case), case.core, "passed", 0, bound=error))
    if errors := [one.bound for one in checked if one.bound is not None]:
        reason = f"On {len(errors)} inputs, no entry is off by more than {max(errors):.1g}."
        return Report("pass", entry.name, reason, options, checked, "exact")
    return Report("inconclusive", entry.name, "No input is supported.", options, checked, "exact")


def _compared(found: Any, claim: Claim, allow: float) -> float:
    with suppress(TypeError, ValueError):
        found = found.astype(float) if found.dtype == object else found  # such as Fractions
    if found.dtype.kind not in "iuf" or found.shape not in ((claim.n,), (claim.n, claim.n)):
        text = f"The formula gave shape {found.shape}, not {claim.n} numbers or a matrix of pairs."
        raise Fault(Finding("malformed", text))
    due = claim.inclusion if found.ndim == 1 else claim.pairs
    if due is None:
        raise InputError("This claim does not fix the pairs. Name a whole law, such as sampford.")
    if found.ndim == 2 and not found.diagonal().any():
        due = due - np.diag(due.diagonal())  # some packages leave the diagonal empty
    errors = np.nan_to_num(abs(found - due), nan=np.inf)
    worst = np.unravel_index(errors.argmax(), errors.shape)
    if errors[worst] > (allow + 1e-12) * max(float(due[worst]), 1):
        what = f"Entry [{', '.join(map(str, worst))}] of the formula"
        raise Fault(Finding.exact("formula", what, found[worst], float(due[worst])))
    return float(errors[worst])
