from datasets import Dataset, IterableDataset

import batchproof as bp


def build(weights, k, seed, *, buffer=1000):
    rows = Dataset.from_dict({"id": range(len(weights))})
    return rows.to_iterable_dataset().shuffle(seed, buffer_size=buffer)


hooks = {"index": lambda row: row["id"], "each_epoch": IterableDataset.set_epoch}
shuffled, resumed = bp.Epochs(build, **hooks), bp.Epochs(build, resume=True, **hooks)
