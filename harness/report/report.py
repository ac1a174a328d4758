"""A verdict with its evidence, as Python, as text and as JSON."""

import math
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from batchproof.checks.means import Estimate
from batchproof.findings import Finding
from batchproof.options import Options

from .result import Profile, Result

type Verdict = Literal["pass", "fail", "inconclusive"]
MAX_LISTED = 3  # inputs that were declined, or not checked


@dataclass(frozen=True)
class Report:
    """A verdict with its evidence. It is true only if the verdict is "pass"."""

    verdict: Verdict
    claim: str
    reason: str
    options: Options
    inputs: list[Result] = field(default_factory=list)
    method: Literal["exact", "statistical"] = "statistical"
    counterexample: Any = None  # an `Input`, with the attributes of its kind
    finding: Finding | None = None
    follows: str | None = None
    replay: str | None = None
    replayable: bool | None = True  # whether the seed decides the draws; None if not tried
    distance: float | None = None
    moments: Profile | None = None
    notes: dict[str, str] = field(default_factory=dict)
    groups: dict[Any, Estimate] = field(default_factory=dict)  # each label's share of the draws
    calls: int = 0  # of the sampler, as the option `calls` counts them

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    @property
    def draws(self) -> int:
        return sum(result.draws for result in self.inputs)

    @property
    def unseen(self) -> int:
        """The items of a given input that were expected less than once in all its draws."""
        return max((result.unseen for result in self.inputs), default=0)

    @property
    def bound(self) -> float | None:
        """Of a pass, the least tolerance that the draws meet on every core input."""
        bounds = [one.bound for one in self.inputs if one.core and one.bound is not None]
        return float(max(bounds)) if self and bounds else None

    @property
    def details(self) -> dict[str, str]:
        """The lines under the verdict, by their labels."""
        lines = {
            "Input": self.counterexample,
            **(self.counterexample.details() if self.counterexample else {}),
            **self.notes,
            "Replay": self.replay,
            "Not checked": self._listing("unchecked") if self else None,
            "Declined": self._listing("unsupported") if self else None,
        }
        return {label: str(text) for label, text in lines.items() if text}

    def _listing(self, status: str) -> str:
        chosen = [one for one in self.inputs if one.status == status]
        parts = [f"{one.input} ({one.note})" if one.note else one.input for one in chosen]
        if len(parts) > MAX_LISTED:
            parts[MAX_LISTED:] = [f"and {len(parts) - MAX_LISTED} more"]
        return "; ".join(parts)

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
        lines = [line.replace(": \n", ":\n") for line in lines]
        return "\n".join([f"{self.verdict.upper()} ({self.claim}). {self.reason}", *lines])

    __repr__ = __str__

    def as_json(self) -> dict[str, Any]:
        fields = asdict(replace(self, counterexample=None, moments=None))
        del fields["moments"]
        if self.options.seconds == math.inf:  # which JSON cannot write
            fields["options"]["seconds"] = None
        if finding := self.finding:
            fields["finding"] |= {"text": finding.text, "is_exact": finding.is_exact}
        if self.counterexample:
            fields["counterexample"] = self.counterexample.as_json()
        return {"schema": "batchproof/validate/1"} | fields | {"unseen": self.unseen}
