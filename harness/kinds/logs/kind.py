"""A log as the engine takes it: one input, whose draws are all made already."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import starmap
from typing import Any

from batchproof.calling.randomness import Stream
from batchproof.calling.subject import Results, Source, Subject
from batchproof.checks.check import ROUNDING, Check
from batchproof.checks.observations import Batches
from batchproof.checks.rules import Required
from batchproof.claims.checklist import Terms
from batchproof.clock import Clock
from batchproof.engine.feed import Feed
from batchproof.engine.protocol import Case, Kind, Search
from batchproof.engine.session import Session
from batchproof.findings import Fault, Remark
from batchproof.input import Input
from batchproof.kinds.batches.case import first_break
from batchproof.oracle.values import Indices
from batchproof.report.result import Result

from .gaps import Absence, in_words
from .log import Log

NAME = "the draws"


@dataclass(frozen=True)
class Account:
    """What a report says of how a log was read, whatever the claim."""

    log: Log
    n: int
    supply: int  # of observations
    reading: str
    gaps: list[Absence]
    question: str = ""  # that stands in the way of a pass
    caveats: tuple[Remark, ...] = ()

    def remarks(self) -> list[Remark]:
        log = replace(self.log, readings=[*self.log.readings, *filter(None, [self.reading])])
        return [*starmap(Remark, log.notes.items()), *self.caveats]

    @property
    def withheld(self) -> str:
        if not self.gaps:
            return self.question
        return (
            f"The log shows no fault, but {in_words(self.log, self.gaps)}. Give every file of the "
            "run, and log each step on each rank, numbered in ones."
        )


class Logged(Source):
    """`chunk(start, count)` gives the results of so many observations."""

    def __init__(
        self,
        scenario: Any,
        stream: Stream,
        account: Account,
        chunk: Callable[[int, int], Results],
    ) -> None:
        super().__init__(scenario, stream)
        self.account, self.results, self.place = account, chunk, 0
        self.supply, self.withheld = account.supply, account.withheld

    def draw(self, count: int, clock: Clock) -> Results:
        if not self.place and (stray := self.account.log.first_stray(self.account.n)):
            raise Fault(stray)
        self.place += count
        return self.results(self.place - count, count)

    def remarks(self) -> list[Remark]:
        return self.account.remarks()


class TheLog(Input):
    identity, is_plain = (0,), False

    def __str__(self) -> str:
        return NAME

    def as_keywords(self) -> str:
        return ""

    def as_json(self) -> dict[str, Any]:
        return {}


class LogKind(Kind, Subject):
    """Under a claim that needs no weights, so that nothing has to be as large as n."""

    is_python = False
    origin = ""  # of the expected values, if there are any

    def __init__(
        self, claim: str, account: Account, require: Callable[[Indices], object] | None
    ) -> None:
        self.subject, self.claim, self.account, self.require = self, claim, account, require
        self.left = self.chunks()

    @abstractmethod
    def checks(self, terms: Terms, ordered: bool) -> list[Check]: ...

    @abstractmethod
    def chunks(self) -> Iterator[Batches]:
        """All the observations, in chunks of any size."""

    def source(self, scenario: Any, stream: Stream) -> Source:
        return Logged(scenario, stream, self.account, lambda start, count: [next(self.left)])

    def search(self, session: Session) -> Search:
        return Search([TheLog(core=True)])

    def case(self, feed: Feed) -> Case:
        return LogCase(self, feed)


class LogCase(Case):
    def __init__(self, kind: LogKind, feed: Feed) -> None:
        super().__init__(feed)
        self.kind = kind

    def checks(self, alpha: float) -> list[Check]:
        options, require = self.session.options, self.kind.require
        rng = self.feed.stream.aside().rng
        terms = Terms(allow=options.allow + ROUNDING, alpha=alpha, rng=rng, is_saved=True)
        required = [Required(partial(first_break, require), is_saved=True)] if require else []
        return [*self.kind.checks(terms, options.ordered), *required]

    def screening_draws(self) -> int:
        return self.kind.account.supply

    def described(self, result: Result) -> Result:
        return replace(result, origin=self.kind.origin)

    def read(self, results: Results) -> Batches:
        return results[0]
