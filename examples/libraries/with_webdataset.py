import webdataset as wds

import batchproof as bp


def build(weights, k, *, buffer=1000):
    samples = wds.SimpleShardList([f"{item}.tar" for item in range(len(weights))])
    return wds.DataPipeline(samples, wds.shuffle(buffer, initial=buffer))


shuffled = bp.Epochs(build, index=lambda sample: int(sample["url"].removesuffix(".tar")))
