import numpy as np
from samplics import SelectMethod
from samplics.sampling import SampleSelection


def select(method, weights, k):
    selected, _, _ = SampleSelection(method).select(np.arange(len(weights)), k, mos=weights)
    return np.flatnonzero(selected)


def rao_sampford(weights, k):
    return select(SelectMethod.pps_rs, weights, k)


def hanurav_vijayan(weights, k):
    return select(SelectMethod.pps_hv, weights, k)
