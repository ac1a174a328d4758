"""The one place that sets numba's options. Importing it loads numba, so callers do so late."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def _compiler(**options: Any) -> Callable[[Function], Function]:
    # Kernels never allocate. Without numba's runtime they count no references, and slices are free.
    options |= {"nogil": True, "error_model": "numpy", "_nrt": False}

    def compiled(function: Function) -> Function:
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # no folder is writable, so each process compiles for itself
            return numba.njit(**options)(function)

    return compiled


kernel = _compiler(fastmath=False)
# May reorder its sums, which lets them run in SIMD lanes.
summing_kernel = _compiler(fastmath={"reassoc", "contract", "nsz"})
# A step of other kernels, merged into each.
inline = _compiler(forceinline=True)
