from itertools import islice, repeat

from datasets import IterableDataset, interleave_datasets

import batchproof as bp


def build(weights, k, seed):
    endless = IterableDataset.from_generator
    sources = [endless(lambda i=i: repeat({"source": i})) for i in range(len(weights))]
    return iter(interleave_datasets(sources, list(weights / weights.sum()), seed)), k


mix = bp.Stateful(build, lambda state: [row["source"] for row in islice(*state)])
