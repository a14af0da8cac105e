"""Read and write a Tactus runtime's channels, set its parameters and send it commands, from another process.

    with tactus.attach("arm") as robot:
        state, action = robot.reader("state"), robot.writer("action")
        for value in state:
            action.write(torque=-0.5 * value["position"])
"""

from ._channels import Reader, Sample, Writer
from ._errors import (
    BusyError,
    ClosedError,
    Error,
    InvalidError,
    NotFoundError,
    NotRunningError,
    PendingError,
    TimeoutError,
)
from ._library import VERSION
from ._records import Record, dtype_of
from ._robot import Channel, Robot, Runtime, attach, runtimes

__version__ = VERSION

__all__ = [
    "BusyError",
    "Channel",
    "ClosedError",
    "Error",
    "InvalidError",
    "NotFoundError",
    "NotRunningError",
    "PendingError",
    "Reader",
    "Record",
    "Robot",
    "Runtime",
    "Sample",
    "TimeoutError",
    "Writer",
    "attach",
    "dtype_of",
    "runtimes",
]
