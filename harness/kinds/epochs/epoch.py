"""One epoch, as a loader gave it."""

from typing import NamedTuple

import numpy as np

from batchproof.kinds.epochs.checks.epochs import Occasion
from batchproof.oracle.values import Array, Floats


class Epoch(NamedTuple):
    """The batches of each rank."""

    ranks: list[list[Array]]
    occasion: Occasion
    is_in_order: bool = True  # whether real batches have the order of these indices
    noise: list[list[Floats]] | None = None
    workers: int = 1
    rest: tuple[int, ...] = ()  # the steps of each rank of the last world, since the last restart

    def around_its_last_restart(self) -> tuple[Epoch, Epoch]:
        rest = [*self.rest, *[0] * (len(self.ranks) - len(self.rest))]
        cuts = [len(batches) - steps for batches, steps in zip(self.ranks, rest, strict=True)]

        def part(slices: list[slice], last_steps: tuple[int, ...]) -> Epoch:
            ranks = [one[at] for one, at in zip(self.ranks, slices, strict=True)]
            noise = self.noise and [one[at] for one, at in zip(self.noise, slices, strict=True)]
            occasion = self.occasion._replace(last_steps=last_steps)
            return self._replace(ranks=ranks, noise=noise, occasion=occasion)

        before = part([slice(cut) for cut in cuts], (max(cuts),) * len(self.ranks))
        return before, part([slice(cut, None) for cut in cuts], self.rest)

    def has_the_batches_of(self, other: Epoch) -> bool:
        return all(map(are_same, self.ranks, other.ranks, strict=True))

    def has_the_noise_of(self, other: Epoch) -> bool:
        return all(map(are_same, self.noise or [], other.noise or [], strict=True))


def are_same(ours: list[Array], theirs: list[Array]) -> bool:
    return len(ours) == len(theirs) and all(map(np.array_equal, ours, theirs, strict=True))


def split_if_rolled_over(epoch: Epoch, n: int) -> list[Epoch]:
    """After the last batch, a loader may resume with nothing or with the next epoch.

    Two halves that each have about all the items are judged as two epochs, unless they are alike.
    """
    if max(epoch.occasion.stops, default=0) <= 0:
        return [epoch]
    halves = epoch.around_its_last_restart()
    sizes = [[len(batch) for batches in half.ranks for batch in batches] for half in halves]
    step, items = len(epoch.ranks) * max(sizes[0]), list(map(sum, sizes))
    are_whole = min(items) > n - step and sum(items) > n + step
    return list(halves) if are_whole and not halves[0].has_the_batches_of(halves[1]) else [epoch]
