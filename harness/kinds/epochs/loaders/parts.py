"""PyTorch's loaders and samplers, by what they have. Nothing here imports PyTorch."""

import sys
from collections.abc import Callable, Iterator, Sized
from typing import Any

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


def restarts_workers(loader: Any) -> bool:
    return bool(setting(loader, "num_workers")) and setting(loader, "persistent_workers") is False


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
