import numpy as np
from cpprb import PrioritizedReplayBuffer

import batchproof as bp


def build(weights, k):
    buffer = PrioritizedReplayBuffer(len(weights), {"x": {}}, alpha=0.6, eps=1e-4)
    buffer.add(x=np.zeros(len(weights)), priorities=weights)
    return buffer, k


buffer = bp.Stateful(
    build,
    draw=lambda state: state[0].sample(state[1])["indexes"],
    update=lambda state, items, weights: state[0].update_priorities(items, weights),
)


def claim(weights, k):
    return bp.Stratified((weights + 1e-4) ** 0.6, k)
