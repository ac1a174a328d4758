"""A sampler's exact law, from running its unmodified code once for each path of its randomness."""

from .allowance import Allowance
from .errors import Untraceable
from .explorer import Trace, Tracer
from .paths import TOO_MANY_PATHS, unfollowed
from .seeding import TRACED_KINDS, as_kind

__all__ = [
    "TOO_MANY_PATHS",
    "TRACED_KINDS",
    "Allowance",
    "Trace",
    "Tracer",
    "Untraceable",
    "as_kind",
    "unfollowed",
]
