"""The two ways in which a trace leaves a call."""


class Untraceable(Exception):
    """Says why a sampler has no trace, in words such as "it has too many paths"."""


class Stopped(BaseException):
    """Interrupts a call that is postponed, or that has left the path which it replays."""
