"""The one error that users are meant to see."""


class RotationError(ValueError):
    """Input that cannot be used. The message gives the cause and, where there is one, the way out."""


class FileError(RotationError):
    """A file that cannot be read or written."""
