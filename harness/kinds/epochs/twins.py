"""Comparing a run that is restarted with one that is not. That decides no verdict."""

from batchproof.findings import Remark

from .epoch import Epoch
from .launches import Launch

COMPARED = 12  # epochs
# Below 0, so that none stands beside a fail, which may be of another input.
SAME, OTHER, UNKNOWN = -3, -2, -1


class Twin:
    """The same launch without its restarts, until they differ or enough has been compared."""

    def __init__(self, is_wanted: bool) -> None:
        self.left = COMPARED * is_wanted
        self.launch: Launch | None = None
        self.remarks: list[Remark] = []

    def begin(self, launch: Launch) -> None:
        self.end()
        if self.left > 0:
            self.launch = Launch(launch.site, launch.first, launch.number)

    def end(self) -> None:
        if self.launch:
            self.launch.end()
        self.launch = None

    def compare(self, epoch: Epoch, own: Epoch | None) -> None:
        self.left -= 1
        is_same = own and epoch.has_the_batches_of(own) and epoch.has_the_noise_of(own)
        if own and self.launch and self.launch.first.ranks == self.launch.resumed.ranks:
            if not is_same:
                self.remarks.append(_difference(epoch, own))
                self.end()
            elif epoch.occasion.stops:
                text = "identical to an uninterrupted run, as far as they were compared"
                self.remarks.append(Remark("Resuming", text, SAME))
        if self.left <= 0:
            self.end()


def _difference(epoch: Epoch, own: Epoch) -> Remark:
    if not epoch.occasion.was_resumed:
        return Remark("Resuming", "not compared, since two uninterrupted runs differ too", UNKNOWN)
    before, after = epoch.around_its_last_restart()
    if before.has_the_batches_of(own) and any(after.ranks):
        return Remark("After the last batch", "it resumes with the next epoch", OTHER)
    return Remark(
        "Resuming", f"not identical to an uninterrupted run, from {epoch.occasion}", OTHER
    )
