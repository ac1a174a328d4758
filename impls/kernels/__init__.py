"""Compiled kernels. Each module loads numba, so it is imported when it is first used."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import (
        alias,
        bits,
        clipping,
        conditional,
        cumulative,
        lattice,
        projection,
        reserve,
        tree,
        uniform,
    )

__all__ = [
    "alias",
    "bits",
    "clipping",
    "conditional",
    "cumulative",
    "lattice",
    "projection",
    "reserve",
    "tree",
    "uniform",
]


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(name)
    return import_module(f"{__name__}.{name}")
