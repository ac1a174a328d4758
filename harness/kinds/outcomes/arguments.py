"""One input of a sampler of outcomes: its keywords."""

import ast
import json
import math
import pickle
import re
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property, partial
from io import BytesIO
from numbers import Number
from types import BuiltinFunctionType, FunctionType
from typing import Any

import numpy as np

from batchproof import effort
from batchproof.calling.fingerprints import UNWRITABLE, Reaching
from batchproof.calling.subject import Misuse
from batchproof.input import BY_REFERENCE, Input
from batchproof.oracle import InputError

from .values import without_address, written

MAX_WRITTEN = 200  # characters, up to which a replay has the input itself
IMMUTABLE = (Number, str, bytes, range, Enum, type, FunctionType, BuiltinFunctionType, type(None))


@dataclass(frozen=True, eq=False)
class Arguments(Input):
    arguments: dict[str, Any]
    text: str = ""  # in place of that of the arguments, if those are only a copy for JSON

    @staticmethod
    def of(given: Any) -> Arguments:
        if isinstance(given, Arguments):
            return Arguments(given.arguments)
        if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
            raise InputError(
                f"An input is a dictionary of keywords, such as {{'fanout': 2}}, and not "
                f"{written(given)}. Give a list of those as inputs=, or a Hypothesis strategy."
            )
        if any(map(is_strategy, given.values())):
            raise InputError("An input holds a strategy. Give inputs=st.fixed_dictionaries({...}).")
        return Arguments(dict(given))

    @cached_property
    def _as_text(self) -> str:
        return json.dumps(_for_json(self.arguments, _contents))

    @cached_property
    def identity(self) -> tuple[int, ...]:
        return self.size, zlib.crc32(self._as_text.encode())

    @property
    def size(self) -> int:
        return len(self._as_text)

    @property
    def is_plain(self) -> bool:
        return self.size <= 80 and not re.search(r"\d{3}|e[+-]", self._as_text)

    @property
    def intricacy(self) -> int:
        return effort.FOR_A_STRATEGY

    def __str__(self) -> str:
        keywords = (f"{name}={written(value)}" for name, value in self.arguments.items())
        return self.text or ", ".join(keywords) or "no arguments"

    @cached_property
    def literal(self) -> str:
        """Python that stands for it with no imports, if there is a short one."""
        with suppress(ValueError, SyntaxError):
            if not self.text and self.size <= MAX_WRITTEN:
                ast.literal_eval(code := repr(self.arguments))
                return code
        return ""

    def as_keywords(self) -> str:
        return f"inputs=[{self.literal}]" if self.literal else BY_REFERENCE

    def as_json(self) -> dict[str, Any]:
        return {"arguments": _for_json(self.arguments)}

    @cached_property
    def portable(self) -> Arguments:
        if self.literal:
            return replace(self, arguments=ast.literal_eval(self.literal))
        return replace(self, arguments=_for_json(self.arguments), text=str(self))

    def copier(self) -> Callable[[], dict[str, Any]]:
        """It gives keywords for one call to keep. Only what could be changed is copied."""
        mutable = ((name, one) for name, one in self.arguments.items() if not _is_immutable(one))
        copiers, arguments = [(name, _copier(value)) for name, value in mutable], self.arguments
        if not copiers:
            return lambda: arguments

        def fresh() -> dict[str, Any]:
            keywords = arguments.copy()
            for name, copied in copiers:
                keywords[name] = copied()
            return keywords

        return fresh


def is_strategy(value: Any) -> bool:
    return hasattr(value, "example") and hasattr(value, "flatmap")  # without loading Hypothesis


def _is_immutable(value: Any) -> bool:
    if isinstance(value, tuple | frozenset):
        return all(map(_is_immutable, value))
    if isinstance(value, np.ndarray):
        return not value.flags.writeable
    if getattr(getattr(value, "__dataclass_params__", None), "frozen", False):
        return all(_is_immutable(getattr(value, name)) for name in value.__dataclass_fields__)
    return isinstance(value, IMMUTABLE)


def _copier(value: Any) -> Callable[[], Any]:
    """The quickest way that copies all of it."""
    if type(value) in (list, set, dict):
        if all(map(_is_immutable, value.values() if type(value) is dict else value)):
            return value.copy
    elif type(value) is np.ndarray and value.dtype != object:
        return value.copy
    elif type(value).__module__ == "torch" and hasattr(value, "clone"):
        return value.clone
    with suppress(*UNWRITABLE):
        return partial(pickle.loads, pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
    try:
        deepcopy(value)
    except TypeError as error:
        raise Misuse(
            f"Each call gets its own copy of {written(value)}, which cannot be copied ({error}). "
            "Bind it with functools.partial instead."
        ) from None
    return partial(deepcopy, value)


def _for_json(value: Any, as_text: Callable[[Any], str] = without_address) -> Any:
    """What JSON has no form for becomes text."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {str(key): _for_json(part, as_text) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_for_json(part, as_text) for part in value]
    if isinstance(value, set | frozenset):
        return sorted((_for_json(part, as_text) for part in value), key=repr)
    if isinstance(value, int | str | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return as_text(value)


def _contents(value: Any) -> str:
    """Two graphs may print alike, and must still be told apart."""
    if not isinstance(value, IMMUTABLE):
        with suppress(*UNWRITABLE):
            Reaching(contents := BytesIO()).dump(value)
            return contents.getvalue().hex()
    return without_address(value)
