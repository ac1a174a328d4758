"""A design as a DataLoader's batch sampler, which can be updated, resumed and run on many ranks."""

import warnings
import zlib
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple, NoReturn

import numpy as np

from batchproof.impls import Design
from batchproof.oracle import InputError, inputs
from batchproof.oracle.values import Floats, Indices, Seed

from .positions import Position, current_rank
from .weighted import Batch, Weighted, with_weights

MIN_BLOCK = 4096  # items that are drawn at once
NO_RNG = "rng is read once. Give a new sampler another, or use state_dict and load_state_dict."


class WeightedDesign(NamedTuple):
    """A design and what follows from it. They are replaced as one, so they cannot disagree."""

    design: Design
    weights: Floats
    checksum: int
    block_size: int  # in batches


def _weighted_design(design: Design) -> WeightedDesign:
    if not isinstance(design, Design):
        raise InputError(
            f"Give a design, such as Multinomial(weights, k), not a {type(design).__name__}."
        )
    if not design.k:
        raise InputError("Give a design of a fixed size: a DataLoader cannot take an empty batch.")
    inclusion = design.inclusion()
    weights = np.divide(1 / design.n, inclusion, out=np.zeros(design.n), where=inclusion > 0)
    checksum = zlib.crc32(weights.data, zlib.crc32(type(design).__name__.encode()))
    # A call to a design may cost O(n), which a block in proportion to n repays.
    block_size = max(MIN_BLOCK, design.n // 2, design.k) // design.k
    return WeightedDesign(design, weights, checksum, block_size)


class BatchSampler:
    """For DataLoader(sampler.weighted(dataset), batch_sampler=sampler): `batches` in each epoch.

    Each pass is a new epoch, and each rank has a stream of its own, also with equal `rng`.
    `rank` is by default that of torch.distributed, at the time of drawing.
    """

    def __init__(
        self, design: Design, batches: int, rng: Seed = None, *, rank: int | None = None
    ) -> None:
        self._current = _weighted_design(design)
        self._first_checksum = self._current.checksum
        self.batches = batches
        self._rank = None if rank is None else inputs.whole(rank, "rank", least=0)
        self._seed: list[int] = inputs.generator(rng).integers(2**32, size=4).tolist()
        self._position = Position(epoch=0)
        self._is_taken = False  # whether a pass has that position
        self._sends_weights = False  # plain indices are quicker, until a data set needs more

    @property
    def design(self) -> Design:
        """The design that draws the next batch. Assigning it is an `update`."""
        return self._current.design

    @design.setter
    def design(self, design: Design) -> None:
        self.update(design)

    @property
    def weights(self) -> Floats:
        """1 / (n·inclusion) under `design`. A batch that is already drawn has its own."""
        weights = self._current.weights.view()
        weights.flags.writeable = False
        return weights

    @weights.setter
    def weights(self, weights: Any) -> None:
        raise AttributeError("The weights follow from the design. Call update(design).")

    @property
    def batches(self) -> int:
        """The length of an epoch, on each rank."""
        return self._batches

    @batches.setter
    def batches(self, batches: int) -> None:
        self._batches = inputs.whole(batches, "batches")

    @property
    def rank(self) -> int:
        return current_rank() if self._rank is None else self._rank

    @property
    def rng(self) -> NoReturn:
        raise AttributeError(NO_RNG)

    @rng.setter
    def rng(self, rng: Any) -> None:
        raise AttributeError(NO_RNG)

    @property
    def sampler(self) -> SimpleNamespace:
        """Lightning and Accelerate look for `set_epoch` on a batch sampler's `sampler`."""
        return SimpleNamespace(set_epoch=self.set_epoch)

    def __len__(self) -> int:
        return self.batches

    def __iter__(self) -> Iterator[Batch]:
        return SamplerPass(self)

    def weighted(self, dataset: Any) -> Weighted:
        """The dataset, with each example as (example, weight)."""
        if len(dataset) != self.design.n:
            raise InputError(
                f"The dataset has {len(dataset)} examples, but the design has {self.design.n}."
            )
        self._sends_weights = True
        return Weighted(dataset, lambda: self.weights)

    def update(self, design: Design) -> None:
        """Draw by this design from the next batch on. Prefetched batches keep their own weights."""
        new = _weighted_design(design)
        if design.n != self.design.n:
            raise InputError(
                f"The new design has {design.n} items, but the sampler has {self.design.n}. "
                "For another data set, build a new sampler and a new loader."
            )
        self._current = new

    def set_epoch(self, epoch: int) -> None:
        """Have the next pass skip ahead to this epoch.

        It never goes back: Accelerate, for one, gives 0 again after every pass that is cut short.
        """
        if (epoch := inputs.whole(epoch, "epoch", least=0)) > self._upcoming().epoch:
            self._position = Position(epoch)
            self._is_taken = False

    def state_dict(self) -> dict[str, Any]:
        """The seed, and the position after the last batch drawn. It has no design and no rank."""
        return {
            "n": self.design.n,
            "seed": self._seed.copy(),
            "position": vars(self._position).copy(),
            "checksum": self._current.checksum,
            "first_checksum": self._first_checksum,
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Have the next pass go on from there, with this sampler's design and rank."""
        if not isinstance(state, Mapping) or state.keys() != self.state_dict().keys():
            raise InputError(
                "This is not a BatchSampler's state. Give what its state_dict() returned, and "
                "load a loader's state into the loader."
            )
        if state["n"] != self.design.n:
            raise InputError(
                f"The state is for {state['n']} items, but the design has {self.design.n}. "
                "For another data set, start without the state."
            )
        # A mere difference proves nothing: with workers, a state lags behind the updates.
        if state["checksum"] != state["first_checksum"] == self._current.checksum:
            warnings.warn(
                "This state was saved after an update, but the sampler has the design from before. "
                "It goes on with that design and its weights. To go on with the updated one, "
                "call update(design) before loading.",
                stacklevel=2,
            )
        self._position = Position(**state["position"])
        self._is_taken = False
        self._seed = list(state["seed"])
        self._first_checksum = state["first_checksum"]

    def _upcoming(self) -> Position:
        """Where a new pass would begin."""
        if self._is_taken or self._position.step >= self.batches:
            return Position(self._position.epoch + 1)
        return self._position

    def _take(self, position: Position) -> Position:
        """Give a position to a pass, so that the next one begins a later epoch."""
        if position.epoch >= self._position.epoch:
            self._position = position
            self._is_taken = True
        return position


class SamplerPass(Iterator[Batch]):
    """One epoch. It begins at its first batch, because loaders make iterators that they never use.

    StatefulDataLoader saves this state beside the sampler's. It tells a pass that has no batches
    left from one that has not begun.
    """

    def __init__(self, sampler: BatchSampler) -> None:
        self._sampler = sampler
        self._position: Position | None = None
        self._block: Indices = np.empty((0, 0), dtype=np.int64)
        self._drawn_by: WeightedDesign | None = None

    def __next__(self) -> Batch:
        sampler, current = self._sampler, self._sampler._current
        if self._position is None:
            self._position = sampler._take(sampler._upcoming())
        position = self._position
        if position.step >= sampler.batches:
            raise StopIteration
        row = position.step - position.block_start
        if current is not self._drawn_by or row >= len(self._block):
            self._draw(current, position)
        items = self._block[position.step - position.block_start]
        position.step += 1
        weights, n = current.weights[items], len(current.weights)
        batch = Batch(with_weights(items, weights, n) if sampler._sends_weights else items.tolist())
        batch.weights = weights
        return batch

    def _draw(self, current: WeightedDesign, position: Position) -> None:
        """Draw the block that the position is in."""
        sampler = self._sampler
        # The epoch's length counts as well as the design, since it bounds the block's.
        checksum = zlib.crc32(str(sampler.batches).encode(), current.checksum)
        is_used_up = position.step - position.block_start >= current.block_size
        # A new design may depend on the block's earlier batches, so it needs new random numbers.
        if is_used_up or position.block_checksum != checksum:
            position.block_start = position.step
            position.block_checksum = checksum
        size = min(current.block_size, sampler.batches - position.block_start)
        rng = position.block_generator(sampler._seed, sampler.rank)
        self._block = current.design.sample(size, rng)
        self._drawn_by = current

    def state_dict(self) -> dict[str, int]:
        return vars(self._position or self._sampler._upcoming()).copy()

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        self._position = self._sampler._take(Position(**state))
        self._drawn_by = None
