"""The errors that users see. Each message is one line: the cause, then the way out."""


class SegmenterError(ValueError):
    """An input cannot be processed. The command line prints it and exits with status 1."""


class UsageError(SegmenterError):
    """The settings are wrong, whatever the input. The command line exits with status 2."""


class Cancelled(BaseException):
    """The caller asked for the work to stop. Like Ctrl-C, it passes `except Exception`."""
