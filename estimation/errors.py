"""The package's one exception."""


class InvalidData(ValueError):
    """The input was refused. The message names the cause."""
