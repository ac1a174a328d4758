"""From what a user passes to the kind of sampler that it is."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from batchproof.claims.claim import Claim
from batchproof.clock import Clock
from batchproof.engine.protocol import Kind
from batchproof.impls import Design, Poisson
from batchproof.kinds.batches.kind import BatchKind
from batchproof.kinds.batches.search.inputs import require_feasible
from batchproof.kinds.batches.search.space import space_of
from batchproof.kinds.epochs.loaders.live import LiveLoader, as_subject, live_input
from batchproof.kinds.epochs.mixtures import Mixture
from batchproof.kinds.outcomes.claims import Probabilities, Reference
from batchproof.kinds.outcomes.kind import OutcomeKind
from batchproof.kinds.tokens.claims import Tokens
from batchproof.kinds.tokens.kind import TokenKind
from batchproof.kinds.tokens.speculative import SpeculativeKind
from batchproof.meter import UNLIMITED, Meter
from batchproof.options import Options
from batchproof.oracle import InputError
from batchproof.oracle.arithmetic import floats
from batchproof.oracle.inputs import whole
from batchproof.oracle.values import Indices

from .names import is_by_keywords, lookup


def kind_of(
    sample: Any,
    claim: Any,
    weights: Any,
    n: int | None,
    k: int | None,
    inputs: Any,
    groups: Any,
    require: Callable[[Indices], object] | None,
    options: Options,
    clock: Clock,
) -> Kind:
    if is_by_keywords(claim):
        others = {"weights": weights, "n": n, "k": k, "groups": groups}
        others |= {"ordered": options.ordered or None, "extreme": options.extreme or None}
        if name := next((name for name, value in others.items() if value is not None), None):
            raise InputError(f"{name} is for batches of items. Here all keywords go in inputs=.")
        if isinstance(claim, Reference | Probabilities):
            return OutcomeKind(sample, claim, inputs, require, options)
        if require is not None:
            raise InputError(f"require is not for {claim}. Leave it out.")
        if str(claim).lower() == "speculative":
            return SpeculativeKind(sample, inputs, options)
        return TokenKind(sample, claim if isinstance(claim, Tokens) else Tokens(), inputs, options)
    if n is not None:
        if weights is not None:
            raise InputError("n= stands for equal weights. Give it or weights=, not both.")
        weights = np.ones(require_feasible(whole(n, "n")))
    entry, subject = lookup(claim), as_subject(sample)
    if isinstance(claim, Design | Claim):
        if inputs is not None:
            raise InputError("A design is for one input. To search, give `lambda weights, k: ...`.")
        weights, k = _own_input(claim, weights, k)
    if isinstance(claim, Mixture) and weights is None and inputs is None:
        weights = np.ones(len(claim.sources))
    if subject.is_live:
        weights, k, rate = live_input(subject, entry, weights, k)
        if rate:  # the expected size need not be whole, as k must be
            entry = replace(entry, build=lambda weights, k: Poisson(np.full(len(weights), rate)))
    if isinstance(subject, LiveLoader) and (subset := subject.subset) is not None:
        # The user's labels and rule go by the whole data set.
        if groups is not None and len(groups) != len(subset):
            groups = np.asarray(groups)[subset]
        require = require and partial(_on_the_subset, require, subset)
    if groups is not None and weights is None and inputs is None and entry.given == "ones":
        weights = np.ones(np.size(groups))
    subject = subject.under(entry).metered(Meter(int(options.calls or UNLIMITED)))
    space = space_of(subject, entry, weights, k, inputs, options, clock)
    return BatchKind(subject, space, groups, require)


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
