"""The inputs of a run: those that are listed, or those that a Hypothesis strategy gives."""

from collections import defaultdict
from collections.abc import Callable, Sized
from contextlib import suppress
from dataclasses import replace
from functools import cache
from numbers import Real
from random import Random
from typing import Any

from batchproof import effort
from batchproof.calling.watch import SourceWatch
from batchproof.engine.protocol import Search
from batchproof.findings import Remark
from batchproof.input import Input
from batchproof.oracle import InputError

from .arguments import Arguments

CORE_OUTCOMES = (2, 4, 8)  # the core has the smallest input with at least so many, for each


class KeywordSearch(Search):
    def __init__(self, planned: list[Arguments], on_constancy: Callable[[], list[Remark]]) -> None:
        super().__init__(planned)
        self.on_constancy = on_constancy

    def remarks(self, accepted: list[Arguments]) -> list[Remark]:
        return self.on_constancy() if accepted else []


class StrategySearch(KeywordSearch):
    further_share, shrinking_share = effort.FURTHER_SHARE, effort.SHRINKING_SHARE

    def __init__(
        self,
        examples: Examples,
        variety: Callable[[Arguments], float],
        watch: SourceWatch,
        on_constancy: Callable[[], list[Remark]],
    ) -> None:
        """`variety` gives the number of outcomes that the claim gives often, at an input."""
        self.examples, self.variety, self.watch = examples, cache(variety), watch
        core = self._core()
        rest = [one for one in examples.found if one not in core]
        half = effort.STRATEGY_INPUTS // 2  # the smallest, and as many from all sizes
        larger = rest[half:][:: -max(len(rest[half:]) // half, 1)][:half][::-1]
        super().__init__(
            [*(replace(one, core=True) for one in core), *rest[:half], *larger], on_constancy
        )

    def _core(self) -> list[Arguments]:
        """Text of one length says little of which is simpler, so the small ones go by variety."""
        found, half = self.examples.found, effort.STRATEGY_INPUTS // 2
        ranked = sorted(found[:half], key=self.variety) + found[half:]
        core: list[Arguments] = []
        for least in CORE_OUTCOMES:
            one = next((one for one in ranked if self.variety(one) >= least), None)
            if one and one not in core and (not core or self.variety(one) < effort.PROBES / 2):
                core.append(one)
        return core or [max(found, key=self.variety)]

    def promoted(self, accepted: list[Arguments]) -> Input | None:
        found = next((one for one in accepted if self.variety(one) > 1), None)
        return replace(found, core=True) if found else None

    def shrink(self, failed: Arguments, fails: Callable[[Input], bool]) -> None:
        """Hypothesis comes to the failed input again, as at first, and goes on from there.

        The smaller ones on its way have been screened, unless a core input failed before them.
        """
        known: dict[tuple[int, ...], bool] = {}
        smallest = failed.size

        def does_fail(one: Arguments) -> bool:
            nonlocal smallest
            if one.identity == failed.identity:
                known[one.identity] = True
            elif (known or failed.core) and one.identity not in known:
                known[one.identity] = one.size <= smallest and fails(one)
                smallest = one.size if known[one.identity] else smallest
            return known.get(one.identity, False)

        self.examples.find(does_fail)

    def remarks(self, accepted: list[Arguments]) -> list[Remark]:
        remarks = super().remarks(accepted) + self.watch.remarks()
        if largest := _largest(accepted):
            text = f"{largest}. A fault that needs more is not seen"
            remarks.append(Remark("Largest tried", text, weight=-1))
        return remarks


def _largest(inputs: list[Arguments]) -> str:
    """Of each keyword that is a number, or has a length."""
    seen: dict[str, list[Any]] = defaultdict(list)
    for one in inputs:
        for name, value in one.arguments.items():
            if isinstance(value, Real):
                seen[f"{name}="].append(value)
            elif isinstance(value, Sized) and getattr(value, "ndim", 1) > 0:
                seen[f"{name} of length "].append(len(value))
    return ", ".join(f"{label}{max(values)}" for label, values in sorted(seen.items()))


class Examples:
    """The inputs that a strategy gives for a seed, the smallest first."""

    def __init__(self, strategy: Any, seed: int) -> None:
        self.strategy, self.seed = strategy, seed
        distinct: dict[tuple[int, ...], Arguments] = {}
        self.find(lambda one: distinct.setdefault(one.identity, one) is None)
        if not distinct:
            raise InputError("The strategy gave no input. Loosen its filters.")
        self.found = sorted(distinct.values(), key=lambda one: one.size)

    def find(self, condition: Callable[[Arguments], bool]) -> None:
        from hypothesis import HealthCheck, Phase, Verbosity, errors, find, settings

        chosen = settings(
            max_examples=effort.STRATEGY_EXAMPLES,
            phases=[Phase.generate, Phase.shrink],
            database=None,
            deadline=None,
            derandomize=False,
            verbosity=Verbosity.quiet,
            suppress_health_check=list(HealthCheck),
        )
        inputs = self.strategy.map(Arguments.of)
        with suppress(errors.NoSuchExample, errors.Unsatisfiable, errors.Flaky):
            find(inputs, condition, settings=chosen, random=Random(self.seed))
