"""What a kind of sampler gives the engine. The engine never asks which kind it has."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from batchproof import effort
from batchproof.calling.subject import Results, Subject
from batchproof.checks.check import Check
from batchproof.checks.observations import Batches
from batchproof.exact.law import ExactLaw
from batchproof.findings import Remark, Unsupported
from batchproof.input import Input
from batchproof.oracle import InputError
from batchproof.report import Report
from batchproof.report.result import Failure, Result
from batchproof.tracing import Trace, Untraceable

from .feed import Feed
from .session import Session

if TYPE_CHECKING:
    from .trial import Trial


class Search:
    """The inputs of a run. This one has only those that are listed."""

    # Of `alpha`, for the inputs that are added on the way, and for simpler ones after a failure.
    further_share = shrinking_share = 1e-9
    has_mild_core = False  # whether we chose it, so that rounding, which no trace sees, is slight

    def __init__(self, planned: Sequence[Input]) -> None:
        self.planned = planned

    def further(self) -> list[Any]:
        """Inputs that the run so far suggests. It is asked until it gives none."""
        return []

    def instead_of(self, declined: Any) -> Iterator[Input]:
        """Inputs like one that the sampler declined. They are taken until one is accepted."""
        return iter(())

    def note_accepted(self) -> None:
        """The sampler has accepted the latest input from `instead_of`."""

    def sharper(self, suspicious: Any) -> Iterator[Input]:
        """Inputs near a suspicious one, at which its error may be larger."""
        return iter(())

    def promoted(self, accepted: list[Any]) -> Input | None:
        """A core input, made of one that the sampler accepted where it declined all the core."""
        return None

    def shrink(self, failed: Any, fails: Callable[[Input], bool]) -> None:
        """Offer ever simpler inputs to `fails`, which raises once enough have been tried."""

    def remarks(self, accepted: list[Any]) -> list[Remark]:
        """What a pass on these inputs leaves out."""
        return []


class Unclaimed(Unsupported):
    """The claim cannot be built at a searched input. If it can at none, that is raised."""

    def __init__(self, error: InputError) -> None:
        super().__init__(f"the claim cannot be built: {error}")
        self.error = error


class TraceReader(NamedTuple):
    """How the results of traced calls become a law."""

    outcome: Callable[[Any], Hashable]  # raises if the result is malformed
    law: Callable[[Trace], ExactLaw]
    steps: int = effort.STEPS_OF_A_DRAW


class Case(ABC):
    """A sampler and its claim, at one input."""

    first_chunk = math.inf  # the most draws that are taken before their size is known
    replayed_draws = 16  # that are made twice, to see whether the seed decides them
    least_chosen = 0  # calls with a chosen word, however few draws it gets
    keeps_draws = False  # which a trace is checked against

    def __init__(self, feed: Feed) -> None:
        self.feed, self.session = feed, feed.session

    @abstractmethod
    def checks(self, alpha: float) -> list[Check]:
        """Where two fail at once, the earlier is reported. `alpha` is for any bound on the side."""

    @abstractmethod
    def screening_draws(self) -> int:
        """How many draws it gets before anything is known against it."""

    @abstractmethod
    def read(self, results: Results) -> Batches:
        """The results as observations. One that is malformed raises a Fault."""

    def drawn(self, count: int) -> Batches:
        """So many observations, or fewer if the calls run out among them."""
        return self.read(self.feed.up_to(count))

    def trace_reader(self, checks: list[Check], chunks: list[Batches]) -> TraceReader:
        """Raise Untraceable, with the reason if a user should know it."""
        raise Untraceable("")

    def doubt(self, draws: int) -> str:
        """What to ask, if a fail after so many draws could come of something that we inferred."""
        return self.feed.source.doubt

    def described(self, result: Result) -> Result:
        """The result of a trial that has drawn, with what only this kind knows."""
        return result

    def explained(self, failure: Failure, trial: Trial) -> Failure:
        """With what the draws so far tell of it."""
        return failure

    def diagnosed(self, failure: Failure, trial: Trial, others: list[Trial]) -> Failure:
        """With what further draws tell, here and on the `others` of the core."""
        return failure

    def annotated(self, report: Report, trial: Trial) -> Report:
        """The report, which shows this input in detail."""
        return report


class Kind(ABC):
    """A sampler and its claim, at every input."""

    subject: Subject
    claim: str  # its name
    unit = "draws"

    @abstractmethod
    def search(self, session: Session) -> Search: ...

    @abstractmethod
    def case(self, feed: Feed) -> Case: ...

    def usual_draws(self, tolerance: float) -> float:
        """Of a core input, before anything is known of it."""
        return 6 / tolerance**2
