"""How many draws an input gets before anything is known against it."""

import numpy as np

from .scenario import Scenario


def screening_draws(scenario: Scenario) -> int:
    """Fewer for a large input, where each costs more and says more."""
    return int(np.clip(5e5 / (scenario.weights.size * scenario.k**0.5), 8, 1000))
