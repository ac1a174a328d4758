import grain

import batchproof as bp


def build(weights, k, seed, rank, ranks):
    web, books = (grain.MapDataset.range(*ends).shuffle(seed) for ends in [(0, 900), (900, 1000)])
    mixed = grain.MapDataset.mix([web.repeat(), books.repeat()])[rank::ranks]
    return mixed.to_iter_dataset(grain.ReadOptions(num_threads=0, prefetch_buffer_size=0))


two, three = bp.Epochs(build, ranks=2), bp.Epochs(build, ranks=3)
halves = bp.Mixture(["web"] * 900 + ["books"] * 100, {"web": 0.5, "books": 0.5})
