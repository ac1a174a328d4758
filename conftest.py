"""Hypothesis is seeded and quick. `--hypothesis-profile deep` searches further."""

import gc
import multiprocessing
import os

from hypothesis import HealthCheck, Phase, settings

if "PYTEST_XDIST_WORKER" in os.environ:  # there is a worker for each core already
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("LOKY_MAX_CPU_COUNT", "1")

# Otherwise each worker of a DataLoader imports PyTorch anew, which takes seconds.
multiprocessing.set_forkserver_preload(["torch.utils.data", "batchproof"])

# No deadline, because the first example of a test may compile a kernel.
common = {"deadline": None, "suppress_health_check": list(HealthCheck), "database": None}
settings.register_profile("quick", max_examples=40, derandomize=True, **common)
settings.register_profile("deep", max_examples=2000, derandomize=False, **common)
settings.register_profile("mutation", settings.get_profile("quick"), phases=[Phase.generate])
settings.load_profile("quick")


def pytest_collection_finish():
    """Each traced run searches the heap for generators. What imports have made is searched once.

    Only a worker of a parallel run does this, so that benchmarks pay the whole cost.
    """
    if "PYTEST_XDIST_WORKER" in os.environ:
        from batchproof.tracing import explorer

        search = explorer.generators_in_process
        early = search()
        gc.freeze()
        explorer.generators_in_process = lambda: early + search()
