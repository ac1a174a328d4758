"""Getting the batches to measure, from a loader, a function or a log."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from typing import Any

import numpy as np

from batchproof.clock import Clock, OutOfTime
from batchproof.engine.feed import unjudged
from batchproof.files import Hints
from batchproof.findings import Fault, Unsupported
from batchproof.kinds.batches.reading import snapshot
from batchproof.kinds.batches.search.scenario import Scenario
from batchproof.kinds.batches.subject import OfIndices
from batchproof.kinds.epochs.epoch import Epoch
from batchproof.kinds.epochs.epochs import Epochs
from batchproof.kinds.epochs.loaders.live import LiveLoader, as_subject
from batchproof.kinds.logs.assembly import BY_FILE
from batchproof.kinds.logs.log import Log
from batchproof.kinds.logs.sources import as_log, is_a_path, is_a_table
from batchproof.options import Options, naming_options
from batchproof.oracle import InputError, inputs
from batchproof.oracle.arithmetic import floats

from .measurement import Measurement, measured

LEAST_BATCHES, PASSES = 4000, 10  # by default, whichever of these is more
MOST_ITEMS = 20_000_000  # that are drawn by default


@naming_options
def measure(
    source: Any,
    n: int | None = None,
    groups: Any = None,
    values: Any = None,
    *,
    k: int | None = None,
    batches: int | None = None,
    columns: dict[str, str] | None = None,
    seconds: float = Options.seconds,
    seed: int = Options.seed,
) -> Measurement:
    """What a sampler does, with no claim: shares, items never drawn, repeats and noise.

    source:  a loader or Epochs, a function of no arguments, or a log as `validate_draws` takes one.
    n:       the number of items, unless the loader, `groups` or `values` tell.
    groups:  a label for each item. Without them, the items go by tenths of their position.
    values:  a number or a vector for each item, for the effective batch size.
    k:       how many single items make a batch, if the source yields those.
    batches: how many to draw, in whole epochs. By default 4,000, or ten passes over the items.
    columns: the names of a table's columns by their roles.
    """
    options = Options(seconds=seconds, seed=seed)
    is_saved = isinstance(source, list | tuple | dict | Log) or hasattr(source, "__array__")
    is_saved = is_saved or is_a_path(source) or is_a_table(source)
    subject = None if is_saved or isinstance(source, Iterator) else as_subject(source)
    n = n or next((len(each) for each in (groups, values) if each is not None), None)
    if isinstance(subject, LiveLoader):
        n, k = subject.count_items(n), k or subject.size
    if n is None:
        raise InputError("Give n=, the number of items, so that those never drawn can be told.")
    n, wanted = inputs.whole(n, "n"), None if batches is None else inputs.whole(batches, "batches")
    labels = None if groups is None else inputs.as_labels(groups, n)
    if values is not None:
        values = floats(inputs.finite(np.reshape(values, (len(values), -1)), "values", 2))
        if len(values) != n:
            raise InputError(f"values has {len(values):,} rows, but there are {n:,} items.")
    clock = Clock(options.seconds)
    try:
        if subject:
            source = _drawn(subject, n, k, wanted, clock, options.seed)
        elif not is_saved:
            source = _taken(source, wanted or LEAST_BATCHES, clock)
        log = _read(source, n, k, Hints(columns=columns or {}), wanted if is_saved else None)
    except (Fault, Unsupported) as error:
        cause = error.finding.text if isinstance(error, Fault) else "The sampler declined."
        raise InputError(f"{cause} It cannot be measured until that is mended.") from None
    return measured(log, n, labels, values)


def _taken(stream: Iterator[Any], count: int, clock: Clock) -> list[Any]:
    results: list[Any] = []
    with suppress(OutOfTime), clock.watching():
        results.extend(islice(map(snapshot, stream), count))
    return results


def _drawn(
    subject: OfIndices, n: int, k: int | None, wanted: int | None, clock: Clock, seed: int
) -> list[Any]:
    if not subject.is_live and k is None:
        raise InputError("This sampler takes (weights, k). Give k=, and it gets n weights of 1.")
    scenario, results, items = Scenario(np.ones(n), k or 1, core=True), list[Any](), 0
    if isinstance(subject, Epochs):
        scenario = subject.on_its_ranks(scenario)

    def more() -> int:
        if wanted:
            count = wanted - len(results)
        else:
            is_enough = items >= MOST_ITEMS or (
                len(results) >= LEAST_BATCHES and items >= PASSES * n
            )
            count = 0 if is_enough else 1000
        return min(count, 1) if isinstance(subject, Epochs) else count

    for chunk in unjudged(subject, scenario, clock, np.random.default_rng(seed), more):
        batches = _step_by_step(chunk[0]) if isinstance(subject, Epochs) else list(chunk)
        results += batches
        items += sum(batch.size for batch in batches)
    return results


def _step_by_step(epoch: Epoch) -> list[Any]:
    """Its batches, as the ranks would run."""
    if not any(epoch.ranks):
        raise InputError("An epoch has no batch, so there is nothing to measure.")
    return [one for step in zip_longest(*epoch.ranks) for one in step if one is not None]


def _read(draws: Any, n: int, k: int | None, hints: Hints, most: int | None) -> Log:
    is_empty = isinstance(draws, list) and not draws
    log = None if is_empty else as_log(draws, hints, k=k).of_indices(n, size=1)
    if log and log.doubt and BY_FILE not in log.readings:
        raise InputError(log.doubt)
    if log and most:
        log = log.only(np.sort(np.argsort(log.times, kind="stable")[:most]))
    if not log or len(log) < 2:
        raise InputError(
            f"There are {len(log or [])} batches to measure. Give more, or raise seconds."
        )
    if stray := log.first_stray(n):
        raise Fault(stray)
    return log
