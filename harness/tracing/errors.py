"""The two ways in which a trace leaves a call."""


class Untraceable(Exception):
    """Says why a sampler has no trace, in words such as "it has too many paths".

    They tell what was seen, and name no cause that is only likely.
    """


class Stopped(BaseException):
    """Interrupts a call that is postponed, or that has left the path which it replays."""


class NoRandomness(Untraceable):
    """No generator moved in the call."""
