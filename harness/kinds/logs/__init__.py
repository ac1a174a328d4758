"""Logs of real runs: reading one as what it is, and judging it."""
