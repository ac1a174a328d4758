"""What a token sampler promises."""

from dataclasses import dataclass

from batchproof.oracle import InputError
from batchproof.oracle.tokens import ORDER


@dataclass(frozen=True)
class Tokens:
    """The claim that sample(logits, ...) draws one token for each row, independently.

    order:   in which the filters act, each on the normalised result of the one before.
    per_row: each setting is an array with a value for each row, as servers have it.
    """

    order: tuple[str, ...] = ORDER
    per_row: bool = False

    def __post_init__(self) -> None:
        order = (self.order,) if isinstance(self.order, str) else tuple(self.order)
        if not set(order) <= set(ORDER) or len(set(order)) < len(order):
            raise InputError(f"order is {self.order!r}, but takes each of {ORDER} at most once.")
        object.__setattr__(self, "order", order)

    def __str__(self) -> str:
        order = [f"order={self.order!r}"] * (self.order != ORDER)
        options = ", ".join(order + ["per_row=True"] * self.per_row)
        return f"Tokens({options})" if options else "tokens"
