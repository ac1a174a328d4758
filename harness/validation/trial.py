"""The work on one input: screening first, and then more draws where they are needed."""

from collections.abc import Callable

from ..catalog import Entry
from ..claim import Unsupported
from ..oracle import InputError
from .cases import Case
from .evidence import Evidence
from .options import Options
from .report import Checked, Fault, Finding, Status
from .subjects import Sampler

PATIENCE = 16  # times the planned draws, after which an undecided input is given up


class Trial:
    def __init__(self, sampler: Sampler, entry: Entry, case: Case, options: Options, alpha: float):
        self.sampler, self.entry, self.case, self.options = sampler, entry, case, options
        self.alpha, self.rng = alpha, case.rng(options.seed)
        self.evidence: Evidence | None = None
        self.finding: Finding | None = None
        self.refusal: InputError | None = None
        self.status: Status = "unchecked"
        self.note = "the time ran out"

    def prepare(self) -> Evidence:
        if self.evidence is None:
            claim = self.entry.claim(self.case.weights, self.case.k)
            self.evidence = Evidence(claim, self.alpha, self.options.allow)
        return self.evidence

    def screen(self, deadline: float) -> None:
        try:
            evidence = self.prepare()
        except (InputError, Unsupported, MemoryError) as error:
            self.status, self.note = "unsupported", f"the claim cannot be built: {error}"
            self.refusal = error if isinstance(error, InputError) else None
            return
        if self._draw_while(lambda: evidence.draws < self.case.screening_draws, deadline):
            self.status, self.note = "screened", ""

    def deepen(self, deadline: float) -> None:
        """Draw until the bound meets the tolerance, if this is core, and while doubt remains."""
        if self.status != "screened":
            return
        evidence, core, tolerance = self.prepare(), self.case.core, self.options.tolerance
        most = PATIENCE * (evidence.draws_needed(tolerance) // 2 if core else evidence.draws)

        def is_open() -> bool:
            undecided = evidence.is_suspicious or (core and not evidence.is_within(tolerance))
            return undecided and evidence.draws < most

        if self._draw_while(is_open, deadline) and core and evidence.is_within(tolerance):
            self.status = "passed"

    def _draw_while(self, is_open: Callable[[], bool], deadline: float) -> bool:
        """Whether the draws came to their end with nothing amiss."""
        evidence = self.prepare()
        try:
            while is_open():
                count = evidence.next_lot(self.case.screening_draws)
                evidence.add(self.sampler.draw(self.case, self.rng, count, deadline))
        except Fault as fault:
            self.status, self.finding, self.note = "failed", fault.finding, ""
        except Unsupported as refusal:
            self.status, self.note = "unsupported", str(refusal)
        except MemoryError:
            self.status, self.note = "unchecked", "a call ran out of memory"
        else:
            return True
        return False

    def checked(self) -> Checked:
        evidence, bound, note = self.evidence, None, self.note
        if evidence and self.status in ("passed", "screened"):
            bound = evidence.bound(self.options.tolerance)
            note = "; ".join(f"not checked: {what}" for what in evidence.unchecked)
        draws = evidence.draws if evidence else 0
        return Checked(str(self.case), self.case.core, self.status, draws, bound, note)
