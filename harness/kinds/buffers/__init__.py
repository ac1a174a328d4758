"""Samplers whose weights change: through updates, and through additions that evict."""
