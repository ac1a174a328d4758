import on_disk
from litdata import StreamingDataLoader, StreamingDataset

import batchproof as bp


def build(weights, k, seed, *, path=on_disk.for_litdata()):  # noqa: B008
    data = StreamingDataset(path, shuffle=True, seed=seed)
    return StreamingDataLoader(data, batch_size=k, num_workers=2, multiprocessing_context="fork")


loader, resumed = bp.Epochs(build, ranks=2), bp.Epochs(build, resume=True)
resized = bp.Epochs(build, ranks=2, resume_with={"ranks": 4})
