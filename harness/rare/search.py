"""Trying each word that a call reads at its least and its greatest, and finding a fault's rate."""

import sys
from collections.abc import Callable
from dataclasses import replace
from itertools import cycle, islice, product
from typing import Any, NamedTuple

import numpy as np

from batchproof.findings import Fault, Finding, Unsupported
from batchproof.oracle.values import Array

from .twisters import GIVEN, GLOBALS, WORDS, Settable, untempered

GREATEST = 2**32 - 1
FIRST_WORDS, LAST_WORDS = 32, 4  # that are always tried, of those that a call reads
LEAST_RATE = 1e-11  # that fails a sampler
SAMPLES = 64  # calls, that show how much a fault depends on the other words
DOUBT = 1e-6  # the chance that they overstate that


class OutOfReach(Exception):
    """No word can be chosen for this sampler. The message says why."""


class Probe(NamedTuple):
    """One call of a sampler, with randomness of this kind."""

    kind: str
    call: Callable[[Any], Any]
    as_code: Callable[[], str]


class ChosenWord(NamedTuple):
    """One word of one generator. All other words follow from the seed."""

    generator: int
    place: int
    word: int
    seed: int


class Chooser:
    """`judge(results)` raises a Fault if one of them is malformed."""

    def __init__(
        self, probe: Probe, judge: Callable[[list[Any]], None], rng: np.random.Generator
    ) -> None:
        if (kind := probe.kind) not in (*GIVEN, "global"):
            raise OutOfReach(f"it takes a {'JAX key' if kind == 'jax' else kind}")
        self.probe, self.judge, self.rng = probe, judge, rng
        twisters = [one for one in GLOBALS if "torch" in sys.modules or "torch" not in one.setting]
        self.given = Settable(GIVEN[kind]) if kind in GIVEN else None
        self.generators = [*map(Settable, twisters), *filter(None, [self.given])]
        self.background = np.random.RandomState(0)
        self.reads = [WORDS] * len(self.generators)  # how many words a call takes from each
        self.reads = self._reads()

    def _reads(self) -> list[int]:
        reads = [0] * len(self.generators)
        for _ in range(2):
            if self._fault_of(ChosenWord(-1, 0, 0, self._seed())):
                raise OutOfReach("it does not run with a Mersenne Twister")
            now = (one.twister.position(one.rng) for one in self.generators)
            reads = list(map(max, reads, now, strict=True))
        if not any(reads):
            raise OutOfReach("it reads no generator that can be set")
        return reads

    def _seed(self) -> int:
        return int(self.rng.integers(2**31))

    def _state(self, generator: int, choice: ChosenWord) -> Array:
        self.background.seed(choice.seed + generator)
        state = self.background.randint(2**32, size=WORDS, dtype=np.uint32)
        if generator == choice.generator:
            state[choice.place] = untempered(choice.word)
        return state

    def _result_of(self, choice: ChosenWord) -> Any:
        for at, generator in enumerate(self.generators):
            if self.reads[at]:
                generator.set(self._state(at, choice))
        return self.probe.call(self.given and self.given.rng)

    def _fault_of(self, *choices: ChosenWord) -> Finding | None:
        try:
            self.judge(list(map(self._result_of, choices)))
        except Fault as fault:
            return fault.finding
        except Unsupported:
            pass
        return None

    @property
    def _places(self) -> list[tuple[int, int]]:
        """Every word that a call reads, with the last few and then the first in front."""
        every = [(at, place) for at, count in enumerate(self.reads) for place in range(count)]
        return sorted(every, key=lambda one: (one[1] < self.reads[one[0]] - LAST_WORDS, one[1]))

    def found(self, calls: int) -> tuple[Finding, str] | None:
        """A finding and its script. It makes so many calls, or more to try the first words."""
        slots = list(product(self._places, (0, GREATEST)))
        count = max(calls, min(len(slots), 2 * (FIRST_WORDS + LAST_WORDS)))
        choices = [
            ChosenWord(*place, word, self._seed()) for place, word in islice(cycle(slots), count)
        ]
        if not self._fault_of(*choices):
            return None
        for choice in choices:
            if (finding := self._fault_of(choice)) and (rate := self._rate(choice)):
                return self._explained(finding, choice, rate), self._script(choice)
        return None

    def _rate(self, choice: ChosenWord) -> float | None:
        """Of such faults in all calls, if that is shown to be at least LEAST_RATE.

        Libraries read different bits of a word, so those that do not matter are found one by one.
        """
        from scipy.special import betaincinv

        bits = (1 << bit for bit in range(32))
        free = sum(bit for bit in bits if self._fault_of(choice._replace(word=choice.word ^ bit)))
        near = 2.0 ** (free.bit_count() - 32)  # the chance of a word that has the other bits

        def hits(places: list[tuple[int, int]]) -> int:
            words = choice.word ^ (self.rng.integers(2**32, size=len(places)) & free)
            choices = zip(places, words.tolist(), strict=True)
            return sum(
                bool(self._fault_of(ChosenWord(*at, word, self._seed()))) for at, word in choices
            )

        here = hits([choice[:2]] * SAMPLES)
        if not here or near * betaincinv(here, SAMPLES - here + 1, DOUBT) < LEAST_RATE:
            return None
        others = [one for one in self._places if one != choice[:2]]
        rounds = -(-2 * SAMPLES // max(len(others), 1))
        return near * (here / SAMPLES + hits(others * rounds) / rounds)

    def _explained(self, finding: Finding, choice: ChosenWord, rate: float) -> Finding:
        if finding.seen is not None:
            what = f"{finding.what} is 0 under the claim, but it came."
            finding = replace(finding, what=what, seen=None, due=None, draws=0)
        seen = "0" if not choice.word else "0.99999994 in float32, and within 1e-8 of 1 in float64"
        advice = (
            f"That comes about once in {_in_words(1 / rate)} calls on this input. It did when word "
            f"{choice.place} of {self.generators[choice.generator].twister.name} was "
            f"{choice.word:#010x}, which as a uniform number is {seen}."
        )
        return replace(finding, advice=advice, rate=rate)

    def _script(self, choice: ChosenWord) -> str:
        lines = []
        for at, generator in enumerate(self.generators):
            if not self.reads[at] and generator is not self.given:
                continue
            seed = choice.seed + at
            lines += [f"state = np.random.RandomState({seed}).randint(2**32, size=624, dtype='u4')"]
            if at == choice.generator:
                entry = f"state[{choice.place}] = {untempered(choice.word):#010x}"
                lines += [f"{entry}  # which gives the word {choice.word:#010x}"]
            lines += [f"rng = {generator.twister.making}", generator.twister.setting]
        body = "\n".join([*lines, self.probe.as_code()])
        modules = ["numpy as np", *(name for name in ("random", "torch") if f"= {name}" in body)]
        return f"import {', '.join(modules)}\n{body}"


def _in_words(count: float) -> str:
    rounded = float(f"{count:.2g}")
    for size, name in (1e9, "billion"), (1e6, "million"):
        if rounded >= size:
            return f"{rounded / size:g} {name}"
    return f"{rounded:,.0f}"
