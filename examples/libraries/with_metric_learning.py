import numpy as np
from pytorch_metric_learning.samplers import MPerClassSampler

LABELS = np.arange(60) % 6
sampler = MPerClassSampler(LABELS, m=4, batch_size=12, num_batches=5)


def four_of_each_class(batch):
    return set(np.bincount(LABELS[batch])) <= {0, 4}
