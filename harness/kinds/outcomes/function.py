"""Calling a function with one input's keywords, and with whatever randomness it takes."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property, partial
from typing import Any

from batchproof.calling.called import Called, CalledSource
from batchproof.calling.conventions import (
    BY_NAME,
    Convention,
    accepts,
    may_be_randomness,
    parameters,
)
from batchproof.calling.randomness import Stream
from batchproof.calling.subject import Source, Subject, Traceable
from batchproof.kinds.batches.functions import Sampler
from batchproof.oracle import InputError

from .arguments import Arguments
from .values import frozen, written


def unwrapped(sample: Any) -> tuple[Any, str | None]:
    """The function, and its kind of randomness if a `Sampler` states that."""
    if isinstance(sample, Subject) and (not isinstance(sample, Sampler) or sample.bulk):
        raise InputError("Under this claim, give a function that draws one outcome.")
    return (sample.sample, sample.rng) if isinstance(sample, Sampler) else (sample, None)


def _as_code(name: str, value: Any) -> str:
    """What cannot be written out is left as its name."""
    if hasattr(value, "as_code"):
        return value.as_code()
    return repr(value) if Arguments({name: value}).literal else name


class KeywordCaller(Convention):
    def __init__(
        self, function: Any, kind: str | None, keywords: Iterable[str], misfit: str, places: int = 0
    ) -> None:
        """It gets so many `places` by position, and the keywords. `misfit` says if it cannot."""
        keywords, self.name = list(keywords), ""  # of the parameter that takes the randomness
        spare = [
            one
            for name, one in list(parameters(function).items())[places:]
            if name not in keywords and one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
        ]
        named = [one for one in spare if may_be_randomness(one)]
        # Another name may well be a keyword that the input lacks, unless its kind is stated.
        if takers := [] if kind == "global" else named or (spare[-1:] if kind else []):
            self.name = takers[0].name
        keywords += [self.name] * bool(takers)
        if not callable(function) or not accepts(function, places, keywords):
            raise InputError(f"{written(function)} cannot be called with {misfit}")
        kinds = ([kind] if kind else BY_NAME[self.name]) if takers else ["global"]
        super().__init__(function, kinds, kind)


class OfOutcomes(Called):
    def __init__(self, function: Any, rng: str | None, keywords: Iterable[str], role: str) -> None:
        keywords = list(keywords)
        misfit = (
            f"the keywords {keywords}, and `rng` if it takes that. Give its parameters as "
            "inputs=[{...}], or with --inputs."
        )
        self.caller, self.role = KeywordCaller(function, rng, keywords, misfit), role

    def source(self, scenario: Arguments, stream: Stream) -> Source:
        return KeywordCalls(self, scenario, stream)


class KeywordCalls(CalledSource):
    subject: OfOutcomes
    caller: KeywordCaller

    @property
    def role(self) -> str:  # type: ignore[override]
        return self.subject.role

    @cached_property
    def keywords(self) -> Callable[[], dict[str, Any]]:
        return self.scenario.copier()

    def results(self, count: int) -> Iterator[Hashable]:
        return self._outcomes(self.caller.randomness(self.stream, self.meter.take(count)))

    def _outcomes(self, randomness: Iterable[Any]) -> Iterator[Hashable]:
        function, keywords, name = self.caller.original, self.keywords, self.caller.name
        given, last = function, None
        distinct: dict[Hashable, Hashable] = {}  # copies that were kept would wake the collector
        for rng in randomness:
            if name and rng is not last:  # most kinds are one object for many calls
                given, last = partial(function, **{name: rng}), rng
            outcome = frozen(given(**keywords()))
            yield distinct.setdefault(outcome, outcome)

    def traceable(self) -> Traceable:
        return self.traced()

    def as_code(self) -> str:
        given, name = self.scenario.arguments.items(), self.caller.name
        keywords = [f"{key}={_as_code(key, value)}" for key, value in given]
        return f"sample({', '.join(keywords + [f'{name}=rng'] * bool(name))})"

    def afresh(self, rng: Any) -> Hashable:
        self.meter.take(1)
        return next(self._outcomes([rng]))
