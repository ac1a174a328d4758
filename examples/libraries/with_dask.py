import dask.bag
import dask.bag.random

import batchproof as bp


def build(weights, k):
    return dask.bag.random.choices(dask.bag.from_sequence(range(len(weights)), npartitions=2), k)


choices = bp.Stateful(build, lambda bag: bag.compute(scheduler="synchronous"))
