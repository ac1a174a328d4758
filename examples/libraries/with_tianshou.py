from tianshou.data import Batch, PrioritizedReplayBuffer

import batchproof as bp

buffer = bp.Buffer(
    lambda capacity, k: (PrioritizedReplayBuffer(capacity, alpha=0.6, beta=0.4), k),
    add=lambda s, item, _: s[0].add(Batch(obs=item, act=0, rew=0, terminated=0, truncated=0)),
    draw=lambda s: (s[0].obs[slots := s[0].sample_indices(s[1])], s[0].get_weight(slots)),
    update=lambda s, items, weights: s[0].update_weight(items % s[0].maxsize, weights),
    new="largest",
)
