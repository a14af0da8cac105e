"""The exceptions, and which of the library's statuses each stands for."""

import builtins


class Error(Exception):
    """The base of every error that Tactus raises. `status` is the C library's name for it, such as "TCT_FAULTED"."""

    status = "TCT_INVALID"


class InvalidError(Error, ValueError):
    """A value or a request is wrong, or the table does not allow it."""


class ClosedError(Error):
    """The robot, reader or writer has been closed, or belongs to the process that this one was forked from."""


class NotFoundError(Error, LookupError):
    """No runtime, channel, parameter or command has that name."""

    status = "TCT_NOT_FOUND"


class MissingKeyError(NotFoundError, KeyError):
    """The same as a mapping raises it: a recording has no such channel, or its values no such field."""

    __str__ = Error.__str__  # a KeyError's would put the message in quotes


class NotRunningError(Error):
    """The runtime has stopped or ended."""

    status = "TCT_NOT_RUNNING"


class BusyError(Error):
    """A queue is full, or there is no room for another peer, reader or writer."""

    status = "TCT_BUSY"


class PendingError(Error):
    """The runtime has a command, a fault or a stop, and has yet to carry it out. Do not send a command again."""

    status = "TCT_PENDING"


class TimeoutError(Error, builtins.TimeoutError):
    """No value or answer came in time."""

    status = "TCT_TIMED_OUT"


class RecordingWarning(UserWarning):
    """A recording is cut off or damaged, or lacks values that were lost."""


_CLASSES: dict[str, type[Error]] = {
    "TCT_INVALID": InvalidError,
    "TCT_TOO_BIG": InvalidError,
    "TCT_NOT_FOUND": NotFoundError,
    "TCT_NOT_RUNNING": NotRunningError,
    "TCT_BUSY": BusyError,
    "TCT_FULL": BusyError,
    "TCT_PENDING": PendingError,
    "TCT_TIMED_OUT": TimeoutError,
}

# What a runtime gives while it is away, or has yet to add a channel. Any other error will not pass by itself.
PASSING = (NotFoundError, NotRunningError, TimeoutError)


def error_for(status: str, message: str) -> Error:
    error = _CLASSES.get(status, Error)(message)
    error.status = status
    return error
