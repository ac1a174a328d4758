"""Calling a token sampler with logits, the settings that it has parameters for, and randomness."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from batchproof.calling.called import Called, CalledSource
from batchproof.calling.conventions import parameters
from batchproof.calling.randomness import Stream
from batchproof.calling.subject import Source
from batchproof.kinds.batches.reading import snapshot
from batchproof.kinds.outcomes.function import KeywordCaller
from batchproof.oracle import InputError
from batchproof.oracle.tokens import ORDER
from batchproof.oracle.values import Array

from .logits import OFF, Logits

# Such a parameter would stay at its default, and a pass would say nothing of it.
LOOKALIKES = {"temp": "temperature", "t": "temperature", "temperatures": "temperature"}
LOOKALIKES |= {"k": "top_k", "topk": "top_k", "top_ks": "top_k", "minp": "min_p", "min_ps": "min_p"}
LOOKALIKES |= {"p": "top_p", "topp": "top_p", "top_ps": "top_p"}


class OfTokens(Called):
    def __init__(self, function: Any, rng: str | None, per_row: bool) -> None:
        others = list(parameters(function).values())[1:]
        self.per_row = per_row
        self.settings = [name for name in ORDER if name in parameters(function)]
        for one in others:
            if (name := LOOKALIKES.get(one.name.lower())) and name not in self.settings:
                raise InputError(f"Is `{one.name}` its {name}? Rename it, or wrap the sampler.")
        misfit = (
            f"logits, any of {', '.join(ORDER)} by name, and `rng` if it takes that. Wrap it in a "
            "function that can."
        )
        self.caller = caller = KeywordCaller(function, rng, self.settings, misfit, places=1)
        self.taker = caller.name

    def source(self, scenario: Logits, stream: Stream) -> Source:
        return TokenCalls(self, scenario, stream)


class TokenCalls(CalledSource):
    subject: OfTokens
    scenario: Logits

    @cached_property
    def turns(self) -> Array:
        """For each row, which of the input's it is."""
        return np.arange(self.scenario.rows) % len(self.scenario.logits)

    def settings(self) -> dict[str, Any]:
        filters, names = self.scenario.filters, self.subject.settings
        if not self.subject.per_row:
            return {name: type(getattr(OFF, name))(getattr(filters[0], name)) for name in names}
        kinds = dict.fromkeys(names, np.float32) | {"top_k": np.int64}
        columns = {name: [getattr(one, name) for one in filters] for name in names}
        return {name: np.array(columns[name], kinds[name])[self.turns] for name in names}

    def results(self, count: int) -> Iterator[Array]:
        return map(self._call, self.caller.randomness(self.stream, self.meter.take(count)))

    def _call(self, rng: Any) -> Array:
        keywords = self.settings() | ({self.subject.taker: rng} if self.subject.taker else {})
        return snapshot(self.caller.original(self.scenario.logits[self.turns], **keywords))

    def afresh(self, rng: Any) -> Array:
        self.meter.take(1)
        return self._call(rng)

    def as_code(self) -> str:
        at, taker = self.scenario, self.subject.taker
        logits = f"np.float32({at.logits.tolist()})".replace("-inf", "-np.inf")
        logits = logits if at.is_small else "logits"
        settings = {
            name: f"np.{value.dtype}({value.tolist()})" if self.subject.per_row else repr(value)
            for name, value in self.settings().items()
        }
        keywords = (f", {name}={value}" for name, value in settings.items())
        tiled = f"np.resize({logits}, {at.rows, at.items})"
        return f"sample({tiled}{''.join(keywords)}{f', {taker}=rng' * bool(taker)})"
