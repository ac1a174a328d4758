"""Writing down the items of each step of a training run. docs/logs.md has the format."""

import errno
import os
import warnings
from io import FileIO
from operator import index
from pathlib import Path
from typing import Any, Self

from batchproof.oracle import InputError, inputs

from .positions import current_rank, current_world_size

LOG_VERSION = 1


class Recorder:
    """Appends each call of `log` to a file in `folder`, for `validate_draws` and `measure`.

    A new Recorder on a folder is a restart: it replaces what its rank had logged from its first
    step on. `rank` is by default that of torch.distributed, at the time of the first call.
    """

    def __init__(self, folder: str | os.PathLike[str], rank: int | None = None) -> None:
        self.folder = Path(folder).absolute()
        self._rank = None if rank is None else inputs.whole(rank, "rank", least=0)
        self._file: FileIO | None = None
        self._record: dict[str, Any] = {}
        self._is_closed = self._has_given_up = False
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise InputError(f"Cannot make {folder}: {error}. Choose another folder.") from None
            self._give_up(error)

    def log(self, items: Any, step: int, epoch: int | None = None) -> None:
        """`items` are indices: a list, an array, or a tensor on any device.

        Calls with one `step` are the parts of one step, as under gradient accumulation.
        """
        if self._is_closed:
            raise InputError("This Recorder is closed. Make a new one, which counts as a restart.")
        place = _number(step, "step"), None if epoch is None else _number(epoch, "epoch")
        indices = _indices(items)
        if self._has_given_up:
            return
        try:
            file, record = self._file or self._open(), self._record
            record["step"], record["epoch"] = place
            record["items"] = indices
            line = self._encode(record) + b"\n"
            # Nothing waits in a buffer, so a kill loses at most the call under way.
            while line:
                line = line[file.write(line) :]
        except OSError as error:
            self._give_up(error)

    def _open(self) -> FileIO:
        from msgspec.json import encode

        rank = current_rank() if self._rank is None else self._rank
        earlier = self.folder.glob(f"rank-{rank}.attempt-*.jsonl")
        numbers = (path.stem.rpartition("-")[2] for path in earlier)
        attempt = max((int(one) for one in numbers if one.isdecimal()), default=-1) + 1
        self._encode, self._record = (
            encode,
            {
                "log_version": LOG_VERSION,
                "rank": rank,
                # A rank that is given may be one among the replicas, whose number we cannot know.
                "world_size": current_world_size() if self._rank is None else None,
                "attempt": attempt,
            },
        )
        self._file = FileIO(self.folder / f"rank-{rank}.attempt-{attempt}.jsonl", "x")
        return self._file

    def _give_up(self, error: OSError) -> None:
        """For good, since a log that went on could lack part of a step, and not show it."""
        self._has_given_up = True
        message = (
            f"Cannot write to {self.folder}: {error}. Training goes on, but its log ends here."
        )
        warnings.warn(message, stacklevel=3)

    def close(self) -> None:
        self._is_closed = True
        try:
            if self._file:
                self._file.close()
        except OSError as error:  # a network's file system may tell of a full disk only now
            self._give_up(error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _number(value: Any, name: str) -> int:
    try:
        if (number := index(value)) >= 0:
            return number
    except TypeError:
        pass
    raise InputError(f"{name} must be a whole number from 0 up, but is {value!r}.")


def _indices(items: Any) -> list[int]:
    try:
        if hasattr(items, "dtype"):
            values = (items if items.ndim == 1 else items.reshape(-1)).tolist()
            kinds = set(map(type, values[:1] if items.dtype != object else values))
        else:
            values = list(items)
            kinds = set(map(type, values))
        if bool not in kinds:
            return values if kinds == {int} else list(map(index, values))
    except TypeError, AttributeError:
        pass
    raise InputError(f"items must be the indices of one batch, but is {items!r:.60}.")
