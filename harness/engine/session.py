"""What all the draws of one run share."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Literal

from batchproof.calling.randomness import Globals
from batchproof.calling.watch import SourceWatch
from batchproof.clock import Clock
from batchproof.input import Input
from batchproof.options import Options
from batchproof.report import Report
from batchproof.tracing import Tracer

type Doing = Literal["claiming", "drawing", "checking", "tracing"]


@dataclass(frozen=True)
class Step:
    """What a run is about to do."""

    scenario: Input
    doing: Doing


# It is told of each step, and of a failure before that is shrunk.
type Observer = Callable[[Step | Report], None]


def unobserved(event: Step | Report) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class Session:
    options: Options
    clock: Clock
    observer: Observer = unobserved
    executor: Executor | None = None
    jobs: int = 1  # processes that screen inputs
    watch: SourceWatch = field(default_factory=SourceWatch)
    tracer: Tracer = field(default_factory=Tracer)
    globals: Globals = field(default_factory=Globals)
    used_seeds: set[int] = field(default_factory=set)
