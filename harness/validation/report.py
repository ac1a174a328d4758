"""The result of a validation run."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypeAlias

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

    @staticmethod
    def measured(kind: str, what: str, seen: float, due: float, draws: int) -> "Finding":
        digits = next((d for d in range(4, 17) if f"{seen:.{d - 1}g}" != f"{due:.{d - 1}g}"), 17)
        text = f"{what} is {seen:.{digits}g} over {draws:,} draws, where {due:.{digits}g} is due."
        return Finding(kind, text, float(seen), float(due))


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
            "Replay": self.replay,
            "Not checked": "; ".join(f"{one.input} ({one.note})" for one in skipped if self),
        }
        return {label: str(text) for label, text in lines.items() if text}

    def __str__(self) -> str:
        lines = [f"  {label}: {text}" for label, text in self.details.items()]
        return "\n".join([f"{self.verdict.upper()} ({self.claim}). {self.reason}", *lines])

    __repr__ = __str__

    def as_json(self) -> dict[str, Any]:
        case = self.counterexample
        return asdict(self) | {
            "schema": "batchproof/validate/1",
            "counterexample": case and {"weights": case.weights.tolist(), "k": case.k},
        }
