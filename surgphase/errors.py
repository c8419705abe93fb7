"""The error for input that the user can fix."""


class InputError(ValueError):
    """A file or setting cannot be used. The message names it, the cause and the remedy."""
