"""What the trials of one run share."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import TypeAlias

from batchproof.claims.entry import Entry
from batchproof.clock import Clock
from batchproof.meter import Meter
from batchproof.options import Options
from batchproof.oracle.values import Array, Indices
from batchproof.report import Report
from batchproof.search.scenario import Scenario
from batchproof.search.source import SourceWatch
from batchproof.search.space import InputSpace
from batchproof.subjects.randomness import Globals
from batchproof.subjects.reading import Reader
from batchproof.subjects.subject import Subject
from batchproof.tracing import Tracer


@dataclass(frozen=True)
class Step:
    """What a run is about to do."""

    scenario: Scenario
    doing: str  # "claiming", "drawing", "checking" or "tracing"


# It is told of each step, and of a failure before that is shrunk.
Observer: TypeAlias = Callable[[Step | Report], None]


def unobserved(event: Step | Report) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class Session:
    subject: Subject
    space: InputSpace
    options: Options
    clock: Clock
    observer: Observer = unobserved
    executor: Executor | None = None
    groups: Array | None = None
    require: Callable[[Indices], object] | None = None
    reader: Reader = field(default_factory=Reader)
    tracer: Tracer = field(default_factory=Tracer)
    globals: Globals = field(default_factory=Globals)
    watch: SourceWatch = field(default_factory=SourceWatch)
    used_seeds: set[int] = field(default_factory=set)

    @property
    def entry(self) -> Entry:
        return self.space.entry

    @property
    def meter(self) -> Meter:
        return self.subject.meter
