from functools import partial

import numpy as np
from datasets import Dataset
from trl import pack_dataset

import batchproof as bp


def build(weights, k, rng, *, strategy="bfd"):
    texts = np.split(np.arange(len(weights)), np.sort(rng.permutation(len(weights) - 1)[:20] + 1))
    return iter(pack_dataset(Dataset.from_dict({"tokens": texts}), k, strategy)["tokens"])


packed, split = bp.Epochs(build), bp.Epochs(partial(build, strategy="bfd_split"))
