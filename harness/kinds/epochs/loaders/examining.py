"""Where indices stand in for a DataLoader's examples, and what shows that they may."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from batchproof import effort
from batchproof.calling.keeping import Snapshot
from batchproof.calling.subject import Misuse
from batchproof.findings import Remark, counted
from batchproof.meter import Meter
from batchproof.oracle.values import Indices

from . import datasets
from .examples import fields_of
from .indexed import ASK, RealWork, Rehearsal

REHEARSED_PASSES = 2
PROBES = 32  # items, whose examples are compared between ranks
LABELS = (
    "The data set's examples are whole numbers, and were read as item indices. If they are, say "
    "so with index=lambda batch: batch. If they are labels, give each example its index too."
)


class Examined(NamedTuple):
    """How one rank's DataLoader is run at one input."""

    is_indexed: bool  # rather than run as it is, since its examples are indices
    is_in_order: bool = True
    doubt: str = ""
    augmented: frozenset[str] = frozenset()  # the fields that an index does not decide
    probes: Mapping[tuple[int, str], int] = {}  # a few items' other fields, as keys
    # What was loaded for real.
    batches: int = 0
    examples: int = 0
    variety: int = 0  # the examples that a witness has told apart
    has_ended: bool = True  # whether a real epoch has


class Ration(NamedTuple):
    part: float  # of the most real loading
    meter: Meter
    seconds: float  # that the run has left


class Examiner:
    def __init__(self, each_epoch: Callable[[Any, int], object] | None, is_weighted: bool) -> None:
        self.each_epoch, self.is_weighted = each_epoch, is_weighted

    def items(self, data: Any, n: int) -> Indices | None:
        if self.is_weighted and len(data) == n > len(np.unique(datasets.listed(data, {}))):
            return np.arange(n)  # each listing has a weight of its own
        return datasets.items_of(data, n)

    def examined(self, loader: Any, n: int, ration: Ration) -> Examined:
        data = loader.dataset
        has_items = self.items(data, n) is not None
        if self.each_epoch:
            self.each_epoch(loader, 0)
        try:
            numbers = datasets.as_numbers(data)
        except Exception:  # as where the data is missing, which a rehearsal reports
            numbers = None
        if numbers is not None:
            are_in_range = ((numbers >= 0) & (numbers < n)).all()
            are_distinct = len(np.unique(numbers)) == len(np.unique(datasets.listed(data, {})))
            is_certain = isinstance(data, range) or (are_in_range and are_distinct)
            if are_in_range or not has_items:
                return Examined(is_indexed=False, doubt="" if is_certain else LABELS)
        if not has_items:
            raise Misuse(
                f"The data set has {len(data):,} examples, and nothing tells which of the {n:,} "
                f"items they are. {ASK}"
            )
        examined = self.rehearsed(loader, ration)
        return examined._replace(probes=_probes(data, n, examined.augmented))

    def rehearsed(self, loader: Any, ration: Ration) -> Examined:
        part, seconds = ration.part, effort.REAL_TIME * ration.seconds
        work = RealWork(
            int(part * effort.REAL_EXAMPLES), int(part * effort.REAL_BYTES), part * seconds
        )
        ration.meter.take_all(REHEARSED_PASSES)
        before, rehearsal = Snapshot(loader), Rehearsal(loader, self.each_epoch)
        try:
            rehearsal.run(work)
        finally:
            before.restore()
        return Examined(
            is_indexed=True,
            is_in_order=rehearsal.is_in_order,
            augmented=frozenset(rehearsal.agreement.augmented),
            batches=rehearsal.agreement.batches,
            examples=rehearsal.agreement.examples,
            variety=rehearsal.variety,
            has_ended=rehearsal.has_ended,
        )


def stand_in_remarks(examined: list[Examined]) -> list[Remark]:
    if not (batches := sum(one.batches for one in examined)):
        return []
    examples, variety = sum(one.examples for one in examined), max(one.variety for one in examined)
    text = (
        f"Indices stood in for the examples, after {counted(examples, 'example')} in "
        f"{counted(batches, 'batch', 'batches')} had run for real and agreed with them, "
        f"in a field with {counted(variety, 'value')}."
    )
    if not all(one.has_ended for one in examined):
        text += " Not every real epoch was run to its end."
    return [Remark("Stand-in", text, batches, is_caveat=True)]


def _probes(data: Any, n: int, augmented: frozenset[str]) -> dict[tuple[int, str], int]:
    whole = datasets.unsharded(data, n)
    items = datasets.items_of(whole, n)
    assert items is not None
    (places,) = np.nonzero(items % max(n // PROBES, 1) == 0)
    return {
        (int(items[place]), name): hash(value.tobytes())
        for place in places.tolist()
        for name, (value,) in fields_of([whole[place]]).items()
        if name not in augmented
    }


def require_one_data_set(ranks: dict[int, Examined]) -> None:
    """An index stands for the same example on every rank, or it stands for none."""
    for rank, examined in ranks.items():
        for (item, name), key in examined.probes.items():
            if ranks[0].probes.get((item, name), key) != key:
                raise Misuse(
                    f"Ranks 0 and {rank} hold different examples as item {item}, so their data "
                    "sets differ, or are in different orders. If build makes or orders them by a "
                    f"global generator, it must seed that. If they are meant to differ: {ASK}"
                )
