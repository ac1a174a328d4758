from operator import itemgetter

from cpprb import PrioritizedReplayBuffer

import batchproof as bp

buffer = bp.Buffer(
    lambda capacity, k: (PrioritizedReplayBuffer(capacity, {"item": {}}, alpha=0.6, eps=1e-4), k),
    add=lambda s, item, weight: s[0].add(item=item, priorities=weight),
    draw=lambda s: itemgetter("item", "weights")(s[0].sample(s[1], beta=0.4)),
    update=lambda s, items, w: s[0].update_priorities(items % s[0].get_buffer_size(), w),
)
