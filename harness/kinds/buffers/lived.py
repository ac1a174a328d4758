"""An input that a sampler comes to through a history."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from textwrap import indent
from typing import Any, Self

from batchproof import effort
from batchproof.input import BY_REFERENCE
from batchproof.kinds.batches.search.scenario import Scenario
from batchproof.kinds.batches.search.space import InputSpace
from batchproof.oracle.values import Floats

from .code import as_code, as_data
from .history import History, Operation, digest
from .routes import Route
from .shorter import shorter


@dataclass(frozen=True, eq=False, kw_only=True)
class Lived(Scenario):
    # How the sampler comes to have these weights.
    history: History | None = None  # type: ignore[misc]
    route: Route | None = None  # from which a search made that history, and can make a like one

    @staticmethod
    def of(scenario: Scenario) -> Lived:
        given = {one.name: getattr(scenario, one.name) for one in fields(scenario)}
        return Lived(**given)

    def contents(self) -> bytes:
        if not (history := self.history):
            return super().contents()
        lived = digest(history.operations) + b"%d" % history.capacity + digest(history.loop)
        return super().contents() + lived

    def __str__(self) -> str:
        return super().__str__() + (f" ({self.history})" if self.history else "")

    def as_keywords(self) -> str:
        return BY_REFERENCE if self.history else super().as_keywords()

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | (as_data(self.history) if self.history else {})

    def details(self) -> dict[str, str]:
        if not (history := self.history):
            return {}
        lines = {"History": "\n" + indent(as_code(history, self.k), "    ")}
        if history.has_wrapped:
            lines["Slots"] = f"item i is in slot i mod {history.capacity}"
        return lines

    @property
    def cost(self) -> int:
        calls = self.history.calls if self.history else 0
        return super().cost + calls // effort.CALLS_OF_AN_ATTEMPT

    @property
    def intricacy(self) -> int:
        return effort.FOR_A_HISTORY if self.history else 1

    def bare(self) -> Self:
        return replace(self, history=None)  # its route gives it a like one

    def simpler(self) -> Iterator[Scenario]:
        if not self.history:
            yield from super().simpler()
            return
        plain = replace(self, core=False, is_brief=False)
        sizes = (1, 2) if self.n <= 12 else (32,)  # among many items, tiny batches say too little
        yield from (replace(plain, k=k) for k in sizes if k < self.k)
        for history in shorter(self.history):
            is_empty = history.entering == "built" and not history.updates
            yield replace(plain, weights=history.final(), history=None if is_empty else history)

    def permitted(self, space: InputSpace) -> Self | None:
        """Less any update that the sampler does not accept, and any draw that has no claim."""

        def permit(operation: Operation, weights: Floats) -> bool:
            if not space.accepts(weights, self.k):
                return False
            return operation.kind != "draw" or space.has_a_claim(weights, self.k)

        if not self.history:
            return self
        history = self.history.tidied(permit)
        return replace(self, weights=history.final(), history=history) if history else None
