"""PyTorch's loaders and samplers, by what they have. Nothing here imports PyTorch."""

import multiprocessing
import sys
from collections.abc import Callable, Iterator, Sized
from typing import Any, NamedTuple

import numpy as np

# Where one sampler or loader keeps the next.
INNER = ("batch_sampler", "sampler", "base_dataloader")
# Where DataLoader and StatefulDataLoader keep a pass that is under way, or is to be resumed.
UNBEGUN = {"_iterator": None, "_initial_iter_for_state_dict": False, "next_iter_state": None}


def is_data_loader(loader: Any) -> bool:
    data = sys.modules.get("torch.utils.data")
    return data is not None and isinstance(loader, data.DataLoader)


def is_map_style(loader: Any) -> bool:
    if not is_data_loader(loader):
        return False
    return not isinstance(loader.dataset, sys.modules["torch.utils.data"].IterableDataset)


class Traits(NamedTuple):
    """What a run needs to know of a loader that may be in another process."""

    is_iterator: bool = False
    advice: str = ""  # on what would make all its epochs alike
    workers: int = 0
    start_method: str = ""  # of those
    restarts_workers: bool = False  # for each epoch


def traits_of(loader: Any, has_each_epoch: bool) -> Traits:
    traits = Traits(isinstance(loader, Iterator), _advice(loader, has_each_epoch))
    if not isinstance(workers := setting(loader, "num_workers"), int) or not workers:
        return traits
    context = setting(loader, "multiprocessing_context") or multiprocessing
    return traits._replace(
        workers=workers,
        start_method=context.get_start_method(),
        restarts_workers=setting(loader, "persistent_workers") is False,
    )


def _advice(loader: Any, has_each_epoch: bool) -> str:
    if isinstance(loader, list | tuple | np.ndarray):
        return "`build` gave a sequence. If that is just one epoch, return an iterator."
    holders = [*parts(loader), getattr(loader, "dataset", None)]
    shufflers = [one for one in holders if getattr(one, "shuffle", True) is not False]
    if not has_each_epoch and any(hasattr(one, "set_epoch") for one in shufflers):
        return "is `set_epoch` called? The loader has one, and no each_epoch= is given."
    return ""


def parts(loader: Any) -> Iterator[Any]:
    """The loader, and the samplers within it."""
    yield loader
    inner = (getattr(loader, name, None) for name in INNER)
    if (first := next((part for part in inner if part is not None), None)) is not None:
        yield from parts(first)


def setting(loader: Any, *names: str) -> Any:
    """The outermost attribute with one of these names that is set."""
    values = (getattr(part, name, None) for part in parts(loader) for name in names)
    return next((value for value in values if value is not None), None)


def length(sized: Any) -> int | None:
    try:
        return len(sized) if isinstance(sized, Sized) else None
    except (
        TypeError,
        NotImplementedError,
        OverflowError,
    ):  # as from a loader whose sampler has no length
        return None


def is_from(package: str, value: Any) -> bool:
    """Whether its class is that library's own, so that the names of its attributes are known."""
    return type(value).__module__.partition(".")[0] == package


def unbegun(loader: Any, change: Callable[[dict[str, Any]], object] = id) -> Any:
    """A DataLoader like this one, with the same samplers, that has begun no pass.

    `change` is given the copy's attributes, or those of the loader that it wraps.
    """
    other = object.__new__(type(loader))
    attributes = vars(other)
    for name, value in vars(loader).items():
        attributes[name] = unbegun(value, change) if is_data_loader(value) else value
    attributes.update({name: value for name, value in UNBEGUN.items() if name in attributes})
    if "dataset" in attributes:
        change(attributes)
    return other
