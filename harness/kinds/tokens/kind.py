"""Token samplers, as the engine takes them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from batchproof import effort
from batchproof.engine.feed import Feed
from batchproof.engine.protocol import Case, Kind, Search
from batchproof.engine.session import Session
from batchproof.findings import Remark
from batchproof.input import Input
from batchproof.kinds.outcomes.function import unwrapped
from batchproof.meter import UNLIMITED, Meter
from batchproof.options import Options
from batchproof.oracle import InputError
from batchproof.oracle.tokens import ORDER

from .candidates import candidates
from .case import TokenCase
from .claims import Tokens
from .function import OfTokens
from .logits import Logits


class TokenKind(Kind):
    unit = "calls"
    subject: OfTokens

    def __init__(self, sample: Any, promise: Tokens, inputs: Any, options: Options) -> None:
        self.promise, self.claim = promise, str(promise)
        subject = OfTokens(*unwrapped(sample), promise.per_row)
        self.subject = subject.metered(Meter(int(options.calls or UNLIMITED)))
        if unplaced := [name for name in subject.settings if name not in promise.order]:
            raise InputError(f"The sampler takes {unplaced[0]}, so give it a place in `order`.")
        self.order = (*promise.order, *(name for name in ORDER if name not in promise.order))
        self.listed = None if inputs is None else self._listed(inputs)

    def _listed(self, inputs: Any) -> list[Logits]:
        is_one = isinstance(inputs, Mapping) or not isinstance(inputs, Iterable)
        listed = [replace(Logits.of(one), core=True) for one in ([inputs] if is_one else inputs)]
        if not listed:
            raise InputError("inputs is empty. Give a dictionary with `logits` for each input.")
        for one in listed:
            if untaken := [name for name in one.active if name not in self.subject.settings]:
                raise InputError(f"The sampler has no parameter {untaken[0]}. Leave that out.")
            if len(set(one.filters)) > 1 and not self.promise.per_row:
                raise InputError("For rows with settings of their own, claim Tokens(per_row=True).")
        # With few rows a call reads few words, so each can be chosen.
        short = (
            replace(one, core=False, rows=len(one.logits)) for one in listed if not one.is_plain
        )
        return listed + [one for one in short if one.is_plain]

    def search(self, session: Session) -> Search:
        settings, rng = self.subject.settings, np.random.default_rng(session.options.seed)
        planned = self.listed or candidates(settings, self.promise.per_row, rng)
        return TokenSearch(planned, settings)

    def case(self, feed: Feed) -> Case:
        return TokenCase(self, feed)

    def usual_draws(self, tolerance: float) -> float:
        return super().usual_draws(tolerance) / effort.ROWS_OF_A_CALL


class TokenSearch(Search):
    shrinking_share = effort.SHRINKING_SHARE

    def __init__(self, planned: list[Logits], settings: list[str]) -> None:
        super().__init__(planned)
        self.settings = settings

    def shrink(self, failed: Logits, fails: Callable[[Input], bool]) -> None:
        while simpler := next(filter(fails, failed.simpler()), None):
            failed = simpler

    def remarks(self, accepted: list[Logits]) -> list[Remark]:
        tried = [name for name in self.settings if any(name in one.active for one in accepted)]
        text = f"It was tried with {', '.join(tried)}." if tried else "No filter was tried."
        return [Remark("Filters", text, is_caveat=True)]
