"""What a trace may cost. The unit is a step, about one line of Python, and never the clock."""

import math
from dataclasses import dataclass

TOO_COSTLY = "a trace would cost more than the draws do"

# The tracer's own steps, which are not counted one by one.
PER_TRACE = 20_000
PER_CALL = 300
PER_DECISION = 100


@dataclass
class Allowance:
    """The `steps` that are left. A call takes `of_a_call` in the sampler's own code.

    The walk ends early once the unexplored mass is `negligible`.
    """

    steps: float = math.inf
    of_a_call: int = 0
    negligible: float = 1e-14

    def price(self, decisions: int) -> int:
        """Of one call that makes so many random decisions."""
        return self.of_a_call + PER_CALL + PER_DECISION * decisions
