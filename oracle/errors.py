"""The errors that misuse raises."""


class InputError(ValueError):
    """An argument or a file cannot be used. The message gives the cause and the next step."""


class TooLarge(InputError):
    """The job is past a stated limit of size, and was refused before any work was done."""
