"""A sampler's exact law, from running its unmodified code once for each path of its randomness."""

from .explorer import Trace, Tracer
from .paths import Untraceable, unfollowed

__all__ = ["Trace", "Tracer", "Untraceable", "unfollowed"]
