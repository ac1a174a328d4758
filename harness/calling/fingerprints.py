"""Telling whether calling a function changes anything that it can reach."""

import gc
import hashlib
import pickle
import sys
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from .installed import is_installed, is_the_users

UNWRITABLE = (pickle.PicklingError, TypeError, ValueError, RuntimeError, AttributeError)


class Reaching(pickle.Pickler):
    """Writes a function as the variables that it names. What it writes is never read."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            return str, (value.__name__,)
        if hasattr(type(value), "cache_info"):  # which would be written as its name alone
            return list, (), None, iter(gc.get_referents(value))
        if not isinstance(value, FunctionType):
            return NotImplemented
        code, cells = value.__code__, [cell.cell_contents for cell in value.__closure__ or ()]
        # A library's globals would lead through all of it.
        names = () if is_installed(code) else code.co_names
        named = [value.__globals__.get(name) for name in names]
        imported = [sys.modules.get(name) for name in names]  # as within the function
        owners = [one for one in [*named, *cells, *imported] if _is_written_by_name(one)]
        named += [vars(owner).get(name) for owner in owners for name in names]
        defaults = [value.__defaults__, value.__kwdefaults__]
        return list, (), None, iter([cells, named, defaults, vars(value)])

    def persistent_id(self, value: Any) -> str | None:
        """A class goes by its name, even if it cannot be imported."""
        return value.__qualname__ if isinstance(value, type) else None


def _is_written_by_name(value: Any) -> bool:
    """A class or a module of the user's, whose attributes may count calls."""
    module = sys.modules.get(value.__module__) if isinstance(value, type) else value
    return isinstance(module, ModuleType) and is_the_users(module)


def fingerprint(function: Any) -> bytes | None:
    """None if it holds something whose state cannot be seen, such as a Python generator."""
    digest = hashlib.blake2b()
    try:
        Reaching(SimpleNamespace(write=digest.update)).dump(function)
    except UNWRITABLE:
        return None
    return digest.digest()
