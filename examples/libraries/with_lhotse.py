from lhotse import CutSet, MonoCut
from lhotse.dataset import DynamicBucketingSampler

import batchproof as bp


def build(weights, k, seed):
    cuts = CutSet([MonoCut(str(i), 0, 1 + i * 7 % 13, 0) for i in range(len(weights))])
    return DynamicBucketingSampler(cuts, max_duration=30, num_buckets=3, shuffle=True, seed=seed)


hooks = {"index": lambda cuts: [int(cut.id.split("_")[0]) for cut in cuts], "ranks": 2}
buckets = bp.Epochs(build, each_epoch=DynamicBucketingSampler.set_epoch, **hooks)
