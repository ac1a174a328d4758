"""Real generators whose next 624 words are chosen.

NumPy, Python and PyTorch on the CPU each have a Mersenne Twister whose state can be set. Its words
are its state, tempered. So nothing is patched, and compiled code reads the same words.
"""

import random
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from batchproof.oracle.values import Array

WORDS = 624


def untempered(word: int) -> int:
    """The entry of a state that gives this word (Matsumoto and Nishimura, 1998)."""
    word ^= word >> 18
    word ^= (word << 15) & 0xEFC60000
    entry = word
    for _ in range(4):
        entry = word ^ ((entry << 7) & 0x9D2C5680)
    return entry ^ (entry >> 11) ^ (entry >> 22)


class Twister(NamedTuple):
    """How one library's generator is given a state.

    `setting` is code that gives `rng` the array `state`. It is what runs here, and what a failure
    prints, so the two cannot differ.
    """

    name: str
    making: str
    setting: str
    position: Callable[[Any], int]  # how many words it has read since


def _position_in_torch(rng: Any) -> int:
    return int(rng.get_state().numpy()[16:24].view(np.uint64)[0])


GENERATOR = Twister(
    "the Generator",
    "np.random.Generator(np.random.MT19937(0))",
    'rng.bit_generator.state = {"bit_generator": "MT19937", "state": {"key": state, "pos": 0}}',
    lambda rng: rng.bit_generator.state["state"]["pos"],
)
RANDOM_STATE = Twister(
    "the RandomState",
    "np.random.RandomState(0)",
    'rng.set_state(("MT19937", state, 0))',
    lambda rng: rng.get_state()[2],
)
PYTHON = Twister(
    "the random.Random",
    "random.Random(0)",
    "rng.setstate((3, (*state.tolist(), 0), None))",
    lambda rng: rng.getstate()[1][-1],
)
# CPUGeneratorImplStateLegacy has a seed, the words left, a flag, a position and the state. That is
# not documented, so a test holds it against the words that come.
TORCH = Twister(
    "the torch.Generator",
    "torch.Generator()",
    """raw = torch.Generator().get_state()
raw.numpy()[8:5016].view(np.uint64)[:] = np.append(np.uint64([624 + 2**32, 0]), state)
rng.set_state(raw)""",
    _position_in_torch,
)
GIVEN = {"generator": GENERATOR, "random_state": RANDOM_STATE, "python": PYTHON, "torch": TORCH}
GLOBALS = [
    RANDOM_STATE._replace(name="NumPy's global generator", making="np.random"),
    PYTHON._replace(name="Python's global generator", making="random"),
    TORCH._replace(name="PyTorch's global generator", making="torch.default_generator"),
]


class Settable:
    """One generator, with its code compiled."""

    def __init__(self, twister: Twister) -> None:
        self.twister = twister
        self.names = {"np": np, "random": random, "torch": sys.modules.get("torch")}
        self.rng = self.names["rng"] = eval(twister.making, self.names)
        self.setting = compile(twister.setting, "<setting>", "exec")

    def set(self, state: Array) -> None:
        exec(self.setting, self.names, {"state": state})
