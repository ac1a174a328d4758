import on_disk
from streaming import StreamingDataLoader, StreamingDataset

import batchproof as bp


def build(weights, k, seed, *, path=on_disk.for_mosaic()):  # noqa: B008
    data = StreamingDataset(local=path, shuffle=True, shuffle_seed=seed, batch_size=k)
    return StreamingDataLoader(data, k)


hooks = {"ranks": 2, "index": lambda batch: batch["id"]}
loader, resized = bp.Epochs(build, **hooks), bp.Epochs(build, resume_with={"ranks": 4}, **hooks)
