"""The claim `speculative`: generate(target, draft, length, rng) has the target's own law."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from batchproof.calling.conventions import may_be_randomness, parameters
from batchproof.kinds.outcomes.claims import Probabilities
from batchproof.kinds.outcomes.function import unwrapped
from batchproof.kinds.outcomes.kind import OutcomeKind
from batchproof.options import Options
from batchproof.oracle import InputError
from batchproof.oracle.values import Floats

type Table = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Model:
    """The text so far picks a row of its table, which has the next token's chances."""

    table: Table
    delay: int = 0  # so many tokens are 0 for certain, before the table counts

    def __call__(self, text: Sequence[Any]) -> Floats:
        if len(text) < self.delay:
            return np.eye(len(self.table[0]))[0]
        row = 0
        for token in text:
            row = (2 * row + int(token) + 1) % len(self.table)
        return np.array(self.table[row], dtype=np.float64)

    def __repr__(self) -> str:
        return f"Model{self.table}" if not self.delay else f"Model({self.table}, {self.delay})"

    def as_code(self) -> str:
        row = "sum(int(token) + 1 << at for at, token in enumerate(text[::-1]))"
        early = f"np.eye({len(self.table[0])})[0] if len(text) < {self.delay} else "
        chances = f"np.float64({self.table})[{row} % {len(self.table)}]"
        return f"lambda text: {early * bool(self.delay)}{chances}"


BROAD = (0.5, 0.3, 0.2), (0.15, 0.25, 0.6), (0.3, 0.55, 0.15)
OTHER = (0.15, 0.25, 0.6), (0.55, 0.3, 0.15), (0.4, 0.1, 0.5)
ZEROS = (0, 0.6, 0.4), (0.7, 0, 0.3), (0.35, 0.65, 0)
OTHER_ZEROS = (0.5, 0.5, 0), (0, 0.4, 0.6), (0.8, 0, 0.2)
DISJOINT = (1, 0, 0), (0, 1, 0), (0, 0, 1)  # from ZEROS
CERTAIN = (0, 1, 0), (0, 0, 1), (1, 0, 0)
WIDE = (0.4, 0.05, 0.25, 0, 0.2, 0.1), (0.05, 0.3, 0.1, 0.35, 0, 0.2)
OTHER_WIDE = (0.05, 0.35, 0.1, 0.2, 0.3, 0), (0.3, 0.05, 0, 0.15, 0.1, 0.4)
COIN = (0.85, 0.15), (0.1, 0.9), (0.3, 0.7)
OTHER_COIN = (0.35, 0.65), (0.6, 0.4), (0.9, 0.1)
LONG_TAILED = (0.204, *((5000 - 10 * rank) / 1e6 for rank in range(1, 200)))

# A target, a draft and a length.
CORE = [(BROAD, OTHER, 2), (ZEROS, OTHER_ZEROS, 2)]
SCREENED = [
    (BROAD, BROAD, 2),
    (((0.92, 0.08),), ((1, 0),), 1),
    (((0.96, 0.04),), ((0.02, 0.98),), 1),
    ((LONG_TAILED,), ((1,) + (0,) * 199,), 1),
    ((LONG_TAILED,), (LONG_TAILED,), 1),
    ((LONG_TAILED,), (LONG_TAILED[::-1],), 1),
    (COIN, OTHER_COIN, 1),
    (BROAD, OTHER, 1),
    (BROAD, CERTAIN, 2),
    (ZEROS, DISJOINT, 2),
    (CERTAIN, BROAD, 3),
    (BROAD, ZEROS, 2),
    (ZEROS, BROAD, 3),
    (WIDE, OTHER_WIDE, 1),
    (OTHER_WIDE, WIDE, 2),
    (COIN, OTHER_COIN, 3),
    (COIN, OTHER_COIN, 5),
    # Where every draft is accepted, the tokens after them are reached.
    (ZEROS, ZEROS, 4),
    (COIN, COIN, 6),
    (CERTAIN, CERTAIN, 12),
    (ZEROS, CERTAIN, 6),
    (ZEROS, OTHER_ZEROS, 9),
]
# The models agree on so many tokens, and then differ, so that each place of a draft is tested.
DELAYS = range(2, 9)


def texts(target: Any, length: int) -> dict[tuple[int, ...], float]:
    """The law of drawing from the target, one token at a time."""
    law: dict[tuple[int, ...], float] = {(): 1.0}
    for _ in range(length):
        law = {
            (*text, token): mass * chance
            for text, mass in law.items()
            for token, chance in enumerate(np.asarray(target(text), dtype=float).tolist())
            if chance
        }
    return law


class SpeculativeKind(OutcomeKind):
    def __init__(self, generate: Any, inputs: Any, options: Options) -> None:
        own = parameters(unwrapped(generate)[0]).values()
        names = [one.name for one in own if not may_be_randomness(one)][:3]
        if len(names) < 3:
            raise InputError("A speculative decoder is generate(target, draft, length, rng).")
        law = Probabilities(lambda **given: texts(given[names[0]], given[names[2]]))
        every = [(Model(target), Model(draft), length) for target, draft, length in CORE + SCREENED]
        every += [(Model(BROAD[:1], at), Model(OTHER[:1], at), at + 1) for at in DELAYS]
        ours = [dict(zip(names, one, strict=True)) for one in every]
        super().__init__(generate, law, ours if inputs is None else inputs, None, options)
        self.claim = "speculative"
        if inputs is None:
            self.listed[len(CORE) :] = [
                replace(one, core=False) for one in self.listed[len(CORE) :]
            ]
