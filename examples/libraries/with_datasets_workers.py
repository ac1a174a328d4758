from datasets import Dataset
from torchdata.stateful_dataloader import StatefulDataLoader

import batchproof as bp


def build(weights, k):
    rows = Dataset.from_dict({"id": range(len(weights))}).to_iterable_dataset(num_shards=8)
    return StatefulDataLoader(rows, k, num_workers=2, multiprocessing_context="fork")


resumed = bp.Epochs(build, index=lambda batch: batch["id"], resume=True)
