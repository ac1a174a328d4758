"""The one place that sets numba's options. Importing it loads numba, so callers do so late."""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from inspect import getfile
from pathlib import Path
from typing import Any

import numba


@cache
def _fingerprint(folder: Path) -> bytes:
    """A hash of all that a kernel in this folder may compile in: its folder, and the oracle."""
    sources = sorted({*folder.glob("*.py"), *Path(__file__).parent.rglob("*.py")})
    return sha256(b"".join(path.read_bytes() for path in sources if path.is_file())).digest()


def _compiler[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    # Kernels never allocate. Without numba's runtime they count no references, and slices are free.
    options |= {"nogil": True, "error_model": "numpy", "_nrt": False}

    def compiled(function: Function) -> Function:
        try:
            dispatcher = numba.njit(cache=True, **options)(function)
            # numba watches only the function's own file, and so would keep old callees. It checks
            # an index's version before it unpickles any type, which may be gone since.
            folder = Path(getfile(function)).parent
            index = dispatcher._cache._cache_file
            index._version = index._version, _fingerprint(folder)
        except RuntimeError, AttributeError:
            # No folder is writable, or numba has no such index. Each process compiles for itself.
            return numba.njit(**options)(function)
        return dispatcher

    return compiled


kernel = _compiler(fastmath=False)
# May reorder its sums, which lets them run in SIMD lanes.
summing_kernel = _compiler(fastmath={"reassoc", "contract", "nsz"})
# A step of other kernels, merged into each.
inline = _compiler(forceinline=True)
