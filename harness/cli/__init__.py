"""The `batchproof` command."""

from .commands import app

__all__ = ["app"]
