"""Samplers of outcomes, as the engine takes them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from batchproof import effort
from batchproof.calling.conventions import BY_NAME
from batchproof.engine.feed import Feed
from batchproof.engine.protocol import Case, Kind, Search
from batchproof.engine.session import Session
from batchproof.findings import MISHAPS, Remark
from batchproof.meter import UNLIMITED, Meter
from batchproof.options import Options
from batchproof.oracle import InputError

from .arguments import Arguments, is_strategy
from .case import OutcomeCase
from .claims import Probabilities, Reference
from .function import OfOutcomes, unwrapped
from .reference import Plain
from .search import Examples, KeywordSearch, StrategySearch


class OutcomeKind(Kind):
    def __init__(
        self,
        sample: Any,
        promise: Reference | Probabilities,
        inputs: Any,
        require: Callable[[Any], object] | None,
        options: Options,
    ) -> None:
        self.promise, self.require = promise, require
        self.examples, self.listed = None, list[Arguments]()
        if is_strategy(inputs):
            self.examples = Examples(inputs, options.seed)
        else:
            self.listed = _listed(inputs)
        every = self.examples.found if self.examples else self.listed
        self.keywords = keywords = dict.fromkeys(name for one in every for name in one.arguments)
        self.has_varied = self.has_returned = False  # at any input so far
        subject = OfOutcomes(*unwrapped(sample), keywords, role="sampler")
        self.subject = subject.metered(Meter(int(options.calls or UNLIMITED)))
        self.claim, self.reference = "the claimed law", None
        if isinstance(promise, Reference):
            self.claim = "the reference"
            self.reference = OfOutcomes(promise.plain, promise.rng, keywords, role="reference")

    @property
    def is_searched(self) -> bool:
        return self.examples is not None

    def search(self, session: Session) -> Search:
        if not self.examples:
            return KeywordSearch(self.listed, self._on_constancy)
        variety = partial(self._variety, session)
        return StrategySearch(self.examples, variety, session.watch, self._on_constancy)

    def note(self, outcomes: list[Any]) -> None:
        """Of the distinct outcomes at one input."""
        self.has_varied |= len(outcomes) > 1
        self.has_returned |= outcomes != [None]

    def _on_constancy(self) -> list[Remark]:
        """Two constants may well agree, but most often that comes of a slip."""
        if self.has_varied:
            return []
        if not self.has_returned:
            raise InputError(
                "Every call gave None. Return the outcome, even if it is made in place."
            )
        for name in filter(BY_NAME.__contains__, self.keywords):
            raise InputError(
                f"The outcome never varied, since each call gets the same `{name}` from its input. "
                "Leave that out, and each gets its own randomness. If it is none, rename it."
            )
        if self.is_searched:
            return []  # its core has no verdict
        text = "But the outcome never varied, so no randomness was checked."
        return [Remark("Constant", text, is_caveat=True)]

    def _variety(self, session: Session, at: Arguments) -> float:
        """How many outcomes come in a few draws. It is under 2 if one nearly always comes."""
        with suppress(InputError, *MISHAPS):
            rng = at.rng(session.options.seed + 1)
            if isinstance(self.promise, Probabilities):
                with session.clock.watching():
                    chances = list(self.promise.at(at.copier()()).values())
                counts = rng.multinomial(effort.PROBES, chances).tolist()
            else:
                assert self.reference
                feed = Feed(replace(session, executor=None), self.reference, at, rng)
                counts = list(Counter(Plain(feed).outcomes(effort.PROBES)).values())
            commonest = max(counts) / effort.PROBES
            return int(np.count_nonzero(counts)) if commonest < 0.9 else 2 - commonest
        return 0

    def case(self, feed: Feed) -> Case:
        return OutcomeCase(self, feed)


def _listed(inputs: Any) -> list[Arguments]:
    if inputs is None or isinstance(inputs, Mapping) or not isinstance(inputs, Iterable):
        inputs = [{} if inputs is None else inputs]
    if not (listed := [replace(Arguments.of(one), core=True) for one in inputs]):
        raise InputError("inputs is empty. Give a dictionary of keywords for each input.")
    return listed
