"""What the engine hands over. All of it is data."""

from dataclasses import dataclass, field
from typing import Literal

from batchproof.checks.means import Estimate
from batchproof.findings import Bounded, Finding, Flaw, Remark
from batchproof.input import Input
from batchproof.oracle.values import Floats

# "disputed": it failed on the workers of an executor, and not in this process.
type Status = Literal["passed", "screened", "failed", "disputed", "unsupported", "unchecked"]


@dataclass(frozen=True)
class Result:
    """How far one input got. At 99% confidence, what is `limited` is within `bound`."""

    input: str
    core: bool
    status: Status
    draws: int
    items: int = 0
    bound: float | None = None
    note: str = ""
    distance: float | None = None  # of the traced law from the claim, in total variation
    drawn_bound: float | None = None  # that real draws give, if `bound` rests on the trace
    untraced_mass: float | None = None
    untraced: str = ""  # why the exact law is not known
    relies_on: list[str] = field(default_factory=list)  # the trace's further assumptions
    origin: str = ""  # of the expected inclusion and pairs
    averaged: str = ""  # over what the bounded numbers are a mean, if not over draws
    limited: list[Bounded] = field(default_factory=list)
    rules: dict[Flaw, str] = field(default_factory=dict)  # clauses, which held in every draw
    unit: str = "draws"
    is_saved: bool = False
    remarks: list[Remark] = field(default_factory=list)
    is_needed: bool = False  # whether it is unchecked, and no pass is possible without it
    unseen: int = 0  # of a given input, the items that were expected less than once in all
    longest: dict[str, int] = field(default_factory=dict)  # runs of one sampler, by their unit
    suspected: str = ""  # a fault that draws or a trace suggest, with too few draws to show it
    withheld: str = ""  # why no number of such draws would be a pass
    thinned_from: int = 0  # the draws that its screen would have had, but for lack of time
    needed: int | None = None  # about how many draws finish the work on this input


@dataclass(frozen=True)
class Cutoff:
    """The limit that ended a run early, and how much of it was spent."""

    limit: Literal["seconds", "calls"]
    spent: float
    usual_draws: float  # of a core input, before anything is known of it
    foreseen: float = 0  # the seconds that the core takes, if the run stopped early for that


@dataclass(frozen=True, eq=False)
class Profile:
    """The inclusion and the pairs at one input, seen and expected. With no draws, it is exact."""

    seen: Floats
    due: Floats
    seen_pairs: Floats | None
    due_pairs: Floats | None
    draws: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Failure:
    input: Input
    finding: Finding
    profile: Profile | None = None
    distance: float | None = None  # if the finding is exact
    is_whole_distance: bool = False  # rather than a lower bound
    untraced_mass: float = 0
    untraced: str = ""
    relies_on: list[str] = field(default_factory=list)
    biases: list[Estimate] = field(default_factory=list)
    follows: str | None = None
    script: str = ""  # that shows it without batchproof
