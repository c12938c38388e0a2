"""The errors that users are meant to read."""


class InputError(ValueError):
    """A file or setting cannot be used. The message names the cause and, where there is one, the cure."""
