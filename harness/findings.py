"""What was wrong with a sampler, as data, and the one place that puts that into words."""

from dataclasses import dataclass
from enum import StrEnum

from batchproof.clock import OutOfTime, Stuck


class Flaw(StrEnum):
    """The kinds of finding. docs/checks.md has the quantity behind each."""

    # One draw is enough to show these.
    EXCEPTION = "exception"
    MALFORMED = "malformed"
    ACCEPTED = "accepted"
    REQUIRED = "required"
    NOT_HELD = "not held"
    COVERAGE = "coverage"
    STEPS = "steps"
    REPLICAS = "replicas"
    FORMULA = "formula"
    # Single draws come at the wrong rates.
    INCLUSION = "inclusion"
    PAIR = "pair"
    OUTCOME = "outcome"
    LAW = "law"
    PART = "part"
    SIZE = "size"
    ORDER = "order"
    SCATTER = "scatter"
    POOL = "pool"
    GROUP = "group"
    SOURCE = "source"
    NEVER_DRAWN = "never drawn"
    REPEAT = "repeat"
    SPREAD = "spread"
    MISPLACED_SHARE = "misplaced share"
    REPORTED = "reported"
    FACTOR = "factor"
    # Draws relate to each other wrongly.
    DEPENDENCE = "dependence"
    MIXING = "mixing"
    BATCHMATES = "batchmates"
    SHARDS = "shards"
    REMAINDER = "remainder"
    SAME_ORDER = "same order"
    NOISE = "noise"
    COPY = "copy"


BETWEEN_BATCHES = (Flaw.DEPENDENCE, Flaw.MIXING, Flaw.BATCHMATES, Flaw.SHARDS, Flaw.REMAINDER)


class Bounded(StrEnum):
    """The numbers that a pass may bound."""

    SHARE = "misplaced share"
    INCLUSION = "inclusion"
    PAIR = "pair probability"
    ENTRY = "entry"
    VARIATION = "total variation"
    PART = "part"
    SOURCE = "source's share"


@dataclass(frozen=True)
class Finding:
    """A broken rule, or a mean that is not what the claim implies.

    what:   for a rule, whole sentences. For a mean, its name, such as "The inclusion of item 3".
    due:    the expected value, which comes from `origin`.
    draws:  how many draws `seen` is the mean of, or 0 if it is exact.
    limit:  "at most " or "at least ", if the claim only bounds the mean.
    """

    kind: Flaw
    what: str
    seen: float | None = None
    due: float | None = None
    draws: int = 0
    origin: str = ""
    limit: str = ""
    place: str = ""  # such as "the first batch of an epoch"
    advice: str = ""
    unit: str = "draws"
    may_be_favour: bool = False  # whether a wrong law would show as this dependence too
    rival: str = ""  # such as "the reference", if `due` is only the mean of as many draws of that
    rate: float | None = None  # in all calls, of a fault that a chosen word has brought about

    @property
    def is_exact(self) -> bool:
        return self.seen is not None and not self.draws

    @property
    def is_of_law(self) -> bool:
        """Whether single batches come at the wrong rates, so that another law may fit them."""
        return self.seen is not None and self.kind not in BETWEEN_BATCHES

    def is_like(self, other: Finding) -> bool:
        """Whether this may be the same fault, seen at another input."""
        if (self.rate is None) != (other.rate is None):
            return False
        return self.kind == other.kind or (self.is_of_law and other.is_of_law)

    @property
    def text(self) -> str:
        text = self.what
        if self.seen is not None and self.due is not None:
            seen, due = _distinguished(self.seen, self.due)
            over = (
                f" over {counted(self.draws, self.unit.removesuffix('s'), self.unit)}"
                if self.draws
                else ""
            )
            claimed = f"where {self.limit}{due} is expected"
            claimed = f"against {due} over as many of {self.rival}" if self.rival else claimed
            text = f"{text} is {seen}{over}, {claimed}."
        if self.place:
            text = f"In {self.place}: {text}"
        return f"{text} {self.advice}".rstrip()


def _distinguished(seen: float, due: float) -> tuple[str, str]:
    """The two numbers, with enough digits to tell them apart."""
    digits = next((d for d in range(4, 17) if f"{seen:.{d - 1}g}" != f"{due:.{d - 1}g}"), 4)
    return f"{seen:.{digits}g}", f"{due:.{digits}g}"


@dataclass(frozen=True)
class Remark:
    """Worth knowing, but no fault. Of those with one label, the weightiest is shown.

    One of negative weight is not shown beside a fail. A caveat is a sentence on what a pass did
    not run, and goes in its first line. One that `withholds` says why a pass would say nothing.
    """

    label: str
    text: str
    weight: int = 0
    is_for_timeouts: bool = False
    is_caveat: bool = False
    withholds: bool = False


class Fault(Exception):
    """Ends the work on an input that has failed."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding


class Unsupported(Exception):
    """Raise this inside a sampler for an input that is outside what it promises."""


class Unchecked(Exception):
    """Ends the work on an input, with no verdict on it. The message says why."""


# What may end any step of explaining a failure, which then goes without it.
MISHAPS = (OutOfTime, Stuck, Fault, Unsupported, Unchecked, MemoryError)


def counted(count: int, one: str, many: str = "") -> str:
    """Such as "1 step", or "1,200 steps"."""
    return f"{count:,} {one if count == 1 else many or f'{one}s'}"
