"""The result of a validation run."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from batchproof.oracle.values import Floats

from .cases import Case
from .options import Options

Verdict: TypeAlias = Literal["pass", "fail", "inconclusive"]
Status: TypeAlias = Literal["passed", "screened", "failed", "unsupported", "unchecked"]


@dataclass(frozen=True)
class Finding:
    """What was wrong. A fault in a rate also has the value seen, and the value due."""

    kind: str
    text: str
    seen: float | None = None
    due: float | None = None
    is_exact: bool = False

    @staticmethod
    def measured(kind: str, what: str, seen: float, due: float, draws: int) -> "Finding":
        shown, owed = _distinguished(seen, due)
        text = f"{what} is {shown} over {draws:,} draws, where {owed} is due."
        return Finding(kind, text, float(seen), float(due))

    @staticmethod
    def exact(kind: str, what: str, seen: float, due: float) -> "Finding":
        text = "{} is {}, where {} is due.".format(what, *_distinguished(seen, due))
        return Finding(kind, text, float(seen), float(due), is_exact=True)

    @property
    def is_of_rate(self) -> bool:
        return self.seen is not None and self.kind != "dependence"

    def is_like(self, other: "Finding") -> bool:
        """Whether this may be the same fault, seen at another input."""
        return self.kind == other.kind or (self.is_of_rate and other.is_of_rate)


def _distinguished(seen: float, due: float) -> tuple[str, str]:
    """The two numbers, with enough digits to tell them apart."""
    digits = next((d for d in range(4, 17) if f"{seen:.{d - 1}g}" != f"{due:.{d - 1}g}"), 17)
    return f"{seen:.{digits}g}", f"{due:.{digits}g}"


def listed(values: Floats) -> Any:
    """Numbers for JSON. It has no NaN or infinity, which an invalid input may hold as text."""
    if np.isfinite(values).all():
        return values.tolist()
    return np.where(np.isfinite(values), values.astype(object), values.astype(str)).tolist()


class Fault(Exception):
    """Ends the work on an input that has failed."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding


@dataclass(frozen=True)
class Checked:
    """How far one input got. At 99% confidence, no inclusion or pair is off by over `bound`."""

    input: str
    core: bool
    status: Status
    draws: int
    bound: float | None = None
    note: str = ""
    distance: float | None = None  # of the traced law from the claim, in total variation
    untraced_mass: float | None = None
    untraced: str = ""  # why the exact law is not known


@dataclass(frozen=True, eq=False)
class Moments:
    """The inclusion and the pairs at one input, seen and due. With no draws, they are exact."""

    seen: Floats
    due: Floats
    seen_pairs: Floats | None
    due_pairs: Floats | None
    draws: int


@dataclass(frozen=True)
class Report:
    """A verdict with its evidence. It is true only if the verdict is "pass"."""

    verdict: Verdict
    claim: str
    reason: str
    options: Options
    inputs: list[Checked] = field(default_factory=list)
    method: Literal["exact", "statistical"] = "statistical"
    counterexample: Case | None = None
    finding: Finding | None = None
    follows: str | None = None
    replay: str | None = None
    replayable: bool | None = True  # whether the seed decides the draws; None if not tried
    distance: float | None = None
    moments: Moments | None = None
    notes: dict[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    @property
    def draws(self) -> int:
        return sum(checked.draws for checked in self.inputs)

    @property
    def details(self) -> dict[str, str]:
        """The lines under the verdict, by their labels."""
        skipped = [checked for checked in self.inputs if checked.status == "unchecked"]
        lines = {
            "Input": self.counterexample,
            **self.notes,
            "Replay": self.replay,
            "Not checked": "; ".join(f"{one.input} ({one.note})" for one in skipped if self),
        }
        return {label: str(text) for label, text in lines.items() if text}

    def cells(self) -> list[list[str]]:
        """Each input that was reached, as text under its headings."""

        def shown(value: float | None) -> str:
            return "" if value is None else f"{value:.2g}"

        reached = (one for one in self.inputs if one.draws or self.verdict != "fail")
        rows = [
            [one.input, one.status, f"{one.draws:,}", shown(one.bound), shown(one.distance)]
            for one in reached
        ]
        return [["Input", "Status", "Draws", "Bound", "Distance"], *rows]

    def __str__(self) -> str:
        lines = [f"  {label}: {text}" for label, text in self.details.items()]
        return "\n".join([f"{self.verdict.upper()} ({self.claim}). {self.reason}", *lines])

    __repr__ = __str__

    def as_json(self) -> dict[str, Any]:
        fields = asdict(replace(self, counterexample=None, moments=None))
        del fields["moments"]
        if case := self.counterexample:
            fields["counterexample"] = {"weights": listed(case.weights), "k": case.k}
            if history := case.history:
                updates = [[items.tolist(), values.tolist()] for items, values in history.updates]
                fields["counterexample"] |= {"start": history.start.tolist(), "updates": updates}
        return {"schema": "batchproof/validate/1"} | fields
