"""One input of a token sampler."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from batchproof import effort
from batchproof.input import BY_REFERENCE, Input
from batchproof.oracle import InputError, inputs
from batchproof.oracle.arithmetic import detached
from batchproof.oracle.tokens import ORDER, Filters
from batchproof.oracle.values import Array

OFF = Filters()
MAX_WRITTEN = 24  # logits, up to which they are written out
RULES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "temperature": ("above 0", lambda x: 0 < x < np.inf),
    "top_k": ("a whole number from 0 up", lambda x: type(x) is int and x >= 0),
    "top_p": ("above 0 and at most 1", lambda x: 0 < x <= 1),
    "min_p": ("from 0 to 1", lambda x: 0 <= x <= 1),
}


def rows_for(vocabulary: int) -> int:
    """In a call, unless the input says."""
    return int(np.clip(effort.LOGITS_OF_A_CALL // vocabulary, 1, effort.ROWS_OF_A_CALL))


@dataclass(frozen=True, eq=False)
class Logits(Input):
    """A call has `rows` rows, which take these logits and their filters in turn."""

    logits: Array
    filters: tuple[Filters, ...]
    rows: int
    shape: str = ""  # in a word, for logits that are too many to write out

    @staticmethod
    def of(given: Any) -> Logits:
        if isinstance(given, Logits):
            return given
        if not isinstance(given, Mapping) or {"logits"} != given.keys() - {"rows", *ORDER}:
            raise InputError(
                "An input is a dictionary such as {'logits': [2, 0, 1], 'top_k': 2}. It may have "
                f"`rows`, and any of {', '.join(ORDER)}."
            )
        try:
            logits = np.array(detached(given["logits"]), np.float32, ndmin=2)
        except TypeError, ValueError:
            raise InputError("logits must be a row of numbers, or rows of one length.") from None
        if logits.ndim > 2 or not logits.size or not np.isfinite(logits.max(axis=1)).all():
            raise InputError("Each row of logits needs a finite one, and no NaN or +inf.")
        columns = [
            _setting(name, given.get(name, getattr(OFF, name)), len(logits)) for name in ORDER
        ]
        rows = given.get("rows", max(rows_for(logits.shape[1]), len(logits)))
        filters = tuple(map(Filters, *columns, strict=True))
        return Logits(logits, filters, inputs.whole(rows, "rows", least=len(logits)))

    @property
    def items(self) -> int:
        return self.logits.shape[1]

    @property
    def arguments(self) -> dict[str, Any]:
        """As `inputs=` takes it."""
        logits = self.logits[0] if len(self.logits) == 1 else self.logits
        return {"logits": logits.tolist(), **self._settings, "rows": self.rows}

    @property
    def active(self) -> list[str]:
        """The filters that are on in any row."""
        return [
            one for one in ORDER if any(getattr(f, one) != getattr(OFF, one) for f in self.filters)
        ]

    @property
    def _settings(self) -> dict[str, Any]:
        columns = {name: [getattr(one, name) for one in self.filters] for name in self.active}
        return {name: each if len(set(each)) > 1 else each[0] for name, each in columns.items()}

    @cached_property
    def identity(self) -> tuple[int, ...]:
        return (
            self.items,
            self.rows,
            zlib.crc32(self.logits.tobytes() + repr(self.filters).encode()),
        )

    @property
    def is_plain(self) -> bool:
        return self.items <= 12 and self.rows <= 8

    @property
    def is_small(self) -> bool:
        return self.logits.size <= MAX_WRITTEN

    @property
    def cost(self) -> int:
        return 1 + self.items // effort.TOKENS_OF_AN_ATTEMPT

    def is_harder_than(self, other: Self) -> bool:
        return self.items >= other.items > effort.TRACED_ITEMS

    @property
    def literal(self) -> str:
        """Python that stands for it with no imports, if there is a short one."""
        return repr(self.arguments).replace("-inf", "-1e999") if self.is_small else ""

    def as_keywords(self) -> str:
        return f"inputs=[{self.literal}]" if self.is_small else BY_REFERENCE

    def as_json(self) -> dict[str, Any]:
        """A masked token is null, since JSON has no infinity."""
        logits = self.logits.astype(object)
        logits[self.logits == -np.inf] = None
        return {"arguments": self.arguments | {"logits": logits.tolist()}}

    def __str__(self) -> str:
        if self.is_small:
            rows = (", ".join(f"{logit:.7g}" for logit in row) for row in self.logits)
            logits = f"logits {' and '.join(f'[{row}]' for row in rows)}"
        else:
            logits = " ".join(filter(None, [f"{self.items:,}", self.shape, "logits"]))
        settings = (f"{name}={value}" for name, value in self._settings.items())
        return ", ".join([logits, *settings, f"{self.rows:,} row{'s' * (self.rows > 1)}"])

    def without(self, name: str) -> Logits:
        filters = tuple(one._replace(**{name: getattr(OFF, name)}) for one in self.filters)
        return replace(self, filters=filters, core=False)

    def simpler(self) -> Iterator[Logits]:
        """Each has fewer filters, tokens or rows, or rounder logits, so shrinking ends."""
        plain = replace(self, core=False)
        yield from map(self.without, self.active)
        for row in range(len(self.logits) if len(self.logits) > 1 else 0):
            yield replace(plain, logits=self.logits[[row]], filters=(self.filters[row],))
        for tokens in _fewer(self.logits.max(axis=0)):
            if np.isfinite((logits := self.logits[:, tokens]).max(axis=1)).all():
                yield replace(plain, logits=logits, rows=max(self.rows, _grown(self, len(tokens))))
        if not np.array_equal(rounded := self.logits.round() + 0, self.logits):
            yield replace(plain, logits=rounded)
        for rows in sorted({len(self.logits), 2}):
            if len(self.logits) <= rows < self.rows:
                yield replace(plain, rows=rows)


def _grown(before: Logits, vocabulary: int) -> int:
    """A call that was as full as its vocabulary allows stays so."""
    return rows_for(vocabulary) if before.rows == rows_for(before.items) else 0


def _fewer(logits: Array) -> Iterator[Array]:
    size, likeliest = len(logits), np.argsort(-logits, kind="stable")
    if size > 12:
        yield from (np.sort(likeliest[:count]) for count in (4, 12, size // 8 + 1, size // 2))
    elif size > 2:
        yield from (np.delete(np.arange(size), token) for token in likeliest[::-1])


def _setting(name: str, given: Any, rows: int) -> list[Any]:
    values = np.ravel(detached(given)).tolist()
    rule, is_valid = RULES[name]
    are_valid = all(type(one) in (int, float) and is_valid(one) for one in values)
    if len(values) not in (1, rows) or not are_valid:
        raise InputError(f"{name} is {given!r}, but must be {rule}, or such a value for each row.")
    return values * (rows // len(values))
